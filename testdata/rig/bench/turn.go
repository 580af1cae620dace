package main

import (
	"context"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// An agent is a way to reach Codex: over stdio, or through one of Pillion's faces, or the peer.
type agent interface {
	// run sends the turn's prompt and records the reply until the turn ends.
	run(context.Context, *turn) error
	// cancel stops a turn whose started channel is closed.
	cancel(context.Context, *turn) error
}

// A turn is one prompt and what came back.
type turn struct {
	prompt       string
	conversation string        // the context or thread; empty asks for a new one
	id           string        // the task or Codex turn
	started      chan struct{} // closed once conversation and id are set
	completed    bool
	answer       strings.Builder
	arrivals     []arrival
}

// An arrival says that the answer had size bytes at a time.
type arrival struct {
	size int
	at   time.Time
}

func newTurn(conversation, prompt string) *turn {
	return &turn{prompt: prompt, conversation: conversation, started: make(chan struct{})}
}

func (t *turn) start(conversation, id string) {
	if t.id == "" {
		t.conversation, t.id = conversation, id
		close(t.started)
	}
}

func (t *turn) write(text string) {
	t.answer.WriteString(text)
	t.arrivals = append(t.arrivals, arrival{t.answer.Len(), time.Now()})
}

// ask runs a turn that must complete with want in its answer: a wrong answer has no time.
func (b *bench) ask(a agent, conversation, prompt, want string) *turn {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	t := newTurn(conversation, prompt)
	if err := a.run(ctx, t); err != nil || !t.completed || !strings.Contains(t.answer.String(), want) {
		b.Fatalf("%T, %q: error %v, completed %v, answer %.200q, want %.200q", a, prompt, err, t.completed, t.answer.String(), want)
	}
	return t
}
