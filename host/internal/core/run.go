package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// errCanceled is the cause with which a caller cancels a task.
var errCanceled = errors.New("canceled")

// run takes a queued task to its end.
func (t *task) run() {
	defer t.core.tasks.Done()
	defer t.cancel(nil)
	select {
	case <-t.head:
	case <-t.ctx.Done():
	}
	t.finish(t.execute())
}

// execute returns once nothing of the turn is running any more.
func (t *task) execute() (err error) {
	if err := t.lease(); err != nil {
		return t.notStarted(err)
	}
	defer func() { t.member.Return(err) }()

	// Read now, because the task before this one may have bound the thread.
	conversation, err := t.core.journal.Context(t.record.Principal, t.record.ContextID)
	if err != nil {
		return storageFailed(err)
	}
	if err := t.core.handOver(t.ctx, &conversation, t.client); err != nil {
		return t.notStarted(err)
	}
	t.turn.Conversation = forPlugin(&conversation)
	t.turn.Conversation.Cwd = t.record.Turn.Cwd
	if err := t.start(); err != nil {
		return t.notStarted(err)
	}
	if t.core.Config().Log.Payloads {
		t.core.Log().Info("prompt", "task", t.record.ID, "text", t.turn.Prompt())
	}
	err = t.client.RunThen(t.ctx, t.turn, func() {
		t.turn.Input = nil // sent, and possibly large
		close(t.started)
	})
	// A turn that was told to stop ends for that reason, unless it completed first or was cut short.
	if cause := context.Cause(t.ctx); err != nil && cause != nil && (cause != errCanceled || errors.Is(err, context.Canceled)) { //nolint:errorlint // Never wrapped.
		return cause
	}
	return err
}

// lease finds the plugin to run on. A task that waited through a reload or a restart is checked
// again, so that it never runs with rights that were taken away meanwhile.
func (t *task) lease() error {
	for t.ctx.Err() == nil {
		m, entry, err := t.core.await(t.ctx, t.who, t.record.Turn.Executor)
		if err != nil {
			return err
		}
		if entry.Readiness != catalog.Ready {
			return fleet.NotReady(entry)
		}
		if err := t.recheck(m, entry); err != nil {
			return err
		}
		client, err := m.Lease()
		if !errors.Is(err, fleet.ErrRetired) {
			t.member, t.client = m, client
			return err
		}
	}
	return t.ctx.Err()
}

// recheck refuses a task that its caller could no longer start as it was planned.
func (t *task) recheck(m *fleet.Member, entry catalog.Executor) error {
	turn := t.record.Turn
	selection, err := entry.Resolve(catalog.Request{Sandbox: turn.Sandbox, Approvals: turn.Approvals}, turn.Selection)
	switch {
	case err != nil:
		return err
	case selection.Sandbox != turn.Sandbox, t.parent != nil && m != t.member:
		return errors.New("its executor was reconfigured while it waited")
	}
	who := t.who
	if who.Credential != "" {
		var valid bool
		if who, valid = t.core.Config().Caller(who.Credential); !valid || who.Principal != t.who.Principal {
			return errors.New("its credential was revoked while it waited")
		}
	}
	if turn.Cwd != "" {
		if cwd, err := t.core.reach(who, turn.Cwd); err != nil || cwd != turn.Cwd {
			return errors.New("its cwd was moved or removed while it waited")
		}
	}
	return t.core.couldStart(who, m, turn)
}

// start stores that the task is working before the plugin hears of it. Whatever happens next, it is
// never sent again.
func (t *task) start() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return t.ctx.Err()
	}
	if limit := t.member.Config.TurnTimeout; limit > 0 {
		t.clock = startClock(limit, func() {
			t.cancel(executor.Errorf(executor.TimedOut, "the turn ran for %v and was stopped", limit).
				WithRemedy("ask for less, or raise executors.%s.turn_timeout", t.record.Turn.Executor))
		})
	}
	return t.advance(api.Working, nil, nil, nil)
}

// notStarted is the end of a task that never reached its plugin.
func (t *task) notStarted(err error) error {
	err = cmp.Or(context.Cause(t.ctx), err)
	switch e, coded := errors.AsType[*executor.Error](err); {
	case e == errStopped:
		return errStoppedEarly
	case errors.Is(err, errCanceled) || coded && e.Code != executor.TimedOut && e.Code != executor.OutcomeUnknown && e.Code != executor.Internal:
		return err
	default:
		return executor.Errorf(executor.NotStarted, "the turn did not start: %v", err)
	}
}

// finish is the one place where a task ends.
func (t *task) finish(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock.pause()
	status := t.record.Status
	status.State, status.Request, status.UpdatedAt, status.Turn.Usage = api.Completed, nil, now(), t.usage
	if errors.Is(err, errCanceled) {
		status.State = api.Canceled
	} else if err != nil {
		status.State, status.Turn.Error = api.Failed, brief(executor.AsError(err))
	}

	writes, applies := t.endItems(status.State)
	stored := t.store(func(tx *journal.Tx) {
		for _, write := range writes {
			write(tx)
		}
		tx.SetStatus(t.record.Key, status)
	})
	if stored != nil {
		status.State, status.Turn.Error = api.Failed, t.broken
		t.unstored.Store(true)
		_, applies = t.endItems(api.Failed)
		t.core.upkeep.Go(func() { t.core.keepStoring(t, status) })
	}
	t.core.dequeue(t, status.State) // first, so that whoever sees the end finds the conversation free
	if stored == nil {
		t.core.forget(t)
	}
	for _, apply := range applies {
		apply()
	}
	t.setStatus(status)
	t.readers = nil
	close(t.done)
	t.log()
}

// endItems prepares the end of the items that are still running. What the agent says is complete if
// the turn is; what it does, only if it said so.
func (t *task) endItems(state api.State) (writes []func(*journal.Tx), applies []func()) {
	for _, id := range slices.SortedFunc(maps.Keys(t.texts), func(a, b string) int { return t.texts[a].item - t.texts[b].item }) {
		status := executor.Interrupted
		if kind := t.record.Items[t.texts[id].item-1].Kind; state == api.Completed &&
			kind != executor.KindCommand && kind != executor.KindToolCall && kind != executor.KindFileChange {
			status = executor.Completed
		}
		write, apply := t.prepare(id, edit{status: status})
		writes, applies = append(writes, write), append(applies, apply)
	}
	return writes, applies
}

// brief keeps an error that quotes a provider from swelling every view of its task.
func brief(e *executor.Error) *executor.Error {
	short := *e
	short.Message, short.Remedy = journal.Cut(cmp.Or(e.Message, string(e.Code)), 4<<10), journal.Cut(e.Remedy, 1<<10)
	return &short
}

func (t *task) log() {
	r := &t.record
	args := []any{"task", r.ID, "executor", r.Turn.Executor, "state", r.State, "took", r.UpdatedAt.Sub(r.CreatedAt).Round(time.Millisecond)}
	if r.Turn.Error != nil {
		args = append(args, "code", r.Turn.Error.Code) // Its message may quote the prompt.
	}
	switch {
	case t.core.Config().Log.Payloads:
		t.core.Log().Info("task ended", append(args, "answer", r.Answer())...)
	case r.State == api.Failed:
		t.core.Log().Warn("task ended", args...)
	default:
		t.core.Log().Debug("task ended", args...)
	}
}
