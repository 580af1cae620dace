// Package core is a host without its faces: conversations, their tasks, and who may do what.
//
// A message is admitted by Send (send.go), waits in its conversation's lane (lane.go), and runs on
// a plugin (run.go). Whatever the plugin reports is stored and only then published (task.go).
//
// Every error is an *api.Error, unless it is a context's.
package core

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// Options are what a Core needs besides its configuration. The hooks may be nil.
type Options struct {
	Plugins  fleet.Plugins
	Store    string // the journal's path; empty keeps it in memory
	Log      hclog.Logger
	Defaults func(ctx context.Context, who api.Caller, contextID string) (api.Choices, error)
	Answer   func(ctx context.Context, task api.Task, r executor.Request) (executor.Reply, error)
}

// A Core is safe for concurrent use.
type Core struct {
	options Options
	config  atomic.Pointer[config.Config]
	hidden  atomic.Pointer[[]string] // the real paths that no agent may be handed
	journal *journal.Journal
	fleet   *fleet.Fleet
	changes *feed
	locks   locks
	started time.Time
	streams atomic.Int64

	decoding sync.Mutex // one image at a time, since a small file can decode to hundreds of megabytes

	life     context.Context // ends when the tasks have
	end      context.CancelFunc
	upkeep   sync.WaitGroup
	untidy   chan struct{} // says that a task has ended or was deleted, so the store is to be indexed and synced
	reloaded chan struct{}
	tasks    sync.WaitGroup

	mu          sync.Mutex // never held while taking a task's
	draining    bool
	live        map[string]*task // by id: unfinished, or with an end that is not stored yet
	lanes       map[int64]*lane  // by conversation
	busy        int              // lanes that have a task
	admitting   int              // tasks that are counted, and not yet in a lane
	ended       map[tally]int
	configError string
}

type tally struct {
	executor string
	state    api.State
}

// New starts the executors of a resolved configuration, opens the store, and ends the tasks that an
// earlier host left unfinished.
func New(cfg *config.Config, o Options) (*Core, error) {
	if err := o.Plugins.Check(cfg); err != nil {
		return nil, err
	}
	c := &Core{
		options: o, changes: newFeed(), started: time.Now().UTC(), untidy: make(chan struct{}, 1), reloaded: make(chan struct{}, 1),
		live: map[string]*task{}, lanes: map[int64]*lane{}, ended: map[tally]int{},
	}
	c.fleet = fleet.New(o.Plugins, o.Log, c.executorChanged)
	c.apply(cfg) // first, since agents take the longest to start

	var err error
	if c.journal, err = journal.Open(o.Store); err == nil {
		if err = c.recover(); err != nil {
			_ = c.journal.Close()
		}
	}
	if err != nil {
		c.fleet.Close()
		return nil, err
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.upkeep.Go(c.keepUp)
	return c, nil
}

// Config returns the current configuration, which must not be changed.
func (c *Core) Config() *config.Config { return c.config.Load() }

// Log returns the host's logger.
func (c *Core) Log() hclog.Logger { return c.options.Log }

// Reload swaps in a resolved configuration, or changes nothing. Calls must not overlap.
func (c *Core) Reload(ctx context.Context, cfg *config.Config) error {
	if err := c.options.Plugins.Check(cfg); err != nil {
		return err
	}
	if settings, _ := c.options.Plugins.Examine(ctx, cfg, c.Config()); settings != nil {
		return settings
	}
	c.apply(cfg)
	c.SetConfigError("")
	signal(c.reloaded)
	c.changes.publish("", api.Change{Type: api.CatalogChanged})
	return nil
}

func (c *Core) apply(cfg *config.Config) {
	c.hidden.Store(new(fleet.Hidden(cfg)))
	c.config.Store(cfg)
	c.fleet.Apply(cfg)
}

// SetConfigError records why the last reload changed nothing.
func (c *Core) SetConfigError(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.configError = reason
}

// Stop refuses new tasks, lets the running ones go on until drain ends, then ends them and every
// plugin. Readers get each task's end, and the store stays open until Close.
func (c *Core) Stop(drain context.Context) {
	c.mu.Lock()
	c.draining = true
	for _, l := range c.lanes { // under the lock, so that none of these begins meanwhile
		for _, t := range l.queue[min(1, len(l.queue)):] {
			t.cancel(errStoppedEarly)
		}
	}
	c.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		c.tasks.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-drain.Done():
	}
	for _, t := range c.liveTasks() {
		t.cancel(errStopped)
	}
	c.fleet.Close()
	<-idle
	c.mu.Lock() // so that no idle timer joins the upkeep after this
	c.end()
	for _, l := range c.lanes {
		if l.idle != nil {
			l.idle.Stop()
		}
	}
	c.mu.Unlock()
	c.upkeep.Wait()
}

// Close closes the store, after Stop.
func (c *Core) Close() error { return c.journal.Close() }

var (
	errStoppedEarly = executor.Errorf(executor.NotStarted, "the host stopped before this turn began")
	errStopped      = executor.Errorf(executor.OutcomeUnknown, "the host stopped in the middle of this turn, which may have done work")
	errDraining     = api.Errorf(api.Unavailable, "the host is shutting down; try again once it is back")
)

// Hold counts one stream that is open to a client, until release is called.
func (c *Core) Hold() (release func(), err error) {
	if limit := c.Config().Limits.Streams; c.streams.Add(1) > int64(limit) {
		c.streams.Add(-1)
		return nil, api.Errorf(api.TooMany, "the host has %d streams open, which is its limit; close some, or raise limits.streams", limit)
	}
	return sync.OnceFunc(func() { c.streams.Add(-1) }), nil
}

// storeError reports a failure of the journal to the caller, or missing if it found nothing.
func storeError(err, missing error) error {
	switch _, refusal := errors.AsType[*api.Error](err); {
	case err == nil || refusal:
		return err
	case missing != nil && errors.Is(err, journal.ErrNotFound):
		return missing
	default:
		return api.Errorf(api.Unavailable, "%v", storageFailed(err))
	}
}

func storageFailed(err error) *executor.Error {
	return executor.Errorf(executor.StorageFailed, "the host's store failed: %v", err).WithRemedy("check that the disk of state_dir has room")
}

// pluginError reports the failure of a call on a plugin to the caller.
func pluginError(err error) error {
	if err == nil {
		return nil
	}
	code := api.Unavailable
	e := executor.AsError(err)
	switch e.Code {
	case executor.InvalidInput:
		code = api.Invalid
	case executor.Unsupported:
		code = api.Unsupported
	case executor.TurnEnded:
		code = api.TaskEnded
	case executor.ContextLost, executor.ContextInUse:
		code = api.Conflict
	case executor.OutcomeUnknown, executor.TimedOut:
		code = api.OutcomeUnknown
	}
	return api.Errorf(code, "%v", e)
}

// now is the time as the journal keeps it.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
