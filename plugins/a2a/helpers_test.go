package a2a_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/a2a"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func config(settings rig.Map) executor.Config {
	data, _ := json.Marshal(settings)
	return executor.Config{ID: "far", Settings: data}
}

// A chat is one conversation with the executor, across the plugin's wire.
type chat struct {
	*executor.Client
	executor.Conversation
	t *testing.T
}

func connect(t *testing.T, settings rig.Map) *chat {
	return &chat{Client: executortest.Start(t, a2a.Info(), a2a.New(), config(settings)), t: t}
}

func (c *chat) status() executor.Status {
	status, err := c.Check(c.t.Context())
	rig.Check(c.t, err)
	return status
}

type turn struct {
	executortest.Recorder
	sent   *executor.Turn
	chat   *chat
	cancel func()
	ended  chan error
}

func (c *chat) begin(prompt string, adjust ...func(*turn)) *turn {
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	t := &turn{chat: c, cancel: cancel, ended: make(chan error, 1)}
	t.sent = t.Turn(c.Conversation, prompt)
	for _, f := range adjust {
		f(t)
	}
	started := make(chan struct{})
	go func() { t.ended <- c.RunThen(ctx, t.sent, func() { close(started) }) }()
	rig.Receive(c.t, "the turn's start", started)
	return t
}

// ask runs a turn that must complete.
func (c *chat) ask(prompt string, adjust ...func(*turn)) *turn {
	c.t.Helper()
	t := c.begin(prompt, adjust...)
	rig.Check(c.t, t.wait())
	return t
}

func (t *turn) wait() error {
	defer t.cancel()
	err := <-t.ended
	t.chat.Thread = cmp.Or(t.Thread(), t.chat.Thread)
	return err
}

func (t *turn) until(text string) *turn {
	t.chat.t.Helper()
	rig.Wait(t.chat.t, "the text "+text, func() bool { return strings.Contains(t.Answer(), text) || len(t.ended) > 0 })
	return t
}

// remote returns the remote's id of the turn's "task" or "context".
func (t *turn) remote(what string) string {
	names, _ := url.ParseQuery(t.Thread())
	return names.Get(what)
}

func want[V comparable](t *testing.T, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("got %.500v, want %.500v", got, want)
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %.1000q, want it to hold %q", got, part)
	}
}

func wantError(t *testing.T, err error, code executor.Code, text string) {
	t.Helper()
	if !errors.Is(err, &executor.Error{Code: code}) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %#v, want %s with %q", err, code, text)
	}
}
