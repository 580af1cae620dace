//go:build unix

package sandbox

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A helper knows itself by its argv[0], which no child inherits.
const (
	keeperName = "pillion-keeper"
	shimName   = "pillion-confine"
)

// The descriptors that a helper inherits. The shim has no orders.
const (
	ordersFD = 3 + iota
	reportsFD
	rulesetFD
)

// After the job, each order is one byte.
const (
	orderTerminate = 't'
	orderKill      = 'k'
)

// orphanGrace is all the time that a child gets once its starter is dead.
const orphanGrace = 300 * time.Millisecond

// job is the child to run. It travels as gob, which keeps bytes that are not UTF-8.
type job struct {
	Path      string
	Args, Env []string
	Grace     time.Duration
	Confined  bool
}

// report is sent twice: when the child has started, and when the tree is gone.
type report struct {
	Failure string
	Status  syscall.WaitStatus
}

func (r report) err() error {
	switch {
	case r.Failure != "":
		return errors.New(r.Failure)
	case r.Status.Signaled():
		return &ExitError{Code: -1, Signal: r.Status.Signal().String()}
	case r.Status.ExitStatus() != 0:
		return &ExitError{Code: r.Status.ExitStatus()}
	}
	return nil
}

func runHelper() {
	if len(os.Args) == 0 || os.Args[0] != keeperName && os.Args[0] != shimName {
		return
	}
	// The parent-death signal and Landlock both belong to a thread.
	runtime.LockOSThread()
	for fd := ordersFD; fd <= rulesetFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	reports := os.NewFile(reportsFD, "reports")
	if os.Args[0] == shimName {
		_, _ = fmt.Fprint(reports, execConfined(os.Args[1], os.Args[2:]))
		syscall.Exit(1)
	}
	encoder := gob.NewEncoder(reports)
	var last report
	var err error
	if last.Status, err = keep(func() { _ = encoder.Encode(report{}) }); err != nil {
		last.Failure = err.Error()
	}
	_ = encoder.Encode(last)
	syscall.Exit(0) // os.Exit lingers for a second under the race detector
}

// keeper outlives its child, and kills whatever that leaves.
type keeper struct {
	child   int
	status  *syscall.WaitStatus // nil while the child runs
	signals chan os.Signal
	exits   chan os.Signal
	orders  chan byte
	family  family
}

func keep(started func()) (syscall.WaitStatus, error) {
	orders := bufio.NewReader(os.NewFile(ordersFD, "orders"))
	var j job
	if err := gob.NewDecoder(orders).Decode(&j); err != nil {
		return 0, err
	}
	k := keeper{signals: make(chan os.Signal, 1), exits: make(chan os.Signal, 1), orders: make(chan byte)}
	k.family.keeper, k.family.list = os.Getpid(), listProcesses
	signal.Notify(k.signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(k.exits, syscall.SIGCHLD)
	if err := becomeKeeper(); err != nil {
		return 0, err
	}
	if err := k.spawn(j); err != nil {
		return 0, err
	}
	dropStdio()
	started()
	go k.read(orders)
	k.watch(j.Grace)
	if err := k.sweep(); err != nil {
		return 0, err
	}
	return *k.status, nil
}

func (k *keeper) spawn(j job) (err error) {
	attr := &syscall.ProcAttr{Env: j.Env, Files: []uintptr{0, 1, 2}, Sys: childAttr()}
	if !j.Confined {
		k.child, err = syscall.ForkExec(j.Path, j.Args, attr)
		return err
	}
	// A shim enters the Landlock domain, so that no thread of the keeper does.
	// Its pipe closes empty once it has become the child.
	self, err := Self()
	if err != nil {
		return err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeFiles(r)
	attr.Files = append(attr.Files, ^uintptr(0), w.Fd(), rulesetFD)
	k.child, err = syscall.ForkExec(self, append([]string{shimName, j.Path}, j.Args...), attr)
	closeFiles(w)
	if failure, _ := io.ReadAll(r); len(failure) > 0 {
		k.wait(0)
		return errors.New(string(failure))
	}
	return err
}

// dropStdio leaves the child as the only holder of its pipes.
func dropStdio() {
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for fd := range 3 {
			_ = unix.Dup2(int(null.Fd()), fd)
		}
		closeFiles(null)
	}
}

func (k *keeper) read(orders io.ByteReader) {
	defer close(k.orders)
	for {
		order, err := orders.ReadByte()
		if err != nil {
			return
		}
		k.orders <- order
	}
}

// watch returns when the child has ended or its time is up.
func (k *keeper) watch(grace time.Duration) {
	var look, deadline <-chan time.Time
	if !adoptsOrphans {
		look = time.Tick(time.Second)
	}
	asked := false
	terminate := func() {
		if !asked { // to many programs a second signal means "skip the clean-up"
			asked = true
			k.note()
			_ = syscall.Kill(k.child, syscall.SIGTERM)
			_ = syscall.Kill(k.child, syscall.SIGCONT)
		}
	}
	for orders := k.orders; k.status == nil; {
		select {
		case <-k.exits:
			k.reap()
		case <-look:
			k.note()
		case <-deadline:
			return
		case <-k.signals:
			if terminate(); deadline == nil {
				deadline = time.After(grace)
			}
		case order, starterLives := <-orders:
			if order == orderKill {
				return
			}
			if terminate(); !starterLives {
				orders, deadline = nil, time.After(min(grace, orphanGrace))
			}
		}
	}
}

// note remembers the descendants, where they would be lost with their parents.
func (k *keeper) note() {
	if !adoptsOrphans {
		_, _ = k.family.members()
	}
}

// sweep kills everything below the keeper. A scan can miss a process that forks
// and exits, so it goes on until the kernel says that no child is left.
func (k *keeper) sweep() error {
	k.note()
	_ = syscall.Kill(-k.child, syscall.SIGKILL)
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(time.Millisecond) {
		if !k.reap() && adoptsOrphans {
			return nil
		}
		if err := killAll(k.family.members); err != nil || !k.reap() {
			return err
		}
		if time.Now().After(deadline) {
			return errors.New("some of its processes could not be killed")
		}
	}
}

// reap collects every child that has ended, and reports whether others remain.
func (k *keeper) reap() bool { return k.wait(syscall.WNOHANG) }

func (k *keeper) wait(options int) (remain bool) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, options, nil); {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			return err == nil
		case pid == k.child && k.status == nil:
			k.status = &status
		}
	}
}
