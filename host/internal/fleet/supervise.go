package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

const (
	minBackoff = 25 * time.Millisecond
	maxBackoff = 30 * time.Second
	crashLoop  = 4           // failures in a row, after which a restart no longer counts as starting
	stable     = time.Minute // a plugin that ran for this long has worked

	checkTimeout  = 45 * time.Second
	checkReady    = time.Minute
	checkNotReady = 2 * time.Second // doubling up to checkReady
)

// supervise runs the member's plugin, again and again, until the member stops.
func (m *Member) supervise() {
	for {
		begun := time.Now()
		started, err := m.serve()
		if m.life.Err() != nil {
			return
		}
		var failures int
		m.update(begun, func(e *catalog.Executor) {
			if time.Since(begun) > stable {
				m.failures = 0
			}
			m.failures++
			m.client, failures = nil, m.failures
			cause := executor.AsError(err)
			e.Readiness, e.Reason, e.Remedy, e.Stale = catalog.Unavailable, cause.Message, cause.Remedy, len(e.Models) > 0
			if started && failures < crashLoop {
				e.Readiness = catalog.Starting
			} else if started && e.Remedy == "" {
				e.Reason, e.Remedy = "it keeps failing: "+e.Reason, "run the host with --log-level debug to see what the plugin prints"
			}
		})
		backoff := min(minBackoff<<min(failures-1, 16), maxBackoff)
		// A request cuts the wait short, but no number of them makes the loop spin.
		if !m.sleep(min(backoff, 250*time.Millisecond), nil) || !m.sleep(backoff-250*time.Millisecond, m.recheck) {
			return
		}
		m.mu.Lock()
		m.restarts++
		m.mu.Unlock()
	}
}

func (m *Member) sleep(d time.Duration, wake <-chan struct{}) (alive bool) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-m.life.Done():
	}
	return m.life.Err() == nil
}

// serve runs one process of the plugin, and returns why it ended once all of its tree has.
func (m *Member) serve() (started bool, err error) {
	if inUse := m.fleet.inUse[m.Config.Plugin]; inUse != nil {
		select {
		case inUse <- struct{}{}:
			defer func() { <-inUse }()
		case <-m.life.Done():
			return false, m.life.Err()
		}
	}
	client, err := m.fleet.plugins.launch(m.life, m.spec, m.log)
	if err != nil {
		return false, err
	}
	defer client.Close()
	if err := m.start(client); err != nil {
		return false, err
	}
	m.mu.Lock()
	m.client, m.aliases = client, client.Info().Aliases
	m.mu.Unlock()

	ctx, cancel := context.WithCancel(m.life)
	var watchers sync.WaitGroup
	watchers.Go(func() { m.keepChecking(ctx, client) })
	watchers.Go(func() { m.keepProbing(ctx, client) })
	select {
	case <-client.Done():
	case <-ctx.Done():
	}
	cancel()
	watchers.Wait()
	return true, client.Err()
}

func (m *Member) start(client *executor.Client) error {
	if m.Config.IsPath() {
		if err := m.Config.CheckSettings(m.ID, client.Info().Settings); err != nil {
			return executor.Errorf(executor.Unavailable, "%v", err).WithRemedy("correct the setting")
		}
	}
	config := m.spec.start
	config.Changed = func(topic string) {
		if topic == executor.TopicStatus {
			signal(m.recheck)
		} else if topic != "" {
			m.fleet.changed(m.ID, topic)
		}
	}
	ctx, cancel := context.WithTimeout(m.life, checkTimeout)
	defer cancel()
	return client.Start(ctx, config)
}

// keepChecking keeps the member's entry fresh.
func (m *Member) keepChecking(ctx context.Context, client *executor.Client) {
	for retry := checkNotReady; ; {
		begun := time.Now()
		bounded, cancel := context.WithTimeout(ctx, checkTimeout)
		status, err := client.Check(bounded)
		cancel()
		if err != nil && ctx.Err() == nil {
			m.probe(ctx, client)
		}
		if ctx.Err() != nil || client.Err() != nil {
			return // supervise says why.
		}
		m.update(begun, func(e *catalog.Executor) {
			if err == nil {
				*e = describe(m.ID, m.Config, client.Info(), status)
				return
			}
			cause := executor.AsError(err)
			e.Reason, e.Remedy, e.Stale = cause.Message, cause.Remedy, len(e.Models) > 0 || e.Readiness == catalog.Ready
			if e.Readiness == catalog.Starting {
				e.Readiness = catalog.Unavailable
			}
		})
		wait := checkReady
		if err != nil || m.Entry().Readiness != catalog.Ready {
			wait, retry = retry, min(2*retry, checkReady)
		} else {
			retry = checkNotReady
		}
		select {
		case <-time.After(wait):
		case <-m.recheck:
		case <-ctx.Done():
			return
		}
	}
}

// keepProbing notices a frozen plugin while it has work. An idle one is left in peace.
func (m *Member) keepProbing(ctx context.Context, client *executor.Client) {
	for {
		select {
		case <-time.After(m.Config.ProbeTimeout / 5):
		case <-ctx.Done():
			return
		}
		m.mu.Lock()
		idle := m.leases == 0
		m.mu.Unlock()
		if !idle {
			m.probe(ctx, client)
			continue
		}
		select {
		case <-m.busy:
		case <-ctx.Done():
			return
		}
	}
}

// probe kills a plugin that does not answer. It asks twice, because the first silence may have been
// the host's own: a laptop's sleep, say.
func (m *Member) probe(ctx context.Context, client *executor.Client) {
	var err error
	for range 2 {
		bounded, cancel := context.WithTimeout(ctx, m.Config.ProbeTimeout/2)
		err = client.Ping(bounded)
		cancel()
		if err == nil || ctx.Err() != nil {
			return
		}
	}
	if executor.AsError(err).Code == executor.TimedOut {
		client.Kill(executor.Errorf(executor.Unavailable, "the plugin froze: it answered no probe for %v", m.Config.ProbeTimeout))
		return
	}
	select {
	case <-client.Done(): // Its exit says more.
	case <-time.After(time.Second):
		client.Kill(err)
	}
}
