package acp

import (
	"context"
	"errors"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

func (p *plugin) Run(ctx context.Context, t *executor.Turn) error {
	session := t.Conversation.Thread
	s, err := p.pool.take(ctx, t.Conversation.ID)
	if err != nil {
		return err
	}
	defer p.pool.put(s)

	if err = p.prepare(ctx, s, session, t); err != nil {
		err = p.classify(err, executor.NotStarted)
	} else if ctx.Err() == nil {
		err = p.converse(ctx, s.agent, t)
		s.agent.cell.keepLogin(p.config.Log) // now, since a plugin that is killed saves nothing
	}
	if s.agent != nil && !s.agent.alive() {
		s.clear()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// prepare leaves the slot with an agent that holds the session, on the turn's terms, with its selection.
func (p *plugin) prepare(ctx context.Context, s *slot, session string, t *executor.Turn) error {
	want := p.termsOf(t)
	if a := s.agent; a != nil && a.session.id == session && a.alive() {
		resumes := a.greeting.resumes()
		switch {
		case a.cell.terms != want && !resumes:
			return executor.Errorf(executor.Unsupported, "the agent cannot resume a conversation, so this one keeps its sandbox (%s) and environment", a.cell.mode).
				WithRemedy("send it with those, or start a new conversation")
		case a.cell.terms == want && (!a.spent || !resumes || p.config.KeepCommands):
			err := p.configure(ctx, a, t)
			if !errors.Is(err, jsonrpc.ErrClosed) && !errors.Is(err, jsonrpc.ErrTimeout) {
				return err
			}
			a.kill() // It died or froze while idle. Nothing has run, so another can take the turn.
		}
	}
	s.clear()

	var err error
	if s.agent, err = p.start(ctx, want); err != nil {
		return err
	}
	if err = s.agent.open(ctx, session); err == nil {
		err = p.configure(ctx, s.agent, t)
	}
	if err != nil {
		s.agent.kill()
	}
	return err
}

func (s *slot) clear() {
	s.agent.dispose()
	s.agent = nil
}
