package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/shared"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// ErrNoHost says that no host is running.
var ErrNoHost = errors.New("no host is running")

// Find returns the owner's client of the host that is running, or else [ErrNoHost].
func Find(ctx context.Context, s config.Sources) (*Client, error) { return leased(ctx, s, find) }

// Connect is Find, but it starts a shared host if need be. That host stays, and keeps pillion serve
// waiting, until Close: a program that is mostly idle should connect for each piece of work.
func Connect(ctx context.Context, s config.Sources) (*Client, error) {
	return leased(ctx, s, findOrStart)
}

// ConnectAsCaller is Connect for work that must be done under this process's own login and keys. A
// shared host that was started with others is replaced if it is idle, and else refused.
func ConnectAsCaller(ctx context.Context, s config.Sources) (*Client, error) {
	stateDir, err := s.StateDir()
	if err != nil {
		return nil, err
	}
	for dir, dismissed := shared.Dir(stateDir), false; ; dismissed = true {
		c, err := Connect(ctx, s)
		if err != nil {
			return nil, err
		}
		launch, _ := dir.Launch(c.URL)
		others := launch.Account.Differences()
		if len(others) == 0 {
			return c, nil
		}
		if c.Close(); dismissed {
			return nil, api.Errorf(api.Invalid, "the shared host is in use, and was started with another %s; wait for it, or use run --standalone or another --state-dir",
				strings.Join(others, " and "))
		}
		brief, cancel := context.WithTimeout(ctx, 3*time.Second)
		dir.Dismiss(brief)
		cancel()
	}
}

func leased(ctx context.Context, s config.Sources, reach func(context.Context, config.Sources, shared.Dir) (*Client, error)) (*Client, error) {
	stateDir, err := s.StateDir()
	if err != nil {
		return nil, err
	}
	dir := shared.Dir(stateDir)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	release, err := dir.Lease(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder %s: %w", dir, err)
	}
	c, err := reach(ctx, s, dir)
	if err != nil {
		release()
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("a host holds %s but does not answer; stop it, or use another --state-dir", dir)
		}
		return nil, err
	}
	c.Shared, c.release = dir.Hosted(), release
	return c, nil
}

func find(ctx context.Context, s config.Sources, dir shared.Dir) (*Client, error) {
	// A killed host leaves its host.json behind, and anyone may have its port by now. The next host
	// removes it on taking the lock, so the lock is looked at first.
	if !host.Running(string(dir)) {
		return nil, ErrNoHost
	}
	var at api.HostFile
	data, err := os.ReadFile(filepath.Join(string(dir), "host.json"))
	if err != nil || json.Unmarshal(data, &at) != nil {
		return nil, ErrNoHost
	}
	launch, known := dir.Launch(at.URL)
	if named := s.Named(); known && named != "" && !sameFile(named, launch.Config) {
		return nil, api.Errorf(api.Invalid, "the host of %s runs with %s, not %s; give this configuration its own --state-dir",
			dir, cmp.Or(launch.Config, "no configuration file"), named)
	}
	c, err := owner(ctx, at, pinned(launch.CertFile))
	if err != nil {
		return nil, err
	}
	if err := c.Call(ctx, http.MethodGet, "/healthz", nil, nil); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNoHost, err))
	}
	return c, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// pinned trusts just the host's own certificate, which seldom names the address in host.json.
func pinned(certFile string) *tls.Config {
	data, _ := os.ReadFile(certFile)
	leaf, rest := pem.Decode(data)
	for leaf != nil && leaf.Type != "CERTIFICATE" {
		leaf, rest = pem.Decode(rest)
	}
	if leaf == nil {
		return nil
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !bytes.Equal(state.PeerCertificates[0].Raw, leaf.Bytes) {
			return fmt.Errorf("the host's certificate is not the one in %s", certFile)
		}
		return nil
	}}
}

func findOrStart(ctx context.Context, s config.Sources, dir shared.Dir) (*Client, error) {
	if c, err := find(ctx, s, dir); !errors.Is(err, ErrNoHost) {
		return c, err
	}
	release, err := dir.Starting(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	for {
		if c, err := find(ctx, s, dir); !errors.Is(err, ErrNoHost) {
			return c, err
		}
		// A host that holds the folder but does not answer is starting or stopping.
		if !host.Running(string(dir)) {
			if err := start(ctx, s, dir); err == nil {
				return find(ctx, s, dir)
			} else if !host.Running(string(dir)) {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// start launches the shared host and waits until it listens.
func start(ctx context.Context, s config.Sources, dir shared.Dir) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(dir.Log(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cwd, err := os.Getwd()
	if err != nil {
		cwd = string(dir) // where nothing can be a workspace
	}
	cmd := exec.Command(self, "serve", "--shared", "--started-in="+cwd, "--config="+s.Named(), "--state-dir="+string(dir))
	// In the root folder the host takes no workspace from whoever happened to start it.
	cmd.Dir = filepath.VolumeName(self) + string(filepath.Separator)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = s.Environ, log, Detached()
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { ready.Close() })()
	_, err = bufio.NewReader(ready).ReadString('\n')
	if err == nil || ctx.Err() != nil {
		go cmd.Wait() //nolint:errcheck // it only reaps the host, if this process outlives it
		return ctx.Err()
	}
	err = cmd.Wait()
	said, _ := os.ReadFile(dir.Log())
	if _, why, ok := strings.Cut("\n"+string(said), "\npillion: "); ok {
		return errors.New(strings.TrimSpace(why))
	}
	return fmt.Errorf("the shared host did not start; see %s: %w", dir.Log(), cmp.Or(err, errStopped))
}
