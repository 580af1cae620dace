package main

import (
	"context"
	"errors"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// alone returns the setup of an agent that speaks the Agent Client Protocol, with no adapter.
func (b *bench) alone(a rig.Agent) setup {
	return func(s *server) func() {
		cmd := rig.Command(b, a.Command[0], a.Command[1:]...)
		cmd.Dir, cmd.Env = rig.Dir(b), append(cmd.Env, a.Environ()...)
		f, start := b.pipe(s, cmd)
		s.agent = acp{f}
		return func() { start(rig.Map{"protocolVersion": 1}) }
	}
}

type acp struct{ conn *stdio }

func (a acp) run(ctx context.Context, t *turn) error {
	if t.conversation == "" {
		m, err := a.conn.call(ctx, "session/new", rig.Map{"cwd": a.conn.cwd, "mcpServers": []any{}})
		if err != nil {
			return err
		}
		t.conversation = m.Result.SessionID
	}
	a.conn.threads.Store(t.conversation, func(m *frame) {
		if update := m.Params.Update; update.SessionUpdate == "agent_message_chunk" {
			t.write(update.Content.Text)
		}
	})
	defer a.conn.threads.Delete(t.conversation)
	m, err := a.conn.call(ctx, "session/prompt", rig.Map{"sessionId": t.conversation, "prompt": []rig.Map{{"type": "text", "text": t.prompt}}})
	t.completed = err == nil && m.Result.StopReason == "end_turn"
	return err
}

func (acp) cancel(context.Context, *turn) error { return errors.ErrUnsupported }
