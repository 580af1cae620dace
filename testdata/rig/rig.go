// Package rig sets up what the tests, the demo and the benchmark share: pinned agents that talk
// only to the scripted model, scratch folders, and the built binary with clients for it.
//
//	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"max_sandbox": "workspace-write"}})
//	task := h.Client(t).Send(t, "exec touch a", rig.Pick(rig.Map{"sandbox": "workspace-write"}))
//	rig.WantState(t, task, a2a.TaskStateCompleted)
//
// Whatever cannot be set up fails the test. Nothing is skipped.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Patience bounds every wait. It is generous, because a passing test never uses it up.
const Patience = 2 * time.Minute

// T is the part of [testing.TB] that the rig needs. Programs get one from [Main].
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

var _ T = testing.TB(nil)

// Check fails at once on an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Wait polls until the condition holds, and fails if it has not within [Patience].
func Wait(t T, what string, holds func() bool) {
	t.Helper()
	if !within(Patience, holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func within(limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Receive returns the channel's next value, and fails if none comes within [Patience].
func Receive[V any](t T, what string, c <-chan V) (v V) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// Model starts a scripted model that stops at cleanup.
func Model(t T) *model.Server {
	m := model.Start()
	t.Cleanup(m.Close)
	return m
}

// These are read before any test can change them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// Root returns the top folder of the repository, joined with elem.
func Root(t T, elem ...string) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "rig", "rig.go")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	t.Fatalf("%s is not inside the repository", startDir)
	return ""
}

// Dir returns an empty folder, free of symbolic links, that is removed at cleanup. It is outside
// /tmp, which agents may write to in any writable sandbox, and outside the repository, whose files
// they would read as their project's.
func Dir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "pillion-")
	Check(t, err)
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	Check(t, err)
	return resolved
}

// WriteFile writes a file, with the folders that lead to it, and returns its path.
func WriteFile(t T, path, content string) string {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns a file's content.
func ReadFile(t T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return string(data)
}

// quickExit spares a binary with the race detector its second of sleep at exit.
const quickExit = "GORACE=atexit_sleep_ms=0"

// Env returns a clean environment for a child: this process's PATH, an empty HOME of its own,
// and the given NAME=VALUE pairs, which win.
func Env(t T, more ...string) []string {
	t.Helper()
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + Dir(t), "LANG=C.UTF-8", quickExit}, more...)
}

// Context returns a context that ends at cleanup.
func Context(t T) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	return ctx
}

// Command returns a command with the environment of [Env], which is killed at cleanup.
func Command(t T, name string, args ...string) *exec.Cmd {
	t.Helper()
	env := Env(t)
	cmd := exec.CommandContext(Context(t), name, args...)
	cmd.Env, cmd.WaitDelay = env, 10*time.Second
	return cmd
}

// exclusively runs work while no other process or goroutine does so for the same path.
func exclusively(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close()
	return work()
}
