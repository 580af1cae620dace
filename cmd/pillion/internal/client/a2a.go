package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
)

// Send sends a message, and returns once its task is known. The stream lasts as long as ctx.
func (c *Client) Send(ctx context.Context, m api.Message) (*Stream, error) {
	return c.stream(ctx, c.a2a.SendStreamingMessage(ctx, request(m)))
}

// Post sends a message, such as a reply or a steer, and returns its task as it stands then.
func (c *Client) Post(ctx context.Context, m api.Message) (api.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r := request(m)
	r.Config.ReturnImmediately = true
	result, err := c.a2a.SendMessage(ctx, r)
	return c.snapshot(ctx, result, err)
}

// Subscribe joins a task, ended or not. The stream lasts as long as ctx.
func (c *Client) Subscribe(ctx context.Context, taskID string) (*Stream, error) {
	return c.stream(ctx, c.rejoin(ctx, taskID))
}

// Cancel cancels a task. A Pillion host answers once the task has ended.
func (c *Client) Cancel(ctx context.Context, taskID string) (api.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	task, err := c.a2a.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(taskID)})
	return c.snapshot(ctx, task, err)
}

func (c *Client) snapshot(ctx context.Context, event a2a.Event, err error) (api.Task, error) {
	if err != nil {
		return api.Task{}, refusal(err)
	}
	s := &Stream{client: c, ctx: ctx}
	err = s.apply(event)
	return s.Task, err
}

func request(m api.Message) *a2a.SendMessageRequest {
	message := &a2a.Message{ID: cmp.Or(m.ID, a2a.NewMessageID()), Role: a2a.MessageRoleUser, ContextID: m.ContextID, TaskID: a2a.TaskID(m.TaskID)}
	for _, p := range m.Parts {
		part := &a2a.Part{Content: a2a.Text(p.Text), Filename: p.Name, MediaType: p.MediaType}
		switch {
		case p.Data != nil:
			part.Content = a2a.Data{Value: convert[any](p.Data)}
		case p.Bytes != nil:
			part.Content = a2a.Raw(p.Bytes)
		case p.URL != "":
			part.Content = a2a.URL(p.URL)
		}
		message.Parts = append(message.Parts, part)
	}
	if choices := convert[map[string]any](m.Choices); len(choices) > 0 {
		message.SetMeta("pillion", choices)
	}
	return &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{HistoryLength: new(0)}}
}

// convert returns as much of a value as its JSON gives a T. Other agents send other shapes.
func convert[T any](value any) (result T) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &result)
	return result
}

// refusal turns an agent's refusal into an *api.Error, and strips the wrapping from other errors.
func refusal(err error) error {
	if refused, ok := errors.AsType[*a2a.Error](err); ok {
		code := convert[struct{ Code api.Code }](refused.ErrorInfo().Value["metadata"]).Code
		if code == "" && errors.Is(err, a2a.ErrInvalidParams) {
			code = api.Invalid
		}
		return &api.Error{Code: cmp.Or(code, api.Internal), Message: refused.Error()}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
