package core

import (
	"cmp"
	"context"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// Threads returns one page of the agent's own threads, less those that a conversation has. A page
// may thus be short, or empty, and still have a next.
func (c *Core) Threads(ctx context.Context, who api.Caller, executorID string, q executor.ThreadQuery) (executor.ThreadPage, error) {
	page := executor.ThreadPage{Threads: []executor.Thread{}}
	if !who.Owner {
		return page, api.Errorf(api.Forbidden, "only the host's owner may list or adopt an agent's own threads")
	}
	m, entry, err := c.namedExecutor(ctx, who, executorID)
	switch {
	case err != nil:
		return page, err
	case !entry.Capabilities.Threads:
		return page, cannot(entry, "list its own threads")
	}
	if q.Limit, err = journal.PageSize(q.Limit); err != nil {
		return page, err
	}
	err = c.withPlugin(ctx, m, func(ctx context.Context, client *executor.Client) error {
		all, err := client.Threads(ctx, q)
		page.Next = all.Next
		for _, thread := range all.Threads {
			if bound, err := c.journal.Bound(m.ID, thread.ID); err != nil {
				return storeError(err, nil)
			} else if !bound {
				page.Threads = append(page.Threads, thread)
			}
		}
		return err
	})
	return page, err
}

// Adopt makes a conversation of one of the agent's own threads.
func (c *Core) Adopt(ctx context.Context, who api.Caller, executorID, threadID string) (api.Context, error) {
	unlock, err := c.locks.lock(ctx, "thread", executorID, threadID)
	if err != nil {
		return api.Context{}, err
	}
	defer unlock()
	page, err := c.Threads(ctx, who, executorID, executor.ThreadQuery{ID: threadID, Limit: 1})
	if err != nil {
		return api.Context{}, err
	}
	if len(page.Threads) == 0 || page.Threads[0].ID != threadID {
		return api.Context{}, api.Errorf(api.NotFound, "%s has no thread %.80q that is free to adopt; list its threads", executorID, threadID)
	}
	thread := page.Threads[0]
	conversation := journal.Context{Principal: who.Principal, Context: api.Context{
		ID: newID(), Executor: executorID, Thread: thread.ID, Cwd: thread.Cwd, CreatedAt: now(), UpdatedAt: now(),
		Title: title(order{message: api.Text(cmp.Or(thread.Title, thread.ID))}),
	}}
	return conversation.Context, c.saveContext(&conversation, func(tx *journal.Tx) {
		tx.SaveContext(&conversation)
		tx.IndexTitle(conversation)
	})
}

// namedExecutor is await for an id that is part of a route.
func (c *Core) namedExecutor(ctx context.Context, who api.Caller, id string) (*fleet.Member, catalog.Executor, error) {
	m, entry, err := c.await(ctx, who, id)
	if api.CodeOf(err) == api.Invalid {
		err = api.Errorf(api.NotFound, "%v", err)
	}
	return m, entry, err
}

// cannot explains why an executor lacks a capability: it may only be down.
func cannot(e catalog.Executor, do string) error {
	if e.Readiness != catalog.Ready {
		return pluginError(fleet.NotReady(e))
	}
	return api.Errorf(api.Unsupported, "%s cannot %s", e.ID, do)
}
