package core

import (
	"context"
	"io"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

func noTask(id string) error { return api.Errorf(api.TaskNotFound, "there is no task %.80q", id) }

// head returns a task as it is stored, without its items and history.
func (c *Core) head(who api.Caller, id string) (journal.Task, error) {
	t, err := c.journal.Head(who.Principal, id)
	return t, storeError(err, noTask(id))
}

// Task returns one of the caller's tasks.
func (c *Core) Task(_ context.Context, who api.Caller, id string) (api.Task, error) {
	if t := c.liveTask(who, id); t != nil {
		return t.snapshot(), nil
	}
	t, err := c.journal.Task(who.Principal, id)
	return t.Task, storeError(err, noTask(id))
}

// Subscribe returns a task's snapshot and what follows, which is nothing if it has ended.
func (c *Core) Subscribe(ctx context.Context, who api.Caller, id string) (*Stream, error) {
	if t := c.liveTask(who, id); t != nil {
		return t.subscribe(), nil
	}
	t, err := c.Task(ctx, who, id)
	if err != nil {
		return nil, err
	}
	return endedStream(t), nil
}

// Tasks returns one page of the caller's tasks.
func (c *Core) Tasks(_ context.Context, who api.Caller, q api.TaskQuery) (api.TaskPage, error) {
	page, err := c.journal.Tasks(who.Principal, q)
	for i, listed := range page.Tasks {
		if t := c.liveTask(who, listed.ID); t != nil && t.unstored.Load() {
			page.Tasks[i].Status = t.status()
		}
	}
	return page, storeError(err, nil)
}

// Cancel stops a task and returns it once it has ended. It may have completed first.
func (c *Core) Cancel(ctx context.Context, who api.Caller, id string) (api.Task, error) {
	t := c.liveTask(who, id)
	if t == nil || t.status().State.Final() {
		task, err := c.Task(ctx, who, id)
		if err == nil && task.State != api.Canceled {
			err = api.Errorf(api.TaskEnded, "task %s is %s already, so there is nothing to cancel", id, task.State)
		}
		return task, err
	}
	t.cancel(errCanceled)
	select {
	case <-t.done:
		return t.snapshot(), nil
	case <-ctx.Done():
		return api.Task{}, ctx.Err()
	}
}

// Text returns a reader of the whole text that an item has now, and its size.
func (c *Core) Text(_ context.Context, who api.Caller, taskID string, item int) (io.Reader, int, error) {
	t, err := c.head(who, taskID)
	if err != nil {
		return nil, 0, err
	}
	text, size, err := c.journal.Text(t.Key, item)
	return text, size, storeError(err, api.Errorf(api.NotFound, "task %s has no item %d", taskID, item))
}

// File returns a large part of a task's history, as bytes.
func (c *Core) File(_ context.Context, who api.Caller, taskID string, file int) (api.Part, error) {
	t, err := c.head(who, taskID)
	if err != nil {
		return api.Part{}, err
	}
	part, err := c.journal.File(t.Key, file)
	return part, storeError(err, api.Errorf(api.NotFound, "task %s has no file %d", taskID, file))
}
