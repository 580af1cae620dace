package sandbox

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// Process is a member of a tree. It has no command line, which may hold secrets.
type Process struct {
	PID         int     `json:"pid"`
	Parent      int     `json:"parent"`
	Name        string  `json:"name"`
	MemoryBytes uint64  `json:"memoryBytes"` // resident, shared pages included
	CPUSeconds  float64 `json:"cpuSeconds"`  // user and system time so far
}

// Processes lists the keeper and all below it, oldest first, or nothing once
// the tree is gone.
func (t *Tree) Processes(ctx context.Context) ([]Process, error) {
	procs, err := t.members()
	if err != nil || len(procs) == 0 {
		return nil, err
	}
	if keeper, alive := findProcess(t.Pid()); alive && procs[0].pid != keeper.pid {
		procs = slices.Insert(procs, 0, keeper)
	}
	var list []Process
	for _, p := range procs {
		ps := process.Process{Pid: int32(p.pid)}
		name, err := ps.NameWithContext(ctx)
		if err != nil {
			continue // it has just ended
		}
		if name == "exe" { // started through Self
			if args, _ := ps.CmdlineSliceWithContext(ctx); len(args) > 0 {
				name = filepath.Base(args[0])
			}
		}
		entry := Process{PID: p.pid, Parent: p.parent, Name: name}
		if memory, err := ps.MemoryInfoWithContext(ctx); err == nil {
			entry.MemoryBytes = memory.RSS
		}
		if times, err := ps.TimesWithContext(ctx); err == nil {
			entry.CPUSeconds = times.User + times.System
		}
		list = append(list, entry)
	}
	return list, ctx.Err()
}

// Mark records which processes a tree held at one moment. With the zero Mark,
// Sweep spares nothing.
type Mark struct {
	procs []proc
	err   error
}

// Mark notes the processes that run now, for a later [Tree.Sweep].
func (t *Tree) Mark() Mark {
	procs, err := t.members()
	return Mark{procs, err}
}

// Sweep kills the processes that have started since the mark, detached ones too,
// and returns when they are gone. After an error some may be left: use Kill.
func (t *Tree) Sweep(since Mark) error {
	return killAll(func() ([]proc, error) { return t.newer(since) })
}

// Grown reports whether [Tree.Sweep] would find a process to kill.
func (t *Tree) Grown(since Mark) bool {
	procs, _ := t.newer(since) // Sweep reports the same failure.
	return len(procs) > 0
}

func (t *Tree) newer(than Mark) ([]proc, error) {
	if than.err != nil {
		return nil, than.err
	}
	procs, err := t.members()
	return slices.DeleteFunc(procs, func(p proc) bool {
		return slices.ContainsFunc(than.procs, func(old proc) bool { return old.identity == p.identity })
	}), err
}

func (t *Tree) members() ([]proc, error) {
	select {
	case <-t.done: // the keeper's id may be someone else's by now
		return nil, nil
	default:
		return t.owner.members()
	}
}
