// Package acp is the executor for agents that speak the Agent Client Protocol, version 1.
//
// Such an agent brings no sandbox to rely on, so each active conversation has a process of its own,
// confined from outside to its turn's mode and folder.
package acp

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
)

//go:embed settings.json
var settingsSchema json.RawMessage

// Info describes the plugin.
func Info() executor.Info {
	return executor.Info{Name: "acp", DisplayName: "ACP agent", Settings: settingsSchema}
}

// New returns an executor that is yet to be started.
func New() executor.Executor { return new(plugin) }

type plugin struct {
	config   executor.Config
	settings settings
	profile  profile
	pool     *pool
	prober   *prober
	errands  chan struct{} // full while one runs
}

func (p *plugin) Start(ctx context.Context, c executor.Config) (err error) {
	if p.settings, err = parseSettings(c); err != nil {
		return err
	}
	if c.Log == nil {
		c.Log = hclog.NewNullLogger()
	}
	c.Grace = cmp.Or(c.Grace, 3*time.Second)
	p.config, p.profile = c, profileFor(p.settings)
	p.pool = newPool(p.settings.MaxAgents, p.settings.queueTimeout)
	p.prober, p.errands = newProber(ctx, p), make(chan struct{}, 1)
	return nil
}

func (p *plugin) Check(ctx context.Context) (executor.Status, error) { return p.prober.check(ctx) }

func (p *plugin) Release(ctx context.Context, c executor.Conversation) error {
	return p.pool.release(ctx, c.ID)
}

func (p *plugin) Close() error {
	p.prober.close()
	p.pool.close()
	return nil
}
