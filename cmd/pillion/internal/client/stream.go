package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
)

type events = iter.Seq2[a2a.Event, error]

// A Stream follows one task to its end, across its pauses for input and broken connections.
type Stream struct {
	// Task is what is known so far. Next changes its Items in place.
	Task api.Task

	client *Client
	ctx    context.Context
	next   func() (a2a.Event, error, bool)
	stop   func()
	joined time.Time // when the stream was last rejoined
	texts  map[a2a.ArtifactID]*artifact
}

func (c *Client) stream(ctx context.Context, from events) (*Stream, error) {
	s := &Stream{client: c, ctx: ctx}
	s.next, s.stop = iter.Pull2(from)
	event, err, _ := s.next()
	if err == nil {
		err = s.apply(event)
	}
	if err != nil {
		s.Close()
		return nil, refusal(err)
	}
	return s, nil
}

// Close disconnects. It never cancels the task.
func (s *Stream) Close() { s.stop() }

// Next waits for news of the task. It returns io.EOF once the task has ended.
func (s *Stream) Next() error {
	if s.Task.State.Final() {
		return io.EOF
	}
	event, err, ok := s.next()
	if !ok || err != nil {
		// This paces an agent that can only be polled.
		select {
		case <-time.After(time.Until(s.joined.Add(500 * time.Millisecond))):
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
		s.stop()
		s.next, s.stop = iter.Pull2(s.client.rejoin(s.ctx, s.Task.ID))
		s.joined = time.Now()
		if event, err, _ = s.next(); err != nil {
			return cmp.Or(s.ctx.Err(), fmt.Errorf("lost touch with task %s, so its outcome is unknown: %w", s.Task.ID, refusal(err)))
		}
	}
	return s.apply(event)
}

// rejoin yields a task's events or, if it cannot be subscribed to, just the task.
func (c *Client) rejoin(ctx context.Context, taskID string) events {
	return func(yield func(a2a.Event, error) bool) {
		heard := false
		for event, err := range c.a2a.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: a2a.TaskID(taskID)}) {
			if err != nil {
				break
			}
			if heard = true; !yield(event, nil) {
				return
			}
		}
		if !heard {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			yield(c.a2a.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(taskID), HistoryLength: new(0)}))
		}
	}
}
