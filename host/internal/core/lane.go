package core

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// callTimeout bounds a call on a plugin that is not a turn.
const callTimeout = 2 * time.Minute

// A lane is a conversation that has tasks, or that a plugin still holds. The Core's mutex guards it.
type lane struct {
	queue  []*task // the first one runs
	holder *executor.Client
	idle   *time.Timer
}

// reserve counts a new task of a conversation, if the limits allow one. The caller holds the
// conversation's lock. The task is live from here, since a list shows it as soon as it is stored.
func (c *Core) reserve(conversation int64, t *task) error {
	limits := c.Config().Limits
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting := 0
	if l := c.lanes[conversation]; l != nil {
		waiting = len(l.queue)
	}
	switch {
	case c.draining && t.parent == nil:
		return errDraining
	case waiting > limits.QueuedTurns:
		return api.Errorf(api.TooMany, "this context has %d turns queued, which is the limit; wait for some, or raise limits.queued_turns", limits.QueuedTurns)
	case waiting == 0 && c.busy+c.admitting >= limits.RunningTurns:
		return api.Errorf(api.TooMany, "the host is running %d turns, which is its limit; wait for some, or raise limits.running_turns", limits.RunningTurns)
	}
	c.admitting++
	c.live[t.record.ID] = t
	c.tasks.Add(1)
	return nil
}

// unreserve takes back a reservation that came to nothing.
func (c *Core) unreserve(t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.live, t.record.ID)
	c.admitting--
	c.tasks.Done()
}

// enqueue puts a reserved task at the end of its lane.
func (c *Core) enqueue(t *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.admitting--
	l := c.lane(t.record.Context)
	if l.queue = append(l.queue, t); len(l.queue) == 1 {
		c.busy++
		close(t.head)
	}
	if c.draining && t.parent == nil {
		t.cancel(errStoppedEarly)
	}
}

// dequeue lets the next task of the lane run.
func (c *Core) dequeue(t *task, state api.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended[tally{t.record.Turn.Executor, state}]++
	l := c.lanes[t.record.Context]
	i := slices.Index(l.queue, t)
	switch l.queue = slices.Delete(l.queue, i, i+1); {
	case len(l.queue) == 0:
		c.busy--
		c.rest(t.record.Context, t.record.Principal, t.record.ContextID, t.member)
	case i == 0:
		close(l.queue[0].head)
	}
}

func (c *Core) lane(conversation int64) *lane {
	l := c.lanes[conversation]
	if l == nil {
		l = &lane{}
		c.lanes[conversation] = l
	}
	return l
}

// rest arranges for a lane without tasks to be released after its executor's idle_timeout.
func (c *Core) rest(conversation int64, principal, id string, m *fleet.Member) {
	l := c.lanes[conversation]
	if l.idle != nil {
		l.idle.Stop()
	}
	if l.holder == nil {
		delete(c.lanes, conversation)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(m.Config.IdleTimeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.life.Err() == nil && l.idle == timer {
			c.upkeep.Go(func() { c.releaseIdle(principal, id) })
		}
	})
	l.idle = timer
}

func (c *Core) releaseIdle(principal, id string) {
	err := c.withContext(c.life, api.Caller{Principal: principal}, id, func(conversation *journal.Context) error {
		if c.activeTask(conversation.Key) != nil || !c.resumable(conversation) {
			return nil
		}
		return c.release(c.life, conversation)
	})
	if err != nil && api.CodeOf(err) != api.NotFound && c.life.Err() == nil {
		c.Log().Warn("releasing an idle conversation", "context", id, "error", err)
	}
}

// resumable reports whether releasing a conversation keeps its history.
func (c *Core) resumable(conversation *journal.Context) bool {
	m := c.fleet.Member(conversation.Executor)
	return m == nil || conversation.Thread == "" || m.Entry().Capabilities.Resume
}

// release makes the plugin that holds a conversation, if any, let go. The caller holds its lock, and
// it has no tasks.
func (c *Core) release(ctx context.Context, conversation *journal.Context) error {
	if err := c.handOver(ctx, conversation, nil); err != nil {
		return pluginError(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rest(conversation.Key, "", "", nil)
	return nil
}

// handOver makes client, or nobody, the holder of a conversation. After a reload two processes of
// one executor may be alive, and an agent's thread can be open in only one.
func (c *Core) handOver(ctx context.Context, conversation *journal.Context, client *executor.Client) error {
	c.mu.Lock()
	old := c.lane(conversation.Key).holder
	c.mu.Unlock()
	if old != nil && old != client {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := old.Release(ctx, forPlugin(conversation)); old.Err() != nil {
			<-old.Done()
		} else if err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lane(conversation.Key).holder = client
	return nil
}

// lend hands a conversation to a plugin for a call that is no turn. The caller holds its lock.
func (c *Core) lend(ctx context.Context, conversation *journal.Context, m *fleet.Member, client *executor.Client) error {
	if t := c.activeTask(conversation.Key); t != nil {
		return busy(t)
	}
	if err := c.handOver(ctx, conversation, client); err != nil {
		return pluginError(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rest(conversation.Key, conversation.Principal, conversation.ID, m)
	return nil
}

func busy(t *task) error {
	return api.Errorf(api.Conflict, "the context is running task %s; wait for it, or cancel it", t.record.ID)
}

func forPlugin(conversation *journal.Context) executor.Conversation {
	return executor.Conversation{ID: strconv.FormatInt(conversation.Key, 10), Thread: conversation.Thread, Cwd: conversation.Cwd}
}

// withPlugin runs a call that is no turn on an executor's plugin, which need not be ready.
func (c *Core) withPlugin(ctx context.Context, m *fleet.Member, call func(context.Context, *executor.Client) error) error {
	client, err := m.Lease()
	if errors.Is(err, fleet.ErrRetired) {
		return api.Errorf(api.Unavailable, "%s has just been reconfigured; try again", m.ID)
	} else if err != nil {
		return pluginError(err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = call(ctx, client)
	m.Return(err)
	if _, refusal := errors.AsType[*api.Error](err); refusal {
		return err
	}
	return pluginError(err)
}

// activeTask returns the task that a conversation is running, or nil.
func (c *Core) activeTask(conversation int64) *task {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.lanes[conversation]; l != nil && len(l.queue) > 0 {
		return l.queue[0]
	}
	return nil
}

func (c *Core) liveTasks() []*task {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.live))
}

// liveTask returns the principal's task if it is in memory.
func (c *Core) liveTask(who api.Caller, id string) *task {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.live[id]; t != nil && t.record.Principal == who.Principal {
		return t
	}
	return nil
}
