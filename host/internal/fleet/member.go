package fleet

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/config"
)

// awaitTimeout bounds the wait for an executor that is starting or being checked.
const awaitTimeout = 60 * time.Second

// ErrRetired says that a reload has replaced or removed the member. Ask the fleet again.
var ErrRetired = errors.New("the executor was reconfigured")

// A Member is one executor under one configuration, through all the restarts of its plugin.
type Member struct {
	ID     string
	Config config.Executor

	fleet   *Fleet
	spec    spec
	log     hclog.Logger
	life    context.Context
	stop    context.CancelFunc
	recheck chan struct{} // asks for a check, or for a restart without waiting for the backoff
	busy    chan struct{} // says that the plugin has work, and so is worth probing

	mu       sync.Mutex
	entry    catalog.Executor
	aliases  map[string]string
	client   *executor.Client // nil while there is no process
	changed  chan struct{}    // closed and replaced after each check or failure
	begun    time.Time        // when the check or start behind entry began
	leases   int
	retired  bool
	failures int // since it last worked
	restarts int
}

func newMember(f *Fleet, s spec) *Member {
	m := &Member{
		ID: s.start.ID, Config: s.config, fleet: f, spec: s, log: f.log.Named(s.start.ID),
		recheck: make(chan struct{}, 1), busy: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	m.life, m.stop = context.WithCancel(f.life)
	var info executor.Info
	if _, bundled := f.plugins.find(s.config.Plugin); bundled != nil {
		info = bundled.Info
	}
	m.entry = describe(m.ID, m.Config, info, executor.Status{Readiness: catalog.Starting})
	m.aliases = info.Aliases
	return m
}

// Entry returns all that the executor offers, before any caller's limits. Do not change its slices.
func (m *Member) Entry() catalog.Executor {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entry
}

// Aliases returns its plugin's executor.Info.Aliases, as far as they are known.
func (m *Member) Aliases() map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.aliases
}

// Process returns its plugin, or nil, and how often that has been started again.
func (m *Member) Process() (_ *executor.Client, restarts int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.client, m.restarts
}

// Await returns the entry to judge a message by. It waits, bounded, for an executor that is
// starting, and gives one that is not ready another try: the user may have just mended it.
func (m *Member) Await(ctx context.Context) catalog.Executor {
	if r := m.Entry().Readiness; r != catalog.Ready && r != catalog.Starting {
		m.Refresh(ctx)
	}
	return m.until(ctx, func() bool {
		dying := m.entry.Readiness == catalog.Ready && (m.client == nil || m.client.Err() != nil)
		return m.entry.Readiness != catalog.Starting && !dying
	})
}

// Refresh checks the executor again, and waits, bounded, for the result.
func (m *Member) Refresh(ctx context.Context) {
	asked := time.Now()
	signal(m.recheck)
	m.until(ctx, func() bool { return !m.begun.Before(asked) })
}

// until waits for a condition on the locked member, or for as long as is reasonable.
func (m *Member) until(ctx context.Context, done func() bool) catalog.Executor {
	var timeout <-chan time.Time
	for {
		m.mu.Lock()
		entry, changed, ok := m.entry, m.changed, done()
		m.mu.Unlock()
		if ok {
			return entry
		}
		if timeout == nil {
			timeout = time.After(awaitTimeout)
		}
		select {
		case <-changed:
			continue
		case <-timeout:
		case <-ctx.Done():
		case <-m.life.Done():
		}
		return entry
	}
}

// Lease returns the running plugin, which is probed and outlasts a reload until Return is called.
// It does not wait; the plugin need not be ready. Its error is ErrRetired or an *executor.Error.
func (m *Member) Lease() (*executor.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.retired:
		return nil, ErrRetired
	case m.client == nil:
		return nil, NotReady(m.entry)
	}
	if m.leases++; m.leases == 1 {
		signal(m.busy)
	}
	return m.client, nil
}

// Return ends a lease, and says how its work went.
func (m *Member) Return(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leases--; m.retired && m.leases == 0 {
		m.stop()
	}
	if err == nil {
		m.failures = 0
	} else if executor.AsError(err).Code == executor.AuthRequired {
		signal(m.recheck)
	}
}

func (m *Member) retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.retired = true; m.leases == 0 {
		m.stop()
	}
}

// NotReady is the failure of a turn on an executor that cannot run it.
func NotReady(e catalog.Executor) *executor.Error {
	code := executor.Unavailable
	if e.Readiness == catalog.AuthRequired {
		code = executor.AuthRequired
	}
	return executor.Errorf(code, "%s is not ready: %s", e.ID, cmp.Or(e.Reason, "it is still starting")).WithRemedy("%s", e.Remedy)
}

// update changes the locked member after a check or start that began then, and tells those who wait.
func (m *Member) update(begun time.Time, change func(*catalog.Executor)) {
	m.mu.Lock()
	old := m.entry
	change(&m.entry)
	m.entry.CheckedAt = old.CheckedAt
	differs := !reflect.DeepEqual(old, m.entry)
	m.entry.CheckedAt, m.begun = time.Now().UTC().Truncate(time.Millisecond), begun
	entry, retired := m.entry, m.retired
	close(m.changed)
	m.changed = make(chan struct{})
	m.mu.Unlock()

	if entry.Readiness != old.Readiness || entry.Reason != old.Reason {
		if entry.Reason == "" {
			m.log.Info(string(entry.Readiness))
		} else {
			m.log.Warn(string(entry.Readiness), "reason", entry.Reason, "remedy", entry.Remedy)
		}
	}
	if differs && !retired {
		m.fleet.changed(m.ID, executor.TopicStatus)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
