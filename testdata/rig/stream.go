package rig

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Stream is a task's event stream, read only as far as the test asks.
type Stream struct {
	// Events holds what has been read.
	Events []a2a.Event
	// Task is what those events add up to.
	Task *a2a.Task

	mu     sync.Mutex // lets Close interrupt a read
	next   func() (a2a.Event, error, bool)
	stop   func()
	cancel context.CancelFunc
}

// Stream sends a message and returns once the first event has given the task.
func (c Client) Stream(t T, text string, options ...Option) *Stream {
	t.Helper()
	return follow(t, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
		return c.SendStreamingMessage(ctx, Message(text, options...))
	})
}

// Subscribe joins a task and returns once the first event has given its snapshot.
func (c Client) Subscribe(t T, id a2a.TaskID) *Stream {
	t.Helper()
	return follow(t, func(ctx context.Context) iter.Seq2[a2a.Event, error] {
		return c.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: id})
	})
}

func follow(t T, open func(context.Context) iter.Seq2[a2a.Event, error]) *Stream {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s := &Stream{cancel: cancel}
	s.next, s.stop = iter.Pull2(open(ctx))
	t.Cleanup(s.Close)
	s.Until(t, func(*a2a.Task) bool { return true })
	return s
}

// Close disconnects.
func (s *Stream) Close() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

// Next reads one event. It returns nil at the stream's end.
func (s *Stream) Next(t T) a2a.Event {
	t.Helper()
	defer time.AfterFunc(Patience, s.cancel).Stop()
	s.mu.Lock()
	event, err, ok := s.next()
	s.mu.Unlock()
	if !ok {
		return nil
	}
	if err != nil {
		t.Fatalf("after %d events: %v", len(s.Events), err)
	}
	if _, snapshot := event.(*a2a.Task); s.Task == nil && !snapshot {
		t.Fatalf("the stream does not begin with its task: %s", encode(t, event))
	}
	s.Events = append(s.Events, event)
	s.apply(t, event)
	return event
}

// apply works in place: the SDK's own copies all parts for each one appended.
func (s *Stream) apply(t T, event a2a.Event) {
	t.Helper()
	switch e := event.(type) {
	case *a2a.Task:
		s.Task = Convert[*a2a.Task](t, e)
	case *a2a.TaskStatusUpdateEvent:
		s.Task.Status = e.Status
		for key, value := range e.Metadata {
			s.Task.SetMeta(key, value)
		}
	case *a2a.TaskArtifactUpdateEvent:
		update := *e.Artifact
		update.Parts = slices.Clone(update.Parts)
		i := slices.IndexFunc(s.Task.Artifacts, func(a *a2a.Artifact) bool { return a.ID == update.ID })
		switch {
		case i < 0 && e.Append:
			t.Fatalf("an append to an artifact that never began: %s", encode(t, e))
		case i < 0:
			s.Task.Artifacts = append(s.Task.Artifacts, &update)
		case e.Append:
			s.Task.Artifacts[i].Parts = append(s.Task.Artifacts[i].Parts, update.Parts...)
		default:
			s.Task.Artifacts[i] = &update
		}
	}
}

// Until reads until the task satisfies the condition, and fails if the stream ends first.
func (s *Stream) Until(t T, holds func(*a2a.Task) bool) *a2a.Task {
	t.Helper()
	for s.Task == nil || !holds(s.Task) {
		if s.Next(t) == nil {
			t.Fatalf("the stream ended too soon, with %.2000s", encode(t, s.Task))
		}
	}
	return s.Task
}

// UntilText reads until the answer contains text.
func (s *Stream) UntilText(t T, text string) *a2a.Task {
	t.Helper()
	return s.Until(t, func(task *a2a.Task) bool { return strings.Contains(Answer(task), text) })
}

// UntilState reads until the task is in that state.
func (s *Stream) UntilState(t T, state a2a.TaskState) *a2a.Task {
	t.Helper()
	return s.Until(t, func(task *a2a.Task) bool { return task.Status.State == state })
}

// Finish reads to the stream's end.
func (s *Stream) Finish(t T) *a2a.Task {
	t.Helper()
	for s.Next(t) != nil {
		continue
	}
	return s.Task
}
