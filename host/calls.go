package host

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/core"
)

// The direct calls act as the host's owner. Their errors are *api.Error, or a context's.

// Run sends a message and returns its task once that has ended, which may be as failed. It calls
// watch, if not nil, with each event. If ctx ends first, Run cancels the task and waits for that.
//
// While the task requires input Run goes on waiting: answer through Options.Answer, or with Send.
func (h *Host) Run(ctx context.Context, m api.Message, watch func(api.Event)) (api.Task, error) {
	stream, err := h.core.Send(ctx, api.Owner(), m)
	if err != nil {
		return api.Task{}, err
	}
	task, err := h.follow(ctx, stream, watch)
	if err != nil && ctx.Err() != nil {
		// It may have ended meanwhile, which is as good.
		task, _ = h.Cancel(context.WithoutCancel(ctx), stream.Task.ID)
	}
	return task, err
}

// Send sends a message and returns its task as it stands: a new one, or the one that the message
// steers or answers.
func (h *Host) Send(ctx context.Context, m api.Message) (api.Task, error) {
	stream, err := h.core.Send(ctx, api.Owner(), m)
	if err != nil {
		return api.Task{}, err
	}
	stream.Close()
	return stream.Task, nil
}

// Follow is Run for a task that exists, except that it never cancels. The first events hold the
// task as it stands.
func (h *Host) Follow(ctx context.Context, taskID string, watch func(api.Event)) (api.Task, error) {
	stream, err := h.core.Subscribe(ctx, api.Owner(), taskID)
	if err != nil {
		return api.Task{}, err
	}
	return h.follow(ctx, stream, watch)
}

func (h *Host) follow(ctx context.Context, stream *core.Stream, watch func(api.Event)) (api.Task, error) {
	defer stream.Close()
	if watch == nil {
		watch = func(api.Event) {}
	}
	for _, item := range stream.Task.Items {
		watch(api.Event{Item: &item})
	}
	watch(api.Event{Status: new(stream.Task.Status)})
	for {
		switch event, err := stream.Next(ctx); {
		case errors.Is(err, io.EOF):
			return stream.Wait(ctx)
		case err != nil:
			return stream.Task, err
		default:
			watch(event)
		}
	}
}

// Cancel stops a task, and returns it once it has ended.
func (h *Host) Cancel(ctx context.Context, taskID string) (api.Task, error) {
	return h.core.Cancel(ctx, api.Owner(), taskID)
}

// Task returns a task.
func (h *Host) Task(ctx context.Context, taskID string) (api.Task, error) {
	return h.core.Task(ctx, api.Owner(), taskID)
}

// Tasks returns one page of tasks.
func (h *Host) Tasks(ctx context.Context, q api.TaskQuery) (api.TaskPage, error) {
	return h.core.Tasks(ctx, api.Owner(), q)
}

// Text returns all of an item's text, of which a Task holds at most api.InlineLimit.
func (h *Host) Text(ctx context.Context, taskID string, item int) (io.Reader, error) {
	text, _, err := h.core.Text(ctx, api.Owner(), taskID, item)
	return text, err
}

// Contexts returns one page of conversations.
func (h *Host) Contexts(ctx context.Context, q api.ContextQuery) (api.ContextPage, error) {
	return h.core.Contexts(ctx, api.Owner(), q)
}

// Operate runs one of the operations that an executor declares.
func (h *Host) Operate(ctx context.Context, executorID, name string, call api.OperationCall) (api.OperationResult, error) {
	return h.core.Operate(ctx, api.Owner(), executorID, name, call)
}

// Catalog returns what can be picked now. Its slices are shared, and must not be changed.
func (h *Host) Catalog() catalog.Catalog { return h.core.Catalog(api.Owner()) }

// Catalogs yields the catalog now and after each change, until ctx ends or the host closes.
func (h *Host) Catalogs(ctx context.Context) iter.Seq[catalog.Catalog] {
	return func(yield func(catalog.Catalog) bool) {
		for change := range h.Changes(ctx) {
			if (change.Type == api.Reset || change.Type == api.CatalogChanged) && !yield(h.Catalog()) {
				return
			}
		}
	}
}

// Changes yields an api.Reset and then what changes, until ctx ends or the host closes.
func (h *Host) Changes(ctx context.Context) iter.Seq[api.Change] {
	return h.core.Changes(ctx, api.Owner(), "")
}

// Status says what the host and its executors are doing.
func (h *Host) Status(ctx context.Context) api.HostStatus { return h.core.Status(ctx, api.Owner()) }
