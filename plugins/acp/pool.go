package acp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

// A pool caps the live agents. A conversation without a slot takes a free one, else that of the
// longest idle conversation that can be resumed, else waits in line.
//
// No turn that holds a slot waits for another: the executor takes no tools, so it never delegates.
type pool struct {
	size     int
	patience time.Duration

	mu      sync.Mutex
	slots   map[string]*slot // by conversation
	line    []string
	changed chan struct{} // closed and replaced at each change
}

// A slot is the right to one process. While it is busy, its holder alone touches agent.
type slot struct {
	conversation string
	agent        *agent
	busy         bool
	used         time.Time
}

func newPool(size int, patience time.Duration) *pool {
	return &pool{size: size, patience: patience, slots: map[string]*slot{}, changed: make(chan struct{})}
}

// take returns the conversation's slot, to be given back with put.
func (p *pool) take(ctx context.Context, conversation string) (*slot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.patience,
		executor.Errorf(executor.NotStarted, "all %d of the agent's processes stayed in use for %v", p.size, p.patience).
			WithRemedy("try again, release a conversation, or raise settings.max_agents"))
	defer cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line = append(p.line, conversation)
	defer func() {
		p.line = slices.DeleteFunc(p.line, func(id string) bool { return id == conversation })
		p.wake()
	}()
	for {
		own := p.slots[conversation]
		next := own == nil && p.line[0] == conversation
		switch victim := p.victim(); {
		case own != nil && !own.busy:
			own.busy = true
			return own, nil
		case next && len(p.slots) < p.size:
			p.slots[conversation] = &slot{conversation: conversation}
		case next && victim != nil:
			p.vacate(victim)
		default:
			if err := p.wait(ctx); err != nil {
				return nil, err
			}
		}
	}
}

func (p *pool) put(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.busy, s.used = false, time.Now()
	if s.agent == nil {
		delete(p.slots, s.conversation)
	}
	p.wake()
}

// release ends the conversation's agent, if it has one.
func (p *pool) release(ctx context.Context, conversation string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := p.slots[conversation]; s != nil; s = p.slots[conversation] {
		if !s.busy {
			p.vacate(s)
		} else if err := p.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// close ends every agent. No turn is running.
func (p *pool) close() {
	var stopping sync.WaitGroup
	p.mu.Lock()
	for conversation := range p.slots {
		stopping.Go(func() { _ = p.release(context.Background(), conversation) })
	}
	p.mu.Unlock()
	stopping.Wait()
}

// The methods below are called with mu held. The last two let go of it for a while.

func (p *pool) victim() (oldest *slot) {
	for _, s := range p.slots {
		switch {
		case s.busy || s.agent == nil:
		case !s.agent.alive():
			return s
		case s.agent.greeting.resumes() && (oldest == nil || s.used.Before(oldest.used)):
			oldest = s
		}
	}
	return oldest
}

func (p *pool) wake() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// vacate keeps the slot until its agent is gone, so that no two processes hold one session.
func (p *pool) vacate(s *slot) {
	s.busy = true
	p.mu.Unlock()
	s.agent.dispose()
	p.mu.Lock()
	delete(p.slots, s.conversation)
	p.wake()
}

func (p *pool) wait(ctx context.Context) error {
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
