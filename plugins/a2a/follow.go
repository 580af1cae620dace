package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

type events = iter.Seq2[a2a.Event, error]

var (
	errNoSnapshot = errors.New("the subscription began without the task")
	errSilent     = errors.New("it has not answered")
	errBehind     = errors.New("the task has moved on without its stream")
)

// follow sends the message, and returns nil once its task has settled.
func (t *turn) follow(ctx context.Context) error {
	if err := t.deliver(ctx); err != nil {
		return err
	}
	subscribe := t.streams
	for pause := backoff(0); !t.settled(); {
		if t.TaskID == "" {
			return t.unknown(errors.New("it named no task to follow"))
		}
		if !pause.wait(ctx) {
			return ctx.Err()
		}
		var err error
		if subscribe {
			err = t.read(ctx, t.subscribe)
			subscribe = !errors.Is(err, errNoSnapshot)
		}
		if !t.settled() && ctx.Err() == nil && !errors.Is(err, errSilent) {
			err = t.read(ctx, t.poll) // A task that has ended takes no subscription.
		}
		switch {
		case ctx.Err() != nil && !t.settled():
			return ctx.Err()
		case err != nil && (!t.passing(err) || t.silence() != nil):
			return t.unknown(err)
		}
	}
	return nil
}

// deliver sends the message and reads its stream as far as that goes. It returns nil if the remote
// has the message. Only a Pillion gets it again, since that rejoins the task and starts no other.
func (t *turn) deliver(ctx context.Context) error {
	for pause, first := backoff(0), true; pause.wait(t.life); first = false {
		err := t.read(ctx, t.send)
		switch {
		case errors.Is(err, errOtherContext):
			return err
		case t.begun && err == nil:
			if t.stale = nil; t.replied {
				t.latest = a2a.TaskStatus{State: a2a.TaskStateCompleted}
			}
			return nil
		case t.begun && t.offer == nil && answered(err):
			// An agent that throws may leave its task working for ever.
			if t.read(ctx, t.poll) == nil && t.settled() {
				return nil
			}
			return t.unknown(err)
		case t.begun && (t.stale == nil || errors.Is(err, errBehind)): // A task that still asks may not have the answer.
			return nil
		case first && t.life.Err() == nil && t.refusal(err) != nil:
			return t.refusal(err)
		case t.offer == nil || !t.passing(err) || t.silence() != nil:
			return t.unknown(cmp.Or(err, io.ErrUnexpectedEOF))
		}
	}
	return t.unknown(errors.New("it named no task to cancel"))
}

func (t *turn) send(ctx context.Context) events {
	if t.streams {
		return t.agent.SendStreamingMessage(ctx, t.request)
	}
	return func(yield func(a2a.Event, error) bool) {
		// A new task is returned at once, since a cancel needs its id.
		request := *t.request
		request.Config = &a2a.SendMessageConfig{ReturnImmediately: request.Message.TaskID == ""}
		yield(t.agent.SendMessage(ctx, &request))
	}
}

// subscribe insists on a snapshot first, without which nobody can tell what was missed.
func (t *turn) subscribe(ctx context.Context) events {
	stream := t.agent.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: t.TaskID})
	return func(yield func(a2a.Event, error) bool) {
		first := true
		for event, err := range stream {
			if _, whole := event.(*a2a.Task); first && err == nil && !whole {
				err = errNoSnapshot
			}
			if first = false; !yield(event, err) {
				return
			}
		}
	}
}

func (t *turn) poll(ctx context.Context) events {
	id := t.TaskID
	return func(yield func(a2a.Event, error) bool) { yield(t.task(ctx, id, t.history())) }
}

// silence is an error once the remote has given no sign of life for too long.
func (t *turn) silence() error {
	if time.Since(t.heard) < t.timeout {
		return nil
	}
	return fmt.Errorf("%w for %v", errSilent, t.timeout)
}

type arrival struct {
	event a2a.Event
	err   error
}

// read applies events until they end or the task settles. It gives up for a cancel only when there is
// a task to cancel, and for silence only when probes go unanswered too.
func (t *turn) read(ctx context.Context, open func(context.Context) events) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	reading, hangUp := context.WithCancel(t.life)
	defer hangUp()
	stream, arrivals, probes := open(reading), make(chan arrival), make(chan arrival, 1)
	workers.Go(func() {
		defer close(arrivals)
		for event, err := range stream {
			select {
			case arrivals <- arrival{event, err}:
			case <-reading.Done():
				return
			}
		}
	})
	quiet, probing := time.NewTicker(t.timeout/3), false
	defer quiet.Stop()
	for !t.settled() {
		var canceled <-chan struct{}
		if t.TaskID != "" {
			canceled = ctx.Done()
		}
		select {
		case <-canceled:
			return ctx.Err()
		case a, more := <-arrivals:
			if !more || a.err != nil {
				return cmp.Or(a.err, reading.Err())
			}
			if err := t.apply(a.event); err != nil {
				return err
			}
			quiet.Reset(t.timeout / 3)
		case <-quiet.C:
			if id, begun := t.TaskID, t.begun; !probing {
				probing = true
				workers.Go(func() { probes <- t.probe(reading, id, begun) })
			}
		case a := <-probes:
			if probing = false; a.err == nil {
				t.heard = time.Now()
			}
			if task, ok := a.event.(*a2a.Task); ok && task.Status.State != a2a.TaskStateWorking && !sameStatus(task.Status, *cmp.Or(t.stale, &t.latest)) {
				return errBehind
			}
			if err := t.silence(); err != nil {
				return err
			}
		}
	}
	return nil
}

// probe asks for the task, which also exposes a stream that has died unnoticed, or else for the card.
func (r *remote) probe(ctx context.Context, id a2a.TaskID, exists bool) arrival {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	if exists {
		if task, err := r.task(ctx, id, new(0)); err == nil {
			return arrival{event: task}
		}
	}
	_, err := r.get(ctx, r.cardURL())
	return arrival{err: err}
}
