package core

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// A task is one that has not ended. It is its turn's executor.Sink.
type task struct {
	core   *Core
	who    api.Caller
	parent *task
	turn   *executor.Turn // nil if it is cancelled from the start

	ctx    context.Context
	cancel context.CancelCauseFunc // with errCanceled, or the *executor.Error to fail with

	head    chan struct{} // closed once it is first in its lane
	started chan struct{} // closed once the plugin has it; member and client are then fixed
	done    chan struct{} // closed once its end is published
	member  *fleet.Member
	client  *executor.Client
	asking  chan struct{} // holds a token while a request is open

	mu      sync.Mutex
	record  journal.Task // as stored and published; its ids, and its turn's picks, never change
	texts   map[string]*text
	usage   *executor.Usage
	readers []*Stream
	open    *openRequest
	asked   []string // the ids of its requests so far
	clock   *clock
	broken  *executor.Error // a write failed, so no later one may leave a gap

	unstored atomic.Bool // it has ended, and the journal does not say so yet
}

func newTask(c *Core, o order, m *fleet.Member, conversation *journal.Context) *task {
	t := &task{
		core: c, who: o.who, parent: o.parent, member: m, texts: map[string]*text{},
		head: make(chan struct{}), started: make(chan struct{}), done: make(chan struct{}), asking: make(chan struct{}, 1),
	}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	created := now()
	t.record = journal.Task{Principal: o.who.Principal, Task: api.Task{
		ID: newID(), ContextID: conversation.ID, CreatedAt: created, TextOnly: o.message.TextOnly,
		Status: api.Status{State: api.Submitted, UpdatedAt: created, Turn: api.Turn{Executor: m.ID, Cwd: conversation.Cwd}},
	}}
	if o.operation != nil {
		t.record.Turn.Operation = o.operation.Name
	}
	if o.parent != nil {
		t.record.Turn.Parent, conversation.Parent = o.parent.record.ID, o.parent.record.ID
	}
	return t
}

func (t *task) isHead() bool {
	select {
	case <-t.head:
		return true
	default:
		return false
	}
}

func (t *task) status() api.Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.record.Status
}

func (t *task) snapshot() api.Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.copy()
}

// The methods below need t.mu.

func (t *task) copy() api.Task {
	snapshot := t.record.Task
	snapshot.Items, snapshot.History = slices.Clone(snapshot.Items), slices.Clone(snapshot.History)
	return snapshot
}

// store writes to the journal. If that fails, so does the task.
func (t *task) store(write func(*journal.Tx)) error {
	if t.broken == nil {
		err := t.core.journal.Write(write)
		if err == nil {
			return nil
		}
		t.core.Log().Error("storing a task", "task", t.record.ID, "error", err)
		t.broken = storageFailed(err)
		t.cancel(t.broken)
	}
	return t.broken
}

// advance stores and publishes a new state that is not final, with the message that goes with it.
func (t *task) advance(state api.State, request *executor.Request, m *api.Message, digest []byte) error {
	status := t.record.Status
	status.State, status.Request, status.UpdatedAt = state, request, now()
	history := t.record.History
	err := t.store(func(tx *journal.Tx) {
		tx.SetStatus(t.record.Key, status)
		if m != nil {
			history = append(history, tx.AddMessage(t.record, *m, digest))
		}
	})
	if err == nil {
		t.record.History = history
		t.setStatus(status)
	}
	return err
}

// setStatus changes only the fields that may change, since the others are read without the lock.
func (t *task) setStatus(s api.Status) {
	r := &t.record
	r.State, r.UpdatedAt, r.Request, r.Turn.Usage, r.Turn.Error = s.State, s.UpdatedAt, s.Request, s.Turn.Usage, s.Turn.Error
	t.publish(api.Event{Status: &s})
	t.announce()
}

func (t *task) announce() {
	r := &t.record
	t.core.changes.publish(r.Principal, api.Change{Type: api.TaskChanged, Executor: r.Turn.Executor, ContextID: r.ContextID, TaskID: r.ID, State: r.State})
}

func (t *task) publish(e api.Event) {
	for _, reader := range t.readers {
		reader.push(e)
	}
}
