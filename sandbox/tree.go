package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"
)

// killTimeout bounds the wait for killed processes to go.
const killTimeout = 2 * time.Second

var ready atomic.Bool

// Main must be the first call in main, or in TestMain. It returns at once,
// unless [Start] launched this process as one of its helpers.
func Main() {
	runHelper()
	ready.Store(true)
}

// Ready reports whether this process has called [Main].
func Ready() bool { return ready.Load() }

// Self returns the path by which this program starts itself again. On Linux it
// still works after the file has been replaced or deleted.
func Self() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// Options adjust [Start].
type Options struct {
	Grace   time.Duration // how long Stop lets the child end by itself; zero is no time
	Confine *Confinement  // nil confines nothing
}

// Tree is a child and all its descendants. They end together: when the child
// exits, on Stop or Kill, or when this process dies. It is safe for concurrent use.
type Tree struct {
	owner *owner
	grace time.Duration
	done  chan struct{}
	err   error // set before done is closed
}

// Start runs cmd's Path, Args, Env, Dir, Stdin, Stdout and Stderr as a tree.
// It takes cmd over: use the tree's methods, not cmd's, and make it with
// [exec.Command], without a context. Pipes from cmd's StdinPipe, StdoutPipe and
// StderrPipe stay open, so no output is lost; the caller closes them.
func Start(cmd *exec.Cmd, o Options) (*Tree, error) {
	name := cmd.Path
	if len(cmd.Args) > 0 {
		name = cmd.Args[0]
	}
	var out outputs
	var own *owner
	err := cmp.Or(cmd.Err, check(cmd, o.Confine))
	if err == nil {
		err = out.attach(cmd)
	}
	if err == nil {
		own, err = launch(cmd, o)
	}
	out.release()
	if err != nil {
		if cmd.Process == nil {
			cmd.Err = err
			_ = cmd.Start() // fails, and so closes cmd's pipes
		}
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	t := &Tree{owner: own, grace: o.Grace, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = own.wait()
		out.wait()
	}()
	return t, nil
}

func check(cmd *exec.Cmd, c *Confinement) error {
	switch {
	case !Ready():
		return errors.New("this program must call plugins.Main or sandbox.Main first in main")
	case cmd.Cancel != nil || len(cmd.ExtraFiles) > 0:
		return errors.New("a tree takes no context or extra files; use exec.Command, and Stop to end it")
	}
	if cmd.Dir != "" {
		if _, err := os.Stat(cmd.Dir); err != nil {
			return fmt.Errorf("working folder: %w", err)
		}
	}
	return c.check(Enforceable)
}

// Pid returns the keeper's process id; on Windows, the child's.
func (t *Tree) Pid() int { return t.owner.process.Pid }

// Done is closed once the whole tree is gone.
func (t *Tree) Done() <-chan struct{} { return t.done }

// Wait blocks until the tree is gone and says how the child ended: nil for
// status 0, else an [*ExitError], or another error if the tree itself failed.
func (t *Tree) Wait() error {
	<-t.done
	return t.err
}

// Stop sends the child SIGTERM, waits for it up to Grace, then kills the tree.
// Windows has no such signal: ask the child to end first, as by closing its input.
func (t *Tree) Stop() {
	t.owner.terminate()
	t.endsWithin(t.grace)
	t.Kill()
}

// Kill ends the tree at once, frozen processes too, and waits a bounded time
// for it to be gone.
func (t *Tree) Kill() {
	t.owner.kill()
	if !t.endsWithin(killTimeout + time.Second) {
		// The keeper is stuck, so do its work from here.
		_ = killAll(t.members)
		_ = t.owner.process.Kill()
		t.endsWithin(killTimeout)
	}
}

func (t *Tree) endsWithin(d time.Duration) bool {
	select {
	case <-t.done:
		return true
	case <-time.After(d):
		return false
	}
}

// ExitError says that the child failed or was killed.
type ExitError struct {
	Code   int    // the exit status, or -1 after a signal
	Signal string // such as "killed"; empty after an exit
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}
