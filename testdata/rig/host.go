package rig

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Host is pillion serve, run from the built binary. Subtests may share one, but only one goroutine
// may start and stop it. At cleanup it is stopped, and the test fails if it had a data race, ended
// unasked, or left a process behind. A failed test shows its log.
type Host struct {
	// API is the host as a client with PILLION_TOKEN sees it. Its URL is set by each Start.
	API
	// Owner is the host as its owner sees it, with the token from host.json.
	Owner API

	Model      *model.Server
	Workspace  string
	CodexHome  string
	StateDir   string
	ConfigFile string
	Config     Map

	// Start reads these. To keep a port across a restart, set Listen to the address in URL.
	Listen, Binary string
	Args, Env      []string

	reports string // the folder for the race detector's reports
	log     buffer
	seen    sightings
	run     *launch
}

type launch struct {
	cmd      *exec.Cmd
	exited   chan struct{}
	expected bool         // the test asked for its end, or waited for it
	stray    bytes.Buffer // standard output after the ready line
}

// StartHost returns a host that is listening. Its executors may still be starting; a message waits for them.
func StartHost(t T, o Options) *Host {
	t.Helper()
	h := NewHost(t, o)
	h.Start(t)
	return h
}

// Command returns the command that Start runs, for tests of a start that should fail.
func (h *Host) Command(t T) *exec.Cmd {
	t.Helper()
	if h.Binary == "" {
		h.Binary = Pillion(t)
	}
	args := []string{"serve", "--config", h.ConfigFile, "--state-dir", h.StateDir, "--listen", h.Listen}
	cmd := exec.Command(h.Binary, append(args, h.Args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = h.Workspace, h.Env, tied(), 10*time.Second
	return cmd
}

// Start launches the host, which must not be running, and waits for its ready line.
func (h *Host) Start(t T) {
	t.Helper()
	run := &launch{cmd: h.Command(t), exited: make(chan struct{})}
	stdout, sink := io.Pipe()
	run.cmd.Stdout, run.cmd.Stderr = sink, &h.log
	started := make(chan error)
	go func() {
		// Linux ties the child to the thread that started it, so no other goroutine may end that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- run.cmd.Start()
		_ = run.cmd.Wait() // ProcessState has the outcome
		sink.Close()
	}()
	Check(t, <-started)
	h.run = run
	first := make(chan string, 1)
	go func() {
		defer close(run.exited)
		lines := bufio.NewReader(stdout)
		line, _ := lines.ReadString('\n')
		first <- line
		_, _ = lines.WriteTo(&run.stray) // ends with the process
	}()
	line := Receive(t, "the host's ready line", first)
	var ready struct{ URL string }
	if json.Unmarshal([]byte(line), &ready) != nil || ready.URL == "" {
		t.Fatalf("the host printed %q, not its ready line", line)
	}
	h.URL = ready.URL
	Check(t, json.Unmarshal([]byte(ReadFile(t, filepath.Join(h.StateDir, "host.json"))), &h.Owner))
}

// Signal sends the host a signal, and does not wait.
func (h *Host) Signal(t T, signal os.Signal) {
	t.Helper()
	h.Tree()
	h.run.expected = true
	Check(t, h.run.cmd.Process.Signal(signal))
}

// Wait waits for the host to exit and returns its exit code: -1 if a signal ended it.
func (h *Host) Wait(t T) int {
	t.Helper()
	h.run.expected = true
	Receive(t, "the host to exit", h.run.exited)
	return h.run.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and requires a clean exit.
func (h *Host) Stop(t T) {
	t.Helper()
	h.Signal(t, syscall.SIGTERM)
	if code := h.Wait(t); code != 0 {
		t.Errorf("after SIGTERM the host exited with %d", code)
	}
}

// Kill sends SIGKILL and waits for the host, but not for what it had started: see [Host.Survivors].
func (h *Host) Kill(t T) {
	t.Helper()
	h.Signal(t, os.Kill)
	h.Wait(t)
}

// Restart stops the host if it is running, and starts it on the same state. Its URL changes.
func (h *Host) Restart(t T) {
	t.Helper()
	if h.Running() {
		h.Stop(t)
	}
	h.Start(t)
}

// Running reports whether the host has been started and has not exited.
func (h *Host) Running() bool {
	if h.run == nil {
		return false
	}
	select {
	case <-h.run.exited:
		return false
	default:
		return true
	}
}

// Logs returns what all launches have written to standard error.
func (h *Host) Logs() string { return h.log.String() }

// cleanup only ever calls Errorf, so that it always gets to the end.
func (h *Host) cleanup(t T) {
	if h.run == nil {
		return
	}
	if h.Running() {
		h.Tree()
		_ = h.run.cmd.Process.Signal(syscall.SIGTERM) // it may have just exited
		if !within(Patience/4, func() bool { return !h.Running() }) {
			t.Errorf("the host ignored SIGTERM")
			_ = h.run.cmd.Process.Signal(syscall.SIGQUIT) // for its goroutines in the log
			within(time.Second, func() bool { return !h.Running() })
			_ = h.run.cmd.Process.Kill()
			<-h.run.exited
		}
	}
	if state := h.run.cmd.ProcessState; !state.Success() && !h.run.expected {
		t.Errorf("the host ended with %v", state)
	}
	if h.run.stray.Len() > 0 {
		t.Errorf("the host wrote more than its ready line to standard output: %.1000q", &h.run.stray)
	}
	for _, p := range h.Survivors(Patience / 8) {
		t.Errorf("%v outlived the host", p)
		_ = p.Kill()
	}
	reports, _ := filepath.Glob(filepath.Join(h.reports, "*"))
	for _, file := range reports {
		report, _ := os.ReadFile(file)
		t.Errorf("%s", report)
	}
	log := h.Logs()
	if strings.Contains(log, "DATA RACE") {
		t.Errorf("the host's log reports a data race")
	}
	if t.Failed() {
		t.Logf("the host's log:\n%s", log[max(0, len(log)-64<<10):])
	}
}

// buffer may be read while it is written.
type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
