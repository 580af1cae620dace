package rig

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Role is a process's place in a host's tree.
type Role string

// The roles, from the top down. A command is anything that an agent started, however indirectly.
const (
	RoleHost    Role = "host"
	RoleKeeper  Role = "keeper"
	RolePlugin  Role = "plugin"
	RoleAgent   Role = "agent"
	RoleCommand Role = "command"
)

// Process is a handle that stays safe to signal after its id is reused.
type Process struct {
	*os.Process
	Role Role
	// Line is its command line.
	Line string
}

func (p Process) String() string { return fmt.Sprintf("%s %d (%.200s)", p.Role, p.Pid, p.Line) }

// Alive reports whether the process exists and is no zombie.
func (p Process) Alive() bool {
	status, _ := inspect(p.Pid).Status()
	return !slices.Contains(status, process.Zombie) && p.Signal(syscall.Signal(0)) == nil
}

func inspect(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

// Tree returns the live processes from pid down, parents first. The roles are as for a host at pid.
func Tree(pid int) []Process {
	children := map[int][]int{}
	all, _ := process.Pids()
	for _, child := range all {
		if parent, err := inspect(int(child)).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(child))
		}
	}
	binary, _ := inspect(pid).Exe()
	var tree []Process
	var visit func(int, Role)
	visit = func(pid int, role Role) {
		handle, err := os.FindProcess(pid)
		if err != nil {
			return
		}
		line, _ := inspect(pid).Cmdline()
		if p := (Process{handle, role, line}); p.Alive() {
			tree = append(tree, p)
		}
		for i, child := range oldestFirst(children[pid]) {
			exe, _ := inspect(child).Exe()
			visit(child, childRole(role, i == 0, exe == binary))
		}
	}
	visit(pid, RoleHost)
	return tree
}

func oldestFirst(pids []int) []int {
	born := func(pid int) int64 {
		at, _ := inspect(pid).CreateTime()
		return at
	}
	return slices.SortedStableFunc(slices.Values(pids), func(a, b int) int { return int(born(a) - born(b)) })
}

func childRole(parent Role, oldest, ours bool) Role {
	switch {
	case parent == RoleHost:
		return RoleKeeper
	case parent == RoleKeeper && oldest: // its other children are orphans that it took in
		return RolePlugin
	case parent == RolePlugin && ours: // a plugin may give each agent a keeper of its own
		return roleInnerKeeper
	case parent == RolePlugin, parent == roleInnerKeeper && oldest:
		return RoleAgent
	}
	return RoleCommand
}

const roleInnerKeeper Role = "agent's keeper"

// sightings holds the processes seen in a host's tree, until they are found dead.
type sightings struct {
	mu  sync.Mutex
	all map[int]Process
}

func (s *sightings) update(tree []Process) []Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[int]Process{}
	}
	for _, p := range tree {
		s.all[p.Pid] = p
	}
	maps.DeleteFunc(s.all, func(_ int, p Process) bool { return !p.Alive() })
	return slices.Collect(maps.Values(s.all))
}

// Tree returns the host's live processes, and notes them for Survivors.
func (h *Host) Tree() []Process {
	if !h.Running() {
		return nil
	}
	tree := Tree(h.run.cmd.Process.Pid)
	h.seen.update(tree)
	return tree
}

// Processes returns the live processes with a role.
func (h *Host) Processes(role Role) []Process {
	return slices.DeleteFunc(h.Tree(), func(p Process) bool { return p.Role != role })
}

// Process waits until exactly one process has the role, and returns it.
func (h *Host) Process(t T, role Role) Process {
	t.Helper()
	var found []Process
	Wait(t, "exactly one "+string(role), func() bool {
		found = h.Processes(role)
		return len(found) == 1
	})
	return found[0]
}

// Survivors waits up to limit for every process ever noted in the tree to end, and returns those
// that did not. Stop, Kill and Signal note the tree first.
func (h *Host) Survivors(limit time.Duration) []Process {
	return Survivors(h.seen.update(nil), limit)
}

// Survivors waits up to limit for the processes to end, and returns those that did not.
func Survivors(processes []Process, limit time.Duration) []Process {
	alive := slices.Clone(processes)
	within(limit, func() bool {
		alive = slices.DeleteFunc(alive, func(p Process) bool { return !p.Alive() })
		return len(alive) == 0
	})
	return alive
}
