package model

import (
	"context"
	"sync"
)

// Gate holds every response that comes to the step "gate NAME" until it is opened.
type Gate struct {
	reached, opened chan struct{}
	reach, open     sync.Once
}

// Gate returns the gate of that name, which begins closed.
func (s *Server) Gate(name string) *Gate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates[name] == nil {
		s.gates[name] = &Gate{reached: make(chan struct{}), opened: make(chan struct{})}
	}
	return s.gates[name]
}

// Reached is closed once a response has come to the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Open lets held and later responses pass. It may be called again.
func (g *Gate) Open() { g.open.Do(func() { close(g.opened) }) }

func (g *Gate) pass(ctx context.Context) {
	g.reach.Do(func() { close(g.reached) })
	select {
	case <-g.opened:
	case <-ctx.Done():
	}
}
