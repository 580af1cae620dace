package a2aface

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/core"
)

const defaultPageSize = 50

// SendMessage implements a2asrv.RequestHandler.
func (f *Face) SendMessage(ctx context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (a2a.SendMessageResult, error) {
		stream, v, err := f.send(c, req)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		task := stream.Task
		if req.Config == nil || !req.Config.ReturnImmediately {
			if task, err = stream.Wait(c.ctx); err != nil {
				return nil, err
			}
		}
		return v.task(task), nil
	})
}

// SendStreamingMessage implements a2asrv.RequestHandler. The stream ends where the client must speak.
func (f *Face) SendStreamingMessage(ctx context.Context, req *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return f.stream(ctx, req.Tenant, api.InputRequired, func(c *call) (*core.Stream, view, error) { return f.send(c, req) })
}

// SubscribeToTask implements a2asrv.RequestHandler. The stream lasts as long as the task.
func (f *Face) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return f.stream(ctx, req.Tenant, "", func(c *call) (*core.Stream, view, error) {
		stream, err := f.core.Subscribe(c.ctx, c.who, string(req.ID))
		if err != nil {
			return nil, view{}, err
		}
		if state := stream.Task.State; state.Final() && c.version == a2a.Version { // as 1.0 requires
			stream.Close()
			return nil, view{}, api.Errorf(api.TaskEnded, "the task has ended as %s; GetTask returns all of it", state)
		}
		return stream, c.view(), nil
	})
}

func (f *Face) send(c *call, req *a2a.SendMessageRequest) (*core.Stream, view, error) {
	config := cmp.Or(req.Config, &a2a.SendMessageConfig{})
	v, err := c.view().withHistory(config.HistoryLength)
	if err != nil {
		return nil, v, err
	}
	m, err := readMessage(c, req, f.core.Config().Limits.Nesting)
	if err != nil {
		return nil, v, err
	}
	if m.TextOnly, err = readOutputModes(config.AcceptedOutputModes); err != nil {
		return nil, v, err
	}
	v.textOnly = m.TextOnly
	if config.PushConfig != nil {
		if err := f.pusher.check(config.PushConfig); err != nil {
			return nil, v, err
		}
	}
	stream, err := f.core.Send(c.ctx, c.who, m)
	if err != nil {
		return nil, v, err
	}
	if config.PushConfig != nil {
		if _, err := f.pusher.put(c, stream.Task.ID, *config.PushConfig); err != nil {
			stream.Close()
			return nil, v, fmt.Errorf("task %s has the message, but not its push configuration: %w", stream.Task.ID, err)
		}
	}
	return stream, v, nil
}

// stream yields a task's snapshot and then its events, until it ends or comes to the state stop.
func (f *Face) stream(ctx context.Context, tenant string, stop api.State, open func(*call) (*core.Stream, view, error)) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		_, err := answer(ctx, f, tenant, func(c *call) (none struct{}, err error) {
			release, err := f.core.Hold()
			if err != nil {
				return none, err
			}
			defer release()
			stream, v, err := open(c)
			if err != nil {
				return none, err
			}
			defer stream.Close()
			return none, relay(c.ctx, stream, v, stop, yield)
		})
		// REST sends the error itself, once its transport has returned.
		if err != nil && ctx.Value(callKey{}).(*call).binding != a2a.TransportProtocolHTTPJSON {
			yield(nil, err)
		}
	}
}

func relay(ctx context.Context, stream *core.Stream, v view, stop api.State, yield func(a2a.Event, error) bool) error {
	if !yield(v.task(stream.Task), nil) {
		return nil
	}
	blank := v.sheet(stream.Task)
	for state := stream.Task.State; state != stop; {
		event, err := stream.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err := cmp.Or(err, ctx.Err()); err != nil { // a revoked credential gets no backlog either
			return err
		}
		if update := blank.event(event); update != nil && !yield(update, nil) {
			return nil
		}
		if event.Status != nil {
			state = event.Status.State
		}
	}
	return nil
}

// GetTask implements a2asrv.RequestHandler.
func (f *Face) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.Task, error) {
		v, err := c.view().withHistory(req.HistoryLength)
		if err != nil {
			return nil, err
		}
		task, err := f.core.Task(c.ctx, c.who, string(req.ID))
		if err != nil {
			return nil, err
		}
		return v.task(task), nil
	})
}

// CancelTask implements a2asrv.RequestHandler.
func (f *Face) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.Task, error) {
		task, err := f.core.Cancel(c.ctx, c.who, string(req.ID))
		if api.CodeOf(err) == api.TaskEnded {
			return nil, a2a.NewError(a2a.ErrTaskNotCancelable, err.Error())
		} else if err != nil {
			return nil, err
		}
		return c.view().task(task), nil
	})
}

// ListTasks implements a2asrv.RequestHandler. A page of large tasks is short.
func (f *Face) ListTasks(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.ListTasksResponse, error) {
		v, err := c.view().withHistory(req.HistoryLength)
		if err != nil {
			return nil, err
		}
		if req.PageSize < 0 || req.PageSize > api.MaxPage {
			return nil, api.Errorf(api.Invalid, "pageSize must be from 1 to %d, not %d", api.MaxPage, req.PageSize)
		}
		list := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: cmp.Or(req.PageSize, defaultPageSize)}
		query := api.TaskQuery{
			ContextID: req.ContextID,
			Executor:  c.executor,
			Cursor:    req.PageToken,
			Limit:     list.PageSize,
			Items:     req.IncludeArtifacts,
			History:   v.history > 0,
		}
		if req.StatusTimestampAfter != nil {
			query.UpdatedSince = *req.StatusTimestampAfter
		}
		if query.State = stateFrom(req.Status); query.State == "" && req.Status != a2a.TaskStateUnspecified {
			return list, nil // no task here is ever in that state
		}
		for {
			page, err := f.core.Tasks(c.ctx, c.who, query)
			if err != nil {
				return nil, err
			}
			list.Tasks, list.TotalSize, list.NextPageToken = v.tasks(page.Tasks), page.Total, page.Next
			if len(list.Tasks) == len(page.Tasks) {
				return list, nil
			}
			query.Limit = len(list.Tasks) // for the cursor of the shorter page
		}
	})
}
