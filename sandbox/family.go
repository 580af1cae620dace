package sandbox

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// identity names one process for good; its id alone is reused.
type identity struct {
	pid     int
	started int64
}

type proc struct {
	identity
	parent, session int
}

// family finds the processes below a keeper: those in its session, those that
// it has found before, and the descendants of them all.
type family struct {
	keeper int
	list   func() ([]proc, error)

	mu    sync.Mutex
	known map[identity]bool
}

// members returns the living ones, without the keeper, parents first.
func (f *family) members() ([]proc, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all, err := f.list()
	if err != nil {
		return nil, err
	}
	var found []proc
	children := map[int][]proc{}
	for _, p := range all {
		switch {
		case p.pid == f.keeper:
		case p.parent == f.keeper || p.session == f.keeper || f.known[p.identity]:
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	f.known = map[identity]bool{}
	for i := 0; i < len(found); i++ {
		f.known[found[i].identity] = true
		for _, child := range children[found[i].pid] {
			if child.started >= found[i].started { // else its parent was an earlier holder of this id
				found = append(found, child)
			}
		}
	}
	slices.SortFunc(found, olderFirst)
	return found, nil
}

func olderFirst(a, b proc) int {
	if a.started != b.started {
		return int(a.started - b.started)
	}
	return a.pid - b.pid
}

// killAll kills what find returns until that is nothing. Parents go first, so a
// shell never sees one command die and runs the next.
func killAll(find func() ([]proc, error)) error {
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(2 * time.Millisecond) {
		procs, err := find()
		if err != nil || len(procs) == 0 {
			return err
		}
		for _, p := range procs {
			p.kill()
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d could not be killed", procs[0].pid)
		}
	}
}

func (id identity) kill() {
	// Take the handle first: where it pins the process, the check cannot go stale.
	handle, err := os.FindProcess(id.pid)
	if err != nil {
		return
	}
	if now, alive := findProcess(id.pid); alive && now.identity == id {
		_ = handle.Kill()
	}
	_ = handle.Release()
}

// listPortably lists processes where there is no /proc. It leaves out zombies,
// for which macOS has no session.
func listPortably(sessionOf func(pid int) (int, error)) ([]proc, error) {
	pids, err := process.Pids()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var procs []proc
	for _, pid := range pids {
		p, alive := findPortably(int(pid))
		if p.session, err = sessionOf(int(pid)); alive && err == nil {
			procs = append(procs, p)
		}
	}
	return procs, nil
}

func findPortably(pid int) (p proc, alive bool) {
	ps := process.Process{Pid: int32(pid)}
	started, err := ps.CreateTime()
	if err != nil {
		return proc{}, false
	}
	parent, err := ps.Ppid()
	return proc{identity: identity{pid, started}, parent: int(parent)}, err == nil
}
