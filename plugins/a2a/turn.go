package a2a

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// cancelLimit is the longest wait for a remote to confirm a cancel. It is less than the host's own.
const cancelLimit = 12 * time.Second

// A dialect reads one kind of remote's output. Its methods take the same news twice without harm.
type dialect interface {
	snapshot(ctx context.Context, task *a2a.Task) error
	artifact(ctx context.Context, update *a2a.TaskArtifactUpdateEvent) error
	status(ctx context.Context, status a2a.TaskStatus, metadata map[string]any) error

	// outcome is called once, when the task has settled in any state but canceled.
	outcome(ctx context.Context, status a2a.TaskStatus) error
}

// A turn follows one remote task. Only the goroutine of Run touches it.
type turn struct {
	*remote
	out     *output
	dialect dialect
	handle  *handle
	request *a2a.SendMessageRequest

	life context.Context // outlasts the turn's own context, for as long as a cancel may take

	a2a.TaskInfo
	latest  a2a.TaskStatus
	stale   *a2a.TaskStatus // the input-required that this turn answers, until the task has moved on
	begun   bool            // the remote has shown that it has the message
	replied bool            // the last event was a bare message
	heard   time.Time
}

func run(ctx context.Context, r *remote, in *executor.Turn, h *handle) error {
	if r.offer == nil && in.Model != "" {
		return executor.Errorf(executor.InvalidInput, "%s has no models to pick", r.base.Host).WithRemedy("remove model and models from %s", r.key)
	}
	contextID, waiting, err := r.resume(ctx, in.Conversation.Thread)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(min(r.timeout, cancelLimit), end) })()

	m := newMessage(in.Input)
	t := &turn{remote: r, out: newOutput(in.Sink), handle: h, request: &a2a.SendMessageRequest{Message: m}, life: life, heard: time.Now()}
	if t.ContextID = contextID; waiting != nil {
		t.TaskID, t.stale = waiting.ID, &waiting.Status
	}
	m.ContextID, m.TaskID = t.ContextID, t.TaskID
	if r.offer == nil {
		t.dialect = newPlain(t, waiting)
	} else {
		m.SetMeta(metadataKey, choose(r.offer, in))
		t.request.Config = &a2a.SendMessageConfig{HistoryLength: new(0)}
		p := &pillion{turn: t, abort: abort}
		defer p.stopAsking()
		t.dialect = p
	}

	err = t.follow(ctx)
	if err != nil && !t.settled() && t.TaskID != "" && (ctx.Err() != nil || errors.Is(err, errOtherContext)) {
		err = t.cancel(err)
	}
	switch {
	case errors.Is(err, errOtherContext):
		return r.historyLost()
	case err != nil:
		return err
	case t.latest.State != a2a.TaskStateCanceled:
		return t.dialect.outcome(life, t.latest)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return executor.Errorf(executor.Internal, "the task was cancelled on %s", r.base.Host)
	}
}

// settled reports whether the remote has no more to say in this turn. Only a Pillion's
// input-required can be answered within it.
func (t *turn) settled() bool {
	state := t.latest.State
	return state.Terminal() || state == a2a.TaskStateAuthRequired || state == a2a.TaskStateInputRequired && t.offer == nil
}

var errOtherContext = errors.New("the remote answered in another context")

func (t *turn) apply(event a2a.Event) (err error) {
	if err := t.bind(event.TaskInfo()); err != nil {
		return err
	}
	t.begun, t.replied = true, false
	switch e := event.(type) {
	case *a2a.Task:
		if err = t.dialect.snapshot(t.life, e); err == nil {
			err = t.advance(e.Status, e.Metadata)
		}
	case *a2a.TaskStatusUpdateEvent:
		err = t.advance(e.Status, e.Metadata)
	case *a2a.TaskArtifactUpdateEvent:
		if e.Artifact != nil {
			err = t.dialect.artifact(t.life, e)
		}
	case *a2a.Message:
		t.out.show(executor.Item{ID: "message/" + e.ID, Detail: executor.Answer{}, Text: t.out.render(e.Parts)})
		if t.replied = true; t.latest.State == a2a.TaskStateUnspecified {
			t.latest.State = a2a.TaskStateCompleted
		}
	}
	if err == nil {
		t.heard = time.Now()
	}
	return err
}

// bind takes the task's names from the first event that has them.
func (t *turn) bind(named a2a.TaskInfo) error {
	known := t.TaskInfo
	t.TaskID, t.ContextID = cmp.Or(t.TaskID, named.TaskID), cmp.Or(t.ContextID, named.ContextID)
	if !t.begun && named.ContextID != "" && named.ContextID != t.ContextID {
		return errOtherContext
	}
	if t.TaskInfo != known || !t.begun && t.ContextID == "" { // With no context, the next turn is refused.
		t.out.Bind(threadOf(t.TaskInfo))
	}
	return nil
}

func (t *turn) advance(status a2a.TaskStatus, metadata map[string]any) error {
	if t.stale != nil && sameStatus(status, *t.stale) {
		return nil
	}
	if err := t.dialect.status(t.life, status, metadata); err != nil {
		return err
	}
	t.latest, t.stale = status, nil
	if status.State != a2a.TaskStateSubmitted {
		t.handle.open(t.remote, t.TaskInfo)
	}
	return nil
}

func sameStatus(a, b a2a.TaskStatus) bool {
	id := func(s a2a.TaskStatus) string { return cmp.Or(s.Message, new(a2a.Message)).ID }
	return a.State == b.State && id(a) == id(b)
}

// cancel stops the remote task, and returns nil once it has ended in whatever way.
func (t *turn) cancel(cause error) error {
	if errors.Is(cause, errOtherContext) {
		_, _ = t.cancelTask(t.life, t.TaskID)
		return cause
	}
	var refused error
	for pause := backoff(0); pause.wait(t.life); {
		task, err := t.cancelTask(t.life, t.TaskID)
		if err != nil && t.life.Err() == nil {
			refused = err
			task, err = t.task(t.life, t.TaskID, t.history()) // It may have ended first.
		}
		if err == nil && t.apply(task) == nil && t.settled() {
			return nil
		}
	}
	return t.unknown(errors.Join(errors.New("it did not confirm the cancel"), refused))
}

func (t *turn) unknown(err error) error {
	return executor.Errorf(executor.OutcomeUnknown, "the turn may have done work on %s, and may still be running: %.500v", t.base.Host, err)
}

// history is how much of it a snapshot needs: a plain agent's answer may be nowhere else.
func (t *turn) history() *int {
	if t.offer == nil {
		return nil
	}
	return new(0)
}
