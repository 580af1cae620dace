package core

import (
	"errors"
	"time"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

const (
	indexDelay = 2 * time.Second // lets the ends of several tasks share a transaction
	sweepEvery = time.Hour
	storeRetry = time.Second
)

// recover ends the tasks that were unfinished when the last host died. None is run again.
func (c *Core) recover() error {
	unfinished, err := c.journal.Unfinished()
	if err != nil || len(unfinished) == 0 {
		return err
	}
	c.Log().Warn("failing the tasks that the last host left unfinished", "count", len(unfinished))
	return c.journal.Write(func(tx *journal.Tx) {
		for _, t := range unfinished {
			t.Turn.Error = errStopped
			if t.State == api.Submitted {
				t.Turn.Error = errStoppedEarly
			}
			tx.SetStatus(t.Key, api.Status{State: api.Failed, UpdatedAt: now(), Turn: t.Turn})
			tx.InterruptItems(t.Key)
		}
	})
}

// keepUp does the work that no caller waits for: the search index, the disk, and retention.
func (c *Core) keepUp() {
	index, sweep := time.After(indexDelay), time.After(0)
	for {
		select {
		case <-c.untidy:
			if index == nil {
				index = time.After(indexDelay)
			}
		case <-index:
			index = nil
			if err := errors.Join(c.journal.Index(c.life), c.journal.Sync()); err != nil && c.life.Err() == nil {
				c.Log().Warn("indexing and syncing the store", "error", err)
			}
		case <-c.reloaded:
			sweep = time.After(0)
		case <-sweep:
			sweep = nil
			if retention := c.Config().Retention; retention > 0 {
				c.expire(now().Add(-retention))
				sweep = time.After(min(sweepEvery, max(retention/2, time.Second)))
			}
		case <-c.life.Done():
			return
		}
	}
}

// expire deletes the conversations in which nothing has happened since then.
func (c *Core) expire(since time.Time) {
	unused, err := c.journal.Unused(since)
	for _, old := range unused {
		failed := c.withIdleContext(c.life, api.Caller{Principal: old.Principal}, old.ID, func(conversation *journal.Context) error {
			if conversation.UpdatedAt.Before(since) {
				return c.delete(c.life, conversation)
			}
			return nil
		})
		if code := api.CodeOf(failed); failed != nil && code != api.Conflict && code != api.NotFound {
			err = failed
		}
	}
	if err != nil && c.life.Err() == nil {
		c.Log().Warn("deleting conversations past their retention", "error", err)
	}
}

// forget leaves a task whose end is stored to the journal.
func (c *Core) forget(t *task) {
	c.mu.Lock()
	delete(c.live, t.record.ID)
	c.mu.Unlock()
	signal(c.untidy)
}

// keepStoring stores the failure of a task once the store works again. Until then the task stays in
// memory; if the host stops first, the next one fails it too.
func (c *Core) keepStoring(t *task, status api.Status) {
	for c.journal.Write(func(tx *journal.Tx) {
		tx.SetStatus(t.record.Key, status)
		tx.InterruptItems(t.record.Key)
	}) != nil {
		select {
		case <-time.After(storeRetry):
		case <-c.life.Done():
			return
		}
	}
	<-t.done
	c.forget(t)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
