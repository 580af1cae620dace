package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// An interview answers one request. It runs beside the stream, since the request may lapse or be
// answered elsewhere. A nil one does nothing.
type interview struct {
	request string
	stop    func()
	failure chan error
}

func (i *interview) failed() <-chan error {
	if i == nil {
		return nil
	}
	return i.failure
}

// end returns once the interview has left the terminal.
func (i *interview) end() {
	if i != nil {
		i.stop()
	}
}

func (f *follower) interview(c *client.Client, task api.Task) *interview {
	ctx, cancel := context.WithCancel(f.abandoned)
	done := make(chan struct{})
	i := &interview{task.Request.ID, func() { cancel(); <-done }, make(chan error, 1)}
	go func() {
		defer close(done)
		if err := f.answer(ctx, c, task); err != nil && ctx.Err() == nil {
			i.failure <- err
		}
	}()
	return i
}

func (f *follower) answer(ctx context.Context, c *client.Client, task api.Task) error {
	r := *task.Request
	if f.keyboard != nil || !f.owns || r.Kind == client.PlainRequest {
		shown := r
		shown.Questions = nil // they are asked one by one
		f.err.Say(display.Yellow, "%s", display.Exact(strings.TrimSpace(api.Describe(shown))))
	}
	if f.keyboard == nil && !f.owns {
		return nil
	}
	for {
		m, err := f.reply(ctx, task.ID, r)
		if err != nil {
			return err
		}
		m.ContextID = task.ContextID
		switch _, err := c.Post(ctx, m); {
		case api.CodeOf(err) == api.Invalid && f.keyboard != nil:
			f.err.Say(display.Red, "%v", err)
		case api.CodeOf(err) == api.Conflict, api.CodeOf(err) == api.TaskEnded:
			return nil // it is no longer open, as the stream will tell
		default:
			return err
		}
	}
}

// reply returns the message that answers a request. With nobody to ask, or at Ctrl-D, it declines.
func (f *follower) reply(ctx context.Context, taskID string, r executor.Request) (api.Message, error) {
	reply := executor.Reply{ID: r.ID, Decision: executor.Decline}
	err := io.EOF
	switch {
	case f.keyboard == nil:
	case r.Kind == client.PlainRequest, api.NeedsContent(r):
		var text string
		for err = nil; err == nil && text == ""; {
			text, err = f.keyboard.Ask(ctx, "Your answer:", false)
		}
		if err == nil {
			return api.Message{TaskID: taskID, Parts: []api.Part{{Text: text}}}, nil
		}
	case len(r.Questions) > 0:
		var answers map[string][]string
		if answers, err = f.questions(ctx, r.Questions); err == nil {
			reply = executor.Reply{ID: r.ID, Answers: answers}
		}
	default:
		reply.Decision, err = f.approval(ctx)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return api.Message{}, err
	case r.Kind == client.PlainRequest:
		return api.Message{}, errors.New("the agent needs an answer, so its task was cancelled; run it at a terminal to give one")
	}
	return api.ReplyTo(taskID, reply), nil
}

func (f *follower) approval(ctx context.Context) (executor.Decision, error) {
	for {
		text, err := f.keyboard.Ask(ctx, "Allow it? [y/N]", false)
		switch text = strings.ToLower(text); {
		case err != nil, text == "", text == "n", text == "no":
			return executor.Decline, err
		case text == "y", text == "yes":
			return executor.Accept, nil
		}
	}
}

func (f *follower) questions(ctx context.Context, questions []executor.Question) (map[string][]string, error) {
	answers := map[string][]string{}
	for _, q := range questions {
		text, err := f.ask(ctx, f.keyboard, q)
		if err != nil {
			return nil, err
		}
		answers[q.ID] = []string{text}
	}
	return answers, nil
}

// ask puts a question until it has an answer: a choice's number, or any other words.
func (a *app) ask(ctx context.Context, keyboard *display.Keyboard, q executor.Question) (text string, err error) {
	a.err.Say(display.Plain, "%s", q.Text)
	for i, choice := range q.Choices {
		a.err.Say(display.Plain, "  %d. %s", i+1, strings.TrimSuffix(choice.Label+": "+choice.Description, ": "))
	}
	prompt := "Your answer:"
	if len(q.Choices) > 0 {
		prompt = fmt.Sprintf("Your answer (1-%d):", len(q.Choices))
	}
	for text == "" && err == nil {
		text, err = keyboard.Ask(ctx, prompt, q.Secret)
	}
	if n, notNumber := strconv.Atoi(text); notNumber == nil && n >= 1 && n <= len(q.Choices) {
		text = q.Choices[n-1].Label
	}
	return text, err
}
