package rig

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
)

// Client is a2a-go's stock client, with shorthands that fail the test on an error.
// To look at an error, call the stock method with a [Message].
type Client struct{ *a2aclient.Client }

// Client discovers the agent from its card, given only the URL and the token. It speaks JSON-RPC,
// unless options name other transports; for HTTP ones, pass them [API.HTTP].
func (a API) Client(t T, options ...a2aclient.FactoryOption) Client {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	card, err := agentcard.NewResolver(a.HTTP()).Resolve(ctx, a.URL)
	Check(t, err)
	if len(options) == 0 {
		options = append(options, a2aclient.WithJSONRPCTransport(a.HTTP()))
	}
	c, err := a2aclient.NewFromCard(ctx, card, append(options, a2aclient.WithDefaultsDisabled())...)
	Check(t, err)
	t.Cleanup(func() {
		_ = c.Destroy() // the test may have done so
		transport.CloseIdleConnections()
	})
	return Client{c}
}

// An Option adjusts a message.
type Option func(*a2a.SendMessageRequest)

// Message returns a request with a new message, whose text, unless empty, is its first part.
func Message(text string, options ...Option) *a2a.SendMessageRequest {
	r := &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser)}
	if text != "" {
		r.Message.Parts = a2a.ContentParts{a2a.NewTextPart(text)}
	}
	for _, option := range options {
		option(r)
	}
	return r
}

// After continues the task's conversation with a new turn.
func After(task *a2a.Task) Option {
	return func(r *a2a.SendMessageRequest) { r.Message.ContextID = task.ContextID }
}

// On names the task itself, to steer or answer it.
func On(task *a2a.Task) Option {
	return func(r *a2a.SendMessageRequest) { r.Message.ContextID, r.Message.TaskID = task.ContextID, task.ID }
}

// Pick sets metadata.pillion.
func Pick(choices Map) Option {
	return func(r *a2a.SendMessageRequest) { r.Message.SetMeta("pillion", choices) }
}

// With adds parts.
func With(parts ...*a2a.Part) Option {
	return func(r *a2a.SendMessageRequest) { r.Message.Parts = append(r.Message.Parts, parts...) }
}

// Immediately makes Send return without waiting for the turn.
func Immediately(r *a2a.SendMessageRequest) {
	r.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
}

// Send sends a message and returns its task, in whatever state that ended or paused.
func (c Client) Send(t T, text string, options ...Option) *a2a.Task {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	result, err := c.SendMessage(ctx, Message(text, options...))
	Check(t, err)
	task, ok := result.(*a2a.Task)
	if !ok {
		t.Fatalf("the answer to %q is no task: %s", text, encode(t, result))
	}
	return task
}

// Ask is Send for a turn that must complete.
func (c Client) Ask(t T, text string, options ...Option) *a2a.Task {
	t.Helper()
	task := c.Send(t, text, options...)
	WantState(t, task, a2a.TaskStateCompleted)
	return task
}

// Task returns a task as it is stored.
func (c Client) Task(t T, id a2a.TaskID) *a2a.Task {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	task, err := c.GetTask(ctx, &a2a.GetTaskRequest{ID: id})
	Check(t, err)
	return task
}

// Cancel cancels a task and returns the response.
func (c Client) Cancel(t T, id a2a.TaskID) *a2a.Task {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	task, err := c.CancelTask(ctx, &a2a.CancelTaskRequest{ID: id})
	Check(t, err)
	return task
}

func patiently() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}
