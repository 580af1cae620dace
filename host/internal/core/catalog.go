package core

import (
	"context"
	"os"
	"sync"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/sandbox"
)

// Catalog returns what a caller may pick. It never waits for an executor.
func (c *Core) Catalog(who api.Caller) catalog.Catalog {
	all := catalog.Catalog{Executors: []catalog.Executor{}}
	members := c.members(who)
	for _, m := range members {
		all.Executors = append(all.Executors, m.Limit(m.Entry(), who))
	}
	if all.DefaultExecutor = c.Config().DefaultExecutor; !who.MayUse(all.DefaultExecutor) {
		all.DefaultExecutor = ""
		if len(members) > 0 {
			all.DefaultExecutor = members[0].ID
		}
	}
	return all
}

// Refresh checks the caller's executors again, waits for them until ctx ends or for a bounded time,
// and returns the catalog.
func (c *Core) Refresh(ctx context.Context, who api.Caller) catalog.Catalog {
	var checks sync.WaitGroup
	for _, m := range c.members(who) {
		checks.Go(func() { m.Refresh(ctx) })
	}
	checks.Wait()
	return c.Catalog(who)
}

func (c *Core) members(who api.Caller) (usable []*fleet.Member) {
	for _, m := range c.fleet.Members() {
		if who.MayUse(m.ID) {
			usable = append(usable, m)
		}
	}
	return usable
}

// await returns the executor with that id, or the default one, and what the caller may pick on it
// once it has started.
func (c *Core) await(ctx context.Context, who api.Caller, id string) (*fleet.Member, catalog.Executor, error) {
	for ctx.Err() == nil {
		listed, err := c.Catalog(who).Executor(id)
		if err != nil {
			return nil, listed, api.Errorf(api.Invalid, "%v", err)
		}
		m := c.fleet.Member(listed.ID)
		if m == nil {
			continue
		}
		if entry := m.Await(ctx); m == c.fleet.Member(m.ID) && ctx.Err() == nil { // else a reload came between
			return m, m.Limit(entry, who), nil
		}
	}
	return nil, catalog.Executor{}, ctx.Err()
}

// Status says what the host and the caller's executors are doing.
func (c *Core) Status(ctx context.Context, who api.Caller) api.HostStatus {
	s := api.HostStatus{PID: os.Getpid(), StartedAt: c.started, Streams: int(c.streams.Load()), Executors: []api.ExecutorStatus{}}
	counts := map[tally]int{}
	for _, t := range c.liveTasks() {
		if status := t.status(); !status.State.Final() {
			counts[tally{status.Turn.Executor, status.State}]++
		}
	}
	c.mu.Lock()
	for key, n := range c.ended {
		counts[key] += n
	}
	if s.Draining = c.draining; who.Owner {
		s.ConfigError = c.configError
	}
	c.mu.Unlock()

	for _, m := range c.members(who) {
		entry := m.Entry()
		client, restarts := m.Process()
		e := api.ExecutorStatus{
			ID: m.ID, Readiness: entry.Readiness, Reason: entry.Reason, Remedy: entry.Remedy, Restarts: restarts,
			Tasks: map[api.State]int{}, Processes: []sandbox.Process{},
		}
		for key, n := range counts {
			if key.executor == m.ID {
				e.Tasks[key.state] = n
			}
		}
		if client != nil && client.Tree() != nil {
			processes, _ := client.Tree().Processes(ctx) // A tree that has just ended has none.
			e.Processes = append(e.Processes, processes...)
		}
		s.Executors = append(s.Executors, e)
	}
	return s
}
