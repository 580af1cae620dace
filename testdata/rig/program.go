package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// Main runs a program that uses the rig, then its cleanups, and exits: with 1 if anything failed.
// Ctrl-C and SIGTERM also clean up and exit. Fatalf may be called from any goroutine.
func Main(run func(T)) {
	p := new(program)
	stopped, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(stopped, p.exit)
	run(p)
	p.exit()
}

// Scope runs part of a program and then the cleanups that it registered, as a subtest would.
func Scope(t T, run func(T)) {
	s := &scope{T: t}
	t.Cleanup(s.cleanups.run) // for when run fails midway
	run(s)
	s.cleanups.run()
}

type scope struct {
	T
	cleanups cleanups
}

func (s *scope) Cleanup(f func()) { s.cleanups.add(f) }

type cleanups struct {
	mu    sync.Mutex
	stack []func()
}

func (c *cleanups) add(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stack = append(c.stack, f)
}

func (c *cleanups) pop() (f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.stack) - 1; last >= 0 {
		f, c.stack = c.stack[last], c.stack[:last]
	}
	return f
}

func (c *cleanups) run() {
	for f := c.pop(); f != nil; f = c.pop() {
		f()
	}
}

type program struct {
	cleanups cleanups
	failed   atomic.Bool
	exiting  sync.Once
}

func (*program) Helper()            {}
func (p *program) Failed() bool     { return p.failed.Load() }
func (p *program) Cleanup(f func()) { p.cleanups.add(f) }

func (*program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (p *program) Errorf(format string, args ...any) {
	p.failed.Store(true)
	p.Logf(format, args...)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	p.exit()
}

// exit never returns. A cleanup must report with Errorf, since Fatalf would wait here for ever.
func (p *program) exit() {
	p.exiting.Do(func() {
		p.cleanups.run()
		if p.Failed() {
			os.Exit(1)
		}
		os.Exit(0)
	})
}
