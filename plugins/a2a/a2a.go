// Package a2a makes a remote A2A agent an executor. Where the remote is another Pillion, its models,
// sandboxes, items and requests come through as they are.
package a2a

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// Info describes the plugin.
func Info() executor.Info {
	return executor.Info{Name: "a2a", DisplayName: "Remote agent", Settings: []byte(schema)}
}

// New returns an executor that has yet to be started.
func New() executor.Executor { return new(proxy) }

// proxy is the executor.
type proxy struct {
	link    *link
	changed func(topic string)
	remote  atomic.Pointer[remote] // as it was last found
	handles sync.Map               // *executor.Turn to *handle
}

// Start implements executor.Starter. The remote need not be up.
func (p *proxy) Start(_ context.Context, c executor.Config) error {
	s, err := parseSettings(c)
	if err != nil {
		return err
	}
	p.link, p.changed = newLink(s), c.Changed
	return nil
}

// Check implements executor.Checker. A remote that is down keeps its last models.
func (p *proxy) Check(ctx context.Context) (executor.Status, error) {
	r, err := p.discover(ctx)
	if err == nil {
		return r.status, nil
	}
	status := plainStatus()
	if last := p.remote.Load(); last != nil {
		status = last.status
	}
	e := executor.AsError(err)
	status.Readiness, status.Reason, status.Remedy = catalog.Unavailable, e.Message, e.Remedy
	if e.Code == executor.AuthRequired {
		status.Readiness = catalog.AuthRequired
	}
	return status, nil
}

func (p *proxy) discover(ctx context.Context) (*remote, error) {
	r, err := discover(ctx, p.link)
	if err == nil {
		p.remote.Store(r)
	}
	return r, err
}

// Run implements executor.Executor.
func (p *proxy) Run(ctx context.Context, t *executor.Turn) (err error) {
	h := p.handle(ctx, t)
	defer close(h.ended)
	r := p.remote.Load()
	if r == nil {
		if r, err = p.discover(ctx); err != nil {
			return err
		}
	}
	if err = run(ctx, r, t, h); err != nil && ctx.Err() == nil {
		p.changed(executor.TopicStatus) // The remote may be down, or offer other models by now.
	}
	return err
}

// Close implements io.Closer.
func (p *proxy) Close() error {
	p.link.transport.CloseIdleConnections()
	return nil
}
