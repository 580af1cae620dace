package executortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// A subject is the plugin under check, driven as a host would drive it.
type subject struct {
	Options
	open   func(context.Context) (*executor.Client, error)
	status executor.Status

	mu     sync.Mutex // for kill, against a restart
	client *executor.Client
}

// within runs one check. When time is up it kills the plugin, which ends whatever waits for it.
func (s *subject) within(ctx context.Context, check func(context.Context) error) error {
	late := fmt.Errorf("it was killed after %v", s.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, late)
	defer cancel()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(killed)
		s.kill(context.Cause(ctx))
	})
	err := check(ctx)
	if spare() {
		return err
	}
	<-killed
	return fmt.Errorf("out of time: %s", cmp.Or(err, context.Cause(ctx)).Error())
}

func (s *subject) kill(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		s.client.Kill(reason)
	}
}

func (s *subject) handshake(ctx context.Context) error {
	client, err := s.open(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client = client
	if client.Info().Name == "" {
		return errors.New("the plugin has no name")
	}
	return nil
}

func (s *subject) start(ctx context.Context) (err error) {
	if err := s.client.Start(ctx, s.Config); err != nil {
		return err
	}
	for {
		if s.status, err = s.client.Check(ctx); err != nil {
			return err
		}
		switch s.status.Readiness {
		case "", catalog.Ready:
			return nil
		case catalog.Starting:
			time.Sleep(100 * time.Millisecond)
		default:
			return &executor.Error{Message: fmt.Sprintf("it is %s: %s", s.status.Readiness, s.status.Reason), Remedy: s.status.Remedy}
		}
	}
}

func (s *subject) restart(ctx context.Context) error {
	_ = s.client.Close()
	if err := s.handshake(ctx); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *subject) conversation() *executor.Conversation {
	c := &executor.Conversation{ID: newID()}
	if !s.status.Capabilities.Remote {
		c.Cwd = s.Config.Workspace
	}
	return c
}

// offer is the executor as a catalog would show it.
func (s *subject) offer() catalog.Executor {
	return catalog.Executor{
		ID: s.Config.ID, Models: s.status.Models, PreferredEffort: s.status.PreferredEffort,
		DefaultModel: cmp.Or(s.Config.Model, s.status.DefaultModel),
	}
}

// A turn is one that a check runs.
type turn struct {
	Recorder
	*executor.Turn
	subject      *subject
	conversation *executor.Conversation

	cancel context.CancelFunc
	live   context.Context // ends with the turn
	err    error
}

func (s *subject) turn(c *executor.Conversation, prompt string) *turn {
	t := &turn{subject: s, conversation: c}
	t.Turn = t.Recorder.Turn(*c, prompt)
	offer := s.offer()
	picked, _ := offer.Resolve(catalog.Request{}, catalog.Selection{}) // The check "status" reports a failure.
	t.Model, t.Effort, t.Options = offer.DefaultModel, picked.Effort, picked.Options
	if modes := s.status.Sandboxes; slices.Contains(modes, s.Config.Sandbox) {
		t.Sandbox = s.Config.Sandbox
	} else if len(modes) > 0 {
		t.Sandbox = modes[0]
	}
	return t
}

// short returns a turn that is answered at once. Its prompt ends in the conversation's id.
func (s *subject) short(c *executor.Conversation) *turn {
	return s.turn(c, cmp.Or(s.Prompts.Answer, "Reply with just this word:")+" "+c.ID)
}

// long begins a turn that goes on, and waits until the agent is at work.
func (s *subject) long(ctx context.Context, c *executor.Conversation) (*turn, error) {
	t := s.turn(c, cmp.Or(s.Prompts.Long, "Repeat this in full:"+strings.Repeat(" and on", 500))).begin(ctx)
	// An agent need not stream, so silence for a while counts as work.
	quiet, cancel := context.WithTimeout(t.live, s.Timeout/4)
	defer cancel()
	_, _ = t.Wait(quiet, func(executor.Item) bool { return true })
	if t.live.Err() != nil {
		return nil, t.endedEarly()
	}
	return t, nil
}

func (t *turn) endedEarly() error {
	if err := t.wait(); err != nil {
		return fmt.Errorf("the long turn failed: %w", err)
	}
	return unexercised("the turn ended too soon; give a long prompt that runs until it is cancelled")
}

// begin returns once the turn can be steered.
func (t *turn) begin(ctx context.Context) *turn {
	ctx, t.cancel = context.WithCancel(ctx)
	live, end := context.WithCancel(context.Background())
	started, steerable := context.WithCancel(live)
	t.live = live
	client := t.subject.client
	go func() {
		defer end()
		t.err = client.RunThen(ctx, t.Turn, steerable)
	}()
	<-started.Done()
	return t
}

func (t *turn) wait() error {
	<-t.live.Done()
	t.cancel()
	t.conversation.Thread = cmp.Or(t.Thread(), t.conversation.Thread)
	return t.err
}

func (t *turn) stop() error {
	t.cancel()
	return t.wait()
}

func (t *turn) run(ctx context.Context) error { return t.begin(ctx).wait() }

// answered runs the turn, which must say something.
func (t *turn) answered(ctx context.Context) error {
	err := t.run(ctx)
	if err == nil && t.Answer() == "" {
		return errors.New("the turn completed without an answer")
	}
	return err
}

func (t *turn) shows(text string) bool {
	return slices.ContainsFunc(t.Items(), func(item executor.Item) bool { return strings.Contains(item.Text, text) })
}

// during says what a check was doing when it failed.
func during(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
