package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/daemon"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// A follower shows one task until it ends, and puts its requests to the person at the terminal.
type follower struct {
	*app
	// owns says that the task is this command's own: to cancel, and to decline for when nobody can be asked.
	owns bool
	// local says that the host is known to be Pillion.
	local bool
	// forgets says that the conversation ends with this command.
	forgets bool

	keyboard *display.Keyboard // nil in a pipe
	view     display.Turn
	// interrupted ends at the first Ctrl-C, and abandoned at the second.
	interrupted, abandoned context.Context
	interrupt, close       func()
}

func (a *app) newFollower(ctx context.Context) *follower {
	f := &follower{app: a, keyboard: display.NewKeyboard(a.err), view: display.Turn{Answer: a.out, Activity: a.err}}
	if a.json {
		f.view.Answer = display.Output{Writer: io.Discard}
	}
	f.abandoned, f.close = context.WithCancel(ctx)
	f.interrupted, f.interrupt = context.WithCancel(f.abandoned)

	signals := daemon.StopSignals()
	go func() {
		defer signal.Stop(signals)
		for _, react := range []func(){f.interrupt, f.close} {
			select {
			case <-signals:
				react()
			case <-f.abandoned.Done():
			}
		}
	}()
	return f
}

// news is a task as it stands, or why it cannot be followed.
type news struct {
	task api.Task
	err  error
}

func pump(ctx context.Context, open func(context.Context) (*client.Stream, error), to chan<- news) {
	send := func(n news) bool {
		select {
		case to <- n:
			return n.err == nil && !n.task.State.Final()
		case <-ctx.Done():
			return false
		}
	}
	stream, err := open(ctx)
	if err != nil {
		send(news{err: err})
		return
	}
	defer stream.Close()
	for {
		task := stream.Task
		if task.Items = slices.Clone(task.Items); !send(news{task, err}) {
			return
		}
		err = stream.Next()
	}
}

// follow returns the exit that the task's end calls for.
func (f *follower) follow(c *client.Client, open func(context.Context) (*client.Stream, error)) (err error) {
	began := time.Now()
	updates := make(chan news)
	go pump(f.abandoned, open, updates)

	var task api.Task
	defer func() {
		if task.ID != "" && refused(err) { // it is too late to say that nothing ran
			err = exit{exitFailed, err}
		}
	}()
	var asking *interview
	defer func() { asking.end() }()
	var gaveUp error // why this command cancelled the task, if it was not told to
	interrupted, cancelFailed := f.interrupted.Done(), make(chan error, 1)
	slow := make(chan struct{})
	defer context.AfterFunc(f.interrupted, func() { time.AfterFunc(2*time.Second, func() { close(slow) }) })()
	for hint := slow; !task.State.Final(); {
		// The task cannot be cancelled before it is known.
		cancel := interrupted
		if task.ID == "" && f.owns {
			cancel = nil
		}
		select {
		case n := <-updates:
			if task = n.task; n.err != nil && f.abandoned.Err() == nil {
				f.view.EndLine()
				return n.err
			}
		case err := <-asking.failed():
			gaveUp = err
			f.interrupt()
		case <-cancel:
			interrupted = nil
			asking.end()
			if f.view.EndLine(); !f.owns {
				return cmp.Or[error](gaveUp, exit{code: exitCanceled})
			}
			go func(id string) {
				if _, err := c.Cancel(f.abandoned, id); err != nil && api.CodeOf(err) != api.TaskEnded {
					cancelFailed <- err
				}
			}(task.ID)
		case <-hint:
			hint = nil
			f.err.Say(display.Dim, "Waiting for the turn to stop. Press Ctrl-C again to leave now.")
		case err := <-cancelFailed:
			return errors.Join(gaveUp, fmt.Errorf("task %s could not be cancelled, and may still be running: %w", task.ID, err))
		case <-f.abandoned.Done():
			f.view.EndLine()
			return exit{exitCanceled, errors.New("left without waiting for the turn to stop")}
		}

		if asking != nil {
			if task.Request != nil && task.Request.ID == asking.request {
				continue // nothing may be written over the question
			}
			asking.end()
			asking = nil
		}
		if err := f.view.Show(task); err != nil && gaveUp == nil {
			gaveUp = fmt.Errorf("cannot write the answer: %w", err)
			f.interrupt()
		}
		if task.Request != nil && f.interrupted.Err() == nil {
			f.view.EndLine()
			asking = f.interview(c, task)
		}
	}
	return cmp.Or(gaveUp, f.conclude(c, task, time.Since(began)))
}

// taskJSON is a task as --json prints it.
type taskJSON struct {
	api.Task
	Answer string `json:"answer"`
}

// conclude says how a task ended.
func (f *follower) conclude(c *client.Client, task api.Task, took time.Duration) error {
	if f.json {
		if f.local {
			if stored, err := c.Task(f.abandoned, task.ID); err == nil { // it has the history too
				task = stored
			}
		}
		if err := display.JSON(f.out, taskJSON{task, task.Answer()}); err != nil {
			return err
		}
	}
	var facts []string
	if f.owns {
		facts = append(facts, took.Round(100*time.Millisecond).String())
	}
	if usage := task.Turn.Usage; usage != nil && usage.TotalTokens > 0 {
		facts = append(facts, fmt.Sprint(usage.TotalTokens, " tokens"))
	}
	if task.ContextID != "" && !f.forgets {
		facts = append(facts, "--context "+task.ContextID)
	}

	declined := func(item api.Item) bool { return item.Kind == executor.KindDeclined }
	switch {
	case task.State == api.Failed:
		return exit{exitFailed, failure(task)}
	case task.State == api.Canceled:
		f.summary(display.Yellow, "Cancelled", facts)
		return exit{code: exitCanceled}
	case slices.ContainsFunc(task.Items, declined):
		f.summary(display.Yellow, "Done, but a request was declined", facts)
		return exit{code: exitDeclined}
	}
	f.summary(display.Dim, "Done", facts)
	return nil
}

func (f *follower) summary(style display.Style, outcome string, facts []string) {
	if f.out.Terminal && f.err.Terminal {
		fmt.Fprintln(f.err)
	}
	f.err.Say(style, "%s", strings.Join(append([]string{outcome}, facts...), " · "))
}

func failure(task api.Task) error {
	cause := cmp.Or(task.Turn.Error, &executor.Error{Code: executor.Internal, Message: "no reason was given"})
	return fmt.Errorf("the turn failed (%s): %w", cause.Code, cause)
}
