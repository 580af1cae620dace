package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// The files of state_dir.
const (
	hostFile  = "host.json"
	lockFile  = "lock"
	storeFile = "pillion.db"
	tokenFile = "token"
)

// lockWait lets a host that is stopping make way for the next.
const lockWait = 5 * time.Second

// ErrLocked is in the chain of the error with which New refuses a state_dir that another host has.
var ErrLocked = errors.New("in use by another host")

// A stateDir is held by one host at a time. Without a path it stands for none.
type stateDir struct {
	path  string
	lock  *flock.Flock
	token string // the default principal's, for a configuration that names none
}

func openStateDir(path string, keepToken bool) (*stateDir, error) {
	s := &stateDir{path: path, token: rand.Text()}
	if path == "" {
		return s, nil
	}
	if s.inOtherUse() {
		return nil, fmt.Errorf("state_dir %s holds other things, and would be closed to other users; name a new folder, such as %s", path, s.file("pillion"))
	}
	if err := errors.Join(os.MkdirAll(path, 0o700), os.Chmod(path, 0o700)); err != nil {
		return nil, fmt.Errorf("state_dir must be a folder of your own: %w", err)
	}
	s.lock = flock.New(s.file(lockFile), flock.SetPermissions(0o600))
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	if _, err := s.lock.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil && err != nil {
		return nil, fmt.Errorf("state_dir %s is %w%s; use that one, stop it, or give this one another state_dir", path, ErrLocked, s.holder())
	} else if err != nil {
		return nil, fmt.Errorf("locking state_dir: %w", err)
	}
	_ = os.Remove(s.file(hostFile)) // A host that was killed leaves its own.
	err := s.loadToken()
	if err == nil && keepToken {
		err = s.keepToken()
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// Running reports whether a host has that state_dir now. A host that was killed leaves a host.json
// behind, and some other program may have its port by now.
func Running(stateDir string) bool {
	lock := flock.New(filepath.Join(stateDir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (s *stateDir) file(name string) string {
	if s.path == "" {
		return ""
	}
	return filepath.Join(s.path, name)
}

// inOtherUse recognises a folder such as /tmp, a home or a project, whose mode is not ours to change.
func (s *stateDir) inOtherUse() bool {
	info, err := os.Stat(s.path)
	if _, noLock := os.Stat(s.file(lockFile)); err != nil || noLock == nil || info.Mode().Perm() == 0o700 {
		return false
	}
	entries, _ := os.ReadDir(s.path)
	return info.Mode()&fs.ModeSticky != 0 && len(entries) > 0 || slices.ContainsFunc(entries, fs.DirEntry.IsDir)
}

func (s *stateDir) holder() string {
	var holder api.HostFile
	if data, err := os.ReadFile(s.file(hostFile)); err != nil || json.Unmarshal(data, &holder) != nil {
		return ""
	}
	return " at " + holder.URL
}

func (s *stateDir) hasToken() bool {
	_, err := os.Stat(s.file(tokenFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// keepToken stores the token for clients and for later launches.
func (s *stateDir) keepToken() error {
	if s.path == "" || s.hasToken() {
		return nil
	}
	return s.write(tokenFile, []byte(s.token+"\n"))
}

// loadToken takes the token of earlier launches, if there is one.
func (s *stateDir) loadToken() (err error) {
	if !s.hasToken() {
		return nil
	}
	if s.token, err = config.ReadSecret(s.file(tokenFile)); err != nil {
		return fmt.Errorf("%w; delete that file to have a new token made", err)
	}
	return nil
}

func (s *stateDir) announce(f api.HostFile) error {
	data, err := json.Marshal(f)
	if err != nil || s.path == "" {
		return err
	}
	return s.write(hostFile, append(data, '\n'))
}

// write replaces a file whole, so that no reader sees part of it.
func (s *stateDir) write(name string, data []byte) error {
	draft := s.file(name + ".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.file(name))
}

func (s *stateDir) close() error {
	if s.path == "" {
		return nil
	}
	_ = os.Remove(s.file(hostFile))
	return s.lock.Close()
}
