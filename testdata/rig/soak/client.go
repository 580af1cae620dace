package main

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// A client makes calls on one binding, and records all that they show.
type client struct {
	*campaign
	stock   rig.Client
	binding rig.Binding
}

// A view is what a client knows of a task.
type view struct {
	sighting
	request string // the id of the one that is open
}

// A call learns of a task, and brings the view up to date even if it then fails.
type call func(context.Context, *view) error

var states = map[a2a.TaskState]api.State{
	a2a.TaskStateSubmitted: api.Submitted, a2a.TaskStateWorking: api.Working, a2a.TaskStateInputRequired: api.InputRequired,
	a2a.TaskStateCompleted: api.Completed, a2a.TaskStateFailed: api.Failed, a2a.TaskStateCanceled: api.Canceled,
}

// refused reports whether the host has said no, as opposed to being away.
func refused(err error) bool {
	return errors.Is(err, a2a.ErrInvalidParams) || errors.Is(err, a2a.ErrUnsupportedOperation) ||
		errors.Is(err, a2a.ErrTaskNotCancelable) || errors.Is(err, a2a.ErrTaskNotFound)
}

// try makes a call once.
func (c client) try(v *view, do call) error {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	c.count("calls on " + string(c.binding))
	v.asked = time.Now()
	err := do(ctx, v)
	if ctx.Err() != nil {
		c.Fatalf("%v: a call on %s hung; its task %s was last %s", v.turn, c.binding, v.task, v.state)
	}
	return err
}

// insist repeats a call until the host answers it, and returns the refusal if that is the answer.
func (c client) insist(v *view, do call) (attempts int, err error) {
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		attempts++
		if err = c.try(v, do); err == nil || refused(err) {
			return attempts, err
		}
		c.count("calls repeated after an error")
	}
	c.Fatalf("%v: a call on %s kept failing: %v", v.turn, c.binding, err)
	return attempts, err
}

// must is insist for a call that the host has no reason to refuse.
func (c client) must(v *view, do call) {
	if _, err := c.insist(v, do); err != nil {
		c.Fatalf("%v: a call on %s was refused: %v", v.turn, c.binding, err)
	}
}

func (c client) send(message *a2a.Message, wait bool) call {
	return func(ctx context.Context, v *view) error {
		result, err := c.stock.SendMessage(ctx, &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: !wait}})
		return c.see(v, result, err)
	}
}

func (c client) get(ctx context.Context, v *view) error {
	task, err := c.stock.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(v.task)})
	return c.see(v, task, err)
}

func (c client) cancel(ctx context.Context, v *view) error {
	task, err := c.stock.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(v.task)})
	return c.see(v, task, err)
}

// stream sends a message, and hangs up after that many events.
func (c client) stream(message *a2a.Message, events int) call {
	return func(ctx context.Context, v *view) error {
		return c.read(v, c.stock.SendStreamingMessage(ctx, &a2a.SendMessageRequest{Message: message}), events, nil)
	}
}

// subscribe hangs up after that many events, or once the condition holds.
func (c client) subscribe(events int, until func(*view) bool) call {
	return func(ctx context.Context, v *view) error {
		return c.read(v, c.stock.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: a2a.TaskID(v.task)}), events, until)
	}
}

func (c client) read(v *view, stream iter.Seq2[a2a.Event, error], events int, until func(*view) bool) error {
	cut, ended := errors.New("the stream ended without an event"), false
	for event, err := range stream {
		v.afterEnd = ended && err == nil
		if err := c.see(v, event, err); err != nil {
			return err
		}
		cut, ended = nil, v.state.Final()
		if events--; !ended && (events == 0 || until != nil && until(v)) {
			c.count("streams dropped")
			break
		}
	}
	return cut
}

// see applies an event to the view, and records the result.
func (c client) see(v *view, event a2a.Event, err error) error {
	if err != nil {
		return err
	}
	v.task, v.context, v.at = string(event.TaskInfo().TaskID), event.TaskInfo().ContextID, time.Now()
	switch e := event.(type) {
	case *a2a.Task:
		v.items, v.history = nil, nil
		for _, a := range e.Artifacts {
			c.seeArtifact(v, a, false)
		}
		for _, m := range e.History {
			v.history = append(v.history, m.ID)
		}
		c.seeStatus(v, e.Status)
	case *a2a.TaskStatusUpdateEvent:
		c.seeStatus(v, e.Status)
	case *a2a.TaskArtifactUpdateEvent:
		c.seeArtifact(v, e.Artifact, e.Append)
	}
	c.add(func() { c.sightings = append(c.sightings, v.sighting) })
	return nil
}

func (c client) seeStatus(v *view, s a2a.TaskStatus) {
	if v.state = states[s.State]; v.state == api.InputRequired {
		data := s.Message.Parts[len(s.Message.Parts)-1].Data()
		v.request = rig.Convert[struct{ Request executor.Request }](c, data).Request.ID
	}
}

func (c client) seeArtifact(v *view, a *a2a.Artifact, appended bool) {
	v.items = slices.Clone(v.items) // earlier sightings keep theirs
	next := item{executor.Kind(a.Name), rig.Text(a.Parts)}
	switch n, _ := strconv.Atoi(string(a.ID)); {
	case n == len(v.items)+1 && !appended:
		v.items = append(v.items, next)
	case n < 1 || n > len(v.items):
		c.Fatalf("%v: on %s, artifact %q came after %d others", v.turn, c.binding, a.ID, len(v.items))
	case appended:
		v.items[n-1].text += next.text
	default:
		v.items[n-1] = next
	}
}
