// Package shared lets commands share one host that nobody started by hand. They agree through
// file locks in state_dir, which the system releases however their holder ends:
//
//   - Every client holds a share of the lease. The host takes all of it before it stops, so it
//     never stops under a client, and a client that comes too late waits until it has gone.
//   - Whoever starts a host holds the starter's lock. If that is held while the shared host is
//     idle, another is waiting to take over.
//   - The shared host holds its own lock while it lives.
package shared

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Dir is a state_dir.
type Dir string

const (
	leaseFile   = "shared.lease"
	starterFile = "shared.starter"
	hostFile    = "shared.lock"
	launchFile  = "launch.json"

	// linger is how long an idle shared host waits for another client.
	linger = 10 * time.Second
	retry  = 10 * time.Millisecond
)

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Log is the file that the shared host logs to.
func (d Dir) Log() string { return d.path("shared.log") }

// take waits for a lock.
func (d Dir) take(ctx context.Context, name string, try func(*flock.Flock, context.Context, time.Duration) (bool, error)) (release func(), err error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(d.path(name))
	if _, err := try(lock, ctx, retry); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// held reports whether another process has all of a lock.
func (d Dir) held(name string) bool {
	lock := flock.New(d.path(name), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	got, err := lock.TryRLock()
	return err == nil && !got
}

// Lease keeps the shared host, if there is or will be one, from stopping.
func (d Dir) Lease(ctx context.Context) (release func(), err error) {
	unlock, err := d.take(ctx, leaseFile, (*flock.Flock).TryRLockContext)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Chtimes(d.path(leaseFile), time.Now(), time.Now()) // failing that, the host lingers less
		unlock()
	}, nil
}

// Starting waits for the sole right to start a host.
func (d Dir) Starting(ctx context.Context) (release func(), err error) {
	return d.take(ctx, starterFile, (*flock.Flock).TryLockContext)
}

// Hosting marks this process as the shared host.
func (d Dir) Hosting(ctx context.Context) (release func(), err error) {
	return d.take(ctx, hostFile, (*flock.Flock).TryLockContext)
}

// Dismiss has an idle shared host stop now, and waits until it has or ctx ends.
func (d Dir) Dismiss(ctx context.Context) {
	release, err := d.Starting(ctx)
	if err != nil {
		return
	}
	defer release()
	if gone, err := d.Hosting(ctx); err == nil {
		gone()
	}
}

// Hosted reports whether a shared host is alive.
func (d Dir) Hosted() bool { return d.held(hostFile) }

// AwaitIdle returns once the shared host should stop, or ctx has ended. New clients then wait until
// release is called. busy tells of work that no lease covers, such as a task whose client has gone.
// The host lingers only while it is sound: the user may be about to try again with a better environment.
func (d Dir) AwaitIdle(ctx context.Context, busy, sound func() bool) (release func()) {
	lease := flock.New(d.path(leaseFile))
	release = func() { _ = lease.Close() }
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for used := time.Now(); ; _ = lease.Unlock() {
		select {
		case <-ctx.Done():
			return release
		case <-tick.C:
		}
		if info, err := os.Stat(lease.Path()); err == nil && info.ModTime().After(used) && info.ModTime().Before(time.Now()) {
			used = info.ModTime()
		}
		if time.Since(used) < linger && sound() && !d.held(starterFile) {
			continue
		}
		// An error means that state_dir is gone, and with it any way for a client to come.
		if free, err := lease.TryLock(); (free || err != nil) && !busy() {
			return release
		}
		used = time.Now()
	}
}

// A Launch is what the commands need to know of a host beyond its host.json.
type Launch struct {
	URL      string `json:"url"`
	Config   string `json:"config,omitempty"`
	CertFile string `json:"certFile,omitempty"`

	Account Account `json:"account,omitempty"` // of a shared host
}

// Record describes the host that has just started.
func (d Dir) Record(l Launch) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(d.path(launchFile), data, 0o600)
}

// Launch describes the host at url. There is no description if another program embeds that host.
func (d Dir) Launch(url string) (l Launch, ok bool) {
	data, err := os.ReadFile(d.path(launchFile))
	if err != nil || json.Unmarshal(data, &l) != nil || l.URL != url {
		return Launch{}, false
	}
	return l, true
}
