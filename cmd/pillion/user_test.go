//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// A user runs pillion in a folder, with the configuration and state of a host that may or may not be running.
type user struct {
	*rig.Host
	binary, dir string
	env         []string
	stdin       io.Reader
}

func newUser(t *testing.T, o rig.Options) user {
	h := rig.NewHost(t, o)
	return user{Host: h, binary: rig.Pillion(t), dir: h.Workspace, env: append(slices.Clone(h.Env), "PILLION_CONFIG="+h.ConfigFile, "PILLION_STATE_DIR="+h.StateDir)}
}

// served returns a user whose pillion serve is running.
func served(t *testing.T, o rig.Options) user {
	u := newUser(t, o)
	u.Start(t)
	return u
}

func (u user) in(dir string) user { u.dir = dir; return u }

func (u user) with(env ...string) user { u.env = slices.Concat(u.env, env); return u }

func (u user) piping(text string) user { u.stdin = strings.NewReader(text); return u }

func (u user) command(t *testing.T, args ...string) *exec.Cmd {
	cmd := rig.Command(t, u.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = u.dir, u.env, u.stdin
	return cmd
}

// A transcript is output that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *transcript) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *transcript) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A session is a running command. At a terminal, out and err are both the screen.
type session struct {
	cmd      *exec.Cmd
	out, err *transcript
	keys     *os.File
	ended    chan struct{}
}

func (u user) begin(t *testing.T, args ...string) *session {
	s := &session{cmd: u.command(t, args...), out: new(transcript), err: new(transcript), ended: make(chan struct{})}
	s.cmd.Stdout, s.cmd.Stderr = s.out, s.err
	rig.Check(t, s.cmd.Start())
	go func() {
		defer close(s.ended)
		_ = s.cmd.Wait() // ProcessState has the outcome
	}()
	return s
}

// terminal runs a command in a real pseudo-terminal.
func (u user) terminal(t *testing.T, args ...string) *session {
	screen := new(transcript)
	s := &session{cmd: u.with("TERM=xterm").command(t, args...), out: screen, err: screen, ended: make(chan struct{})}
	var err error
	s.keys, err = pty.StartWithAttrs(s.cmd, nil, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1})
	rig.Check(t, err)
	t.Cleanup(func() { s.keys.Close() })
	go func() {
		defer close(s.ended)
		_, _ = io.Copy(screen, s.keys) // its end is an error
		_ = s.cmd.Wait()               // ProcessState has the outcome
	}()
	return s
}

func (s *session) press(t *testing.T, keys string) {
	_, err := s.keys.WriteString(keys)
	rig.Check(t, err)
}

func (s *session) over() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// await waits until standard error or the screen shows text.
func (s *session) await(t *testing.T, text string) *session {
	t.Helper()
	rig.Wait(t, "the output "+text, func() bool { return s.over() || strings.Contains(s.err.String(), text) })
	if !strings.Contains(s.err.String(), text) {
		t.Fatalf("%q ended without %q:\n%s", s.cmd.Args[1:], text, s.err)
	}
	return s
}

// exits requires that exit code, and those words somewhere in the output. It returns standard output.
func (s *session) exits(t *testing.T, code int, words ...string) string {
	t.Helper()
	rig.Receive(t, "the command to end", s.ended)
	if got := s.cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%q exited with %d, not %d:\n%.4000s\n%.4000s", s.cmd.Args[1:], got, code, s.out, s.err)
	}
	contains(t, s.out.String()+s.err.String(), words...)
	return s.out.String()
}

// ok runs a command that must succeed, and returns its standard output.
func (u user) ok(t *testing.T, args ...string) string {
	t.Helper()
	return u.begin(t, args...).exits(t, 0)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// task is what --json prints.
type task struct {
	api.Task
	Answer string
}

// taskOf returns the newest task whose prompt is that script.
func (u user) taskOf(t *testing.T, script string) api.Task {
	t.Helper()
	for _, task := range decode[api.TaskPage](t, u.ok(t, "tasks", "list", "--json", "--limit=150")).Tasks {
		if task.History[0].Parts[0].Text == script {
			return task
		}
	}
	t.Fatalf("no task has the prompt %q", script)
	return api.Task{}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%.4000s", word, text)
		}
	}
}

func lacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%.4000q", word, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.4000s, want %.4000s", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func gone(t *testing.T, processes []rig.Process, limit time.Duration) {
	t.Helper()
	if left := rig.Survivors(processes, limit); len(left) > 0 {
		t.Errorf("still running: %v", left)
	}
}

// parallel runs a subtest beside the others.
func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}
