package core

import (
	"context"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// A Push is a push notification configuration. It belongs to its task, and the core does not read it.
type Push = journal.Push

// PutPush adds or replaces a configuration of one of the caller's tasks.
func (c *Core) PutPush(_ context.Context, who api.Caller, p Push) error {
	t, err := c.head(who, p.TaskID)
	if err != nil {
		return err
	}
	return storeError(c.journal.Write(func(tx *journal.Tx) { tx.SavePush(t.Key, p) }), nil)
}

// Pushes returns the configurations of one of the caller's tasks, oldest first.
func (c *Core) Pushes(_ context.Context, who api.Caller, taskID string) ([]Push, error) {
	t, err := c.head(who, taskID)
	if err != nil {
		return nil, err
	}
	pushes, err := c.journal.Pushes(t.Key)
	return pushes, storeError(err, nil)
}

// DeletePush removes a configuration, if it is there.
func (c *Core) DeletePush(_ context.Context, who api.Caller, taskID, id string) error {
	t, err := c.head(who, taskID)
	if err != nil {
		return err
	}
	return storeError(c.journal.Write(func(tx *journal.Tx) { tx.DeletePush(t.Key, id) }), nil)
}

// PendingPushes returns every principal's configurations that have not been told of their task's end.
func (c *Core) PendingPushes(context.Context) ([]Push, error) {
	pushes, err := c.journal.PendingPushes()
	return pushes, storeError(err, nil)
}

// PushDelivered takes a configuration out of PendingPushes.
func (c *Core) PushDelivered(_ context.Context, p Push) error {
	return storeError(c.journal.Write(func(tx *journal.Tx) { tx.PushDelivered(p) }), nil)
}
