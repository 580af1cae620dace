// Package host is Pillion as a library: it supervises executor plugins, keeps their conversations,
// and offers them through direct calls and through one HTTP handler (A2A, /v1 and the console).
//
// It is a guest in its program: it has no global state, handles no signal, and prints nothing.
package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/host/internal/core"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/guard"
)

// Config is a host's configuration. Its zero value keeps everything in memory, and offers the
// default executor of Options.Bundled and each of Options.Local.
type Config = config.Config

// Options are what a program gives its host besides a configuration. All are optional.
type Options struct {
	// Bundled are the plugins in this program's binary: plugins.Bundled().
	Bundled []executor.Bundled

	// Local are executors that run in this process. Each is offered under its name, unless the
	// configuration uses it as some executor's plugin.
	Local []Local

	Log     hclog.Logger // nil discards
	Version string       // of the program, for the agent card

	// Card may change each agent card before it is served.
	Card func(*a2a.AgentCard)

	// Defaults fills in what a message leaves out: any pick for a new conversation, and after that
	// the sandbox and approvals. The result is held to the caller's rights. An error refuses the message.
	Defaults func(ctx context.Context, who api.Caller, contextID string) (api.Choices, error)

	// Answer is called for each request of a turn with approvals "ask". Its ctx ends if a client
	// answers first or the request lapses; it should then return, and nothing waits for it to. After an
	// error the request stays open.
	Answer func(ctx context.Context, task api.Task, r executor.Request) (executor.Reply, error)
}

// A Local executor runs inside the host's process, under the same contract as a plugin. The host
// owns none of its processes. If it has a Start or a Close, it backs only one executor, and a reload
// that changes it waits for its running turns, closes it, and then starts it again.
type Local struct {
	Info     executor.Info
	Executor executor.Executor
}

// A Host is safe for concurrent use. Several can share a process, though not a state_dir.
type Host struct {
	options    Options
	state      *stateDir
	core       *core.Core
	guard      *guard.Guard
	handler    http.Handler
	closeFaces func()
	ownerToken string

	reloading sync.Mutex
	aborted   context.Context
	abort     context.CancelFunc
	close     func() error

	mu      sync.Mutex
	servers []*http.Server
	closed  bool
}

// New starts a host. It returns without waiting for the executors, and listens nowhere until Serve.
// If it has plugins to start, the program must have called plugins.Main first in main.
func New(cfg Config, o Options) (*Host, error) {
	o.Log, o.Version = cmp.Or(o.Log, hclog.NewNullLogger()), cmp.Or(o.Version, "dev")
	cfg, err := o.resolve(cfg)
	if err != nil {
		return nil, err
	}
	h := &Host{options: o, ownerToken: rand.Text()}
	if h.state, err = openStateDir(cfg.StateDir, cfg.Token == ""); err != nil {
		return nil, err
	}
	h.core, err = core.New(&cfg, core.Options{Plugins: o.plugins(), Store: h.state.file(storeFile), Log: o.Log, Defaults: o.Defaults, Answer: o.Answer})
	if err != nil {
		return nil, errors.Join(err, h.state.close())
	}
	h.aborted, h.abort = context.WithCancel(context.Background())
	h.close = sync.OnceValue(h.shutDown)
	h.route()
	return h, nil
}

func (o Options) plugins() fleet.Plugins {
	p := fleet.Plugins{Bundled: o.Bundled}
	for _, l := range o.Local {
		p.Local = append(p.Local, fleet.Local(l))
	}
	return p
}

// Reload swaps in a new configuration, or changes nothing and says why. Unchanged executors keep
// their processes; changed and removed ones first finish their running turns.
func (h *Host) Reload(ctx context.Context, cfg Config) error {
	h.reloading.Lock()
	defer h.reloading.Unlock()
	cfg, err := h.options.resolve(cfg)
	if err == nil {
		err = checkFixed(h.core.Config(), &cfg)
	}
	if err == nil && cfg.Token == "" {
		err = h.state.keepToken()
	}
	if err == nil {
		err = h.core.Reload(ctx, &cfg)
	}
	if err != nil {
		h.ReloadFailed(err)
		return err
	}
	h.guard.Reloaded()
	return nil
}

// checkFixed refuses a change that only a restart can make.
func checkFixed(old, next *Config) error {
	var key string
	switch {
	case old.Listen != next.Listen:
		key = "listen"
	case old.StateDir != next.StateDir:
		key = "state_dir"
	case old.TLS != next.TLS:
		key = "tls"
	default:
		return nil
	}
	return fmt.Errorf("%s cannot change while the host runs; restart it, or change that back", key)
}

// ReloadFailed logs why a new configuration was not taken, and shows it in the host's status until
// one is. Reload calls it; a program calls it for a file that does not load.
func (h *Host) ReloadFailed(err error) {
	h.options.Log.Error("the configuration was not reloaded", "error", err)
	h.core.SetConfigError(err.Error())
}

// Token returns the token with which clients act as the default principal, within the configuration.
func (h *Host) Token() string { return cmp.Or(h.core.Config().Token, h.state.token) }

// OwnerToken returns this launch's token of the owner, whom the configuration does not bind.
func (h *Host) OwnerToken() string { return h.ownerToken }

// Close refuses new tasks, lets running ones go on for drain_timeout, and ends the rest. It returns
// once every process and goroutine of the host is gone. Later calls wait for the first.
func (h *Host) Close() error { return h.close() }

// Abort cuts short the wait of Close for running tasks, now or later.
func (h *Host) Abort() { h.abort() }

func (h *Host) shutDown() error {
	defer h.abort()
	drain, cancel := context.WithTimeout(h.aborted, h.core.Config().DrainTimeout)
	defer cancel()
	h.core.Stop(drain)
	h.stopServers()
	h.closeFaces()
	return errors.Join(h.core.Close(), h.state.close())
}
