package core

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/pillion-dev/pillion/host/api"
)

// A reader may fall this far behind, counting each event as its text plus eventCost.
const (
	maxBacklog = 64 << 20
	eventCost  = 1 << 10
)

var errBehind = api.Errorf(api.TooMany, "this stream was not read for too long; the task goes on, so subscribe to it again")

// A Stream is a task's snapshot and the events that follow it, with no gap or repeat. It serves one
// goroutine. However slowly it is read, it delays nobody else.
type Stream struct {
	Task api.Task

	task  *task // nil if it had ended
	ready chan struct{}
	read  bool // Next has returned an event, so the snapshot is out of date

	mu      sync.Mutex
	events  []api.Event
	backlog int
	err     error // follows the events
}

func (t *task) subscribe() *Stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newStream()
}

// newStream needs t.mu.
func (t *task) newStream() *Stream {
	if t.record.State.Final() {
		return endedStream(t.copy())
	}
	s := &Stream{Task: t.copy(), task: t, ready: make(chan struct{}, 1)}
	t.readers = append(t.readers, s)
	return s
}

func endedStream(t api.Task) *Stream { return &Stream{Task: t, err: io.EOF} }

func cost(e api.Event) int {
	if e.Item != nil {
		return eventCost + len(e.Item.Text)
	}
	return eventCost
}

func (s *Stream) push(e api.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	s.events = append(s.events, e)
	if s.backlog += cost(e); s.backlog > maxBacklog {
		s.events, s.err = nil, errBehind
	} else if e.Status != nil && e.Status.State.Final() {
		s.err = io.EOF
	}
	signal(s.ready)
}

// Next returns the next event, or io.EOF after the final status. Events are shared between readers,
// and must not be changed.
func (s *Stream) Next(ctx context.Context) (api.Event, error) {
	for {
		s.mu.Lock()
		if len(s.events) > 0 {
			e := s.events[0]
			s.events[0] = api.Event{}
			s.events, s.backlog = s.events[1:], s.backlog-cost(e)
			s.mu.Unlock()
			s.read = true
			return e, nil
		}
		err := s.err
		s.mu.Unlock()
		if err != nil {
			return api.Event{}, err
		}
		select {
		case <-s.ready:
		case <-ctx.Done():
			return api.Event{}, ctx.Err()
		}
	}
}

// Wait returns the task once it has ended or requires input. It skips the events until then.
func (s *Stream) Wait(ctx context.Context) (api.Task, error) {
	current := s.Task
	if s.read {
		current = s.task.snapshot()
	}
	for !current.State.Final() && current.State != api.InputRequired {
		switch e, err := s.Next(ctx); {
		case api.CodeOf(err) == api.TooMany:
			s.Close()
			again := s.task.subscribe()
			defer again.Close()
			return again.Wait(ctx)
		case err != nil:
			return current, err
		case e.Status != nil && e.Status.State != api.Working:
			current = s.task.snapshot()
		}
	}
	return current, nil
}

// Close ends the subscription, and never the task.
func (s *Stream) Close() {
	if t := s.task; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.readers = slices.DeleteFunc(t.readers, func(other *Stream) bool { return other == s })
	}
}
