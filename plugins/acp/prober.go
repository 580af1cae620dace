package acp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// How long the result of a probe stands. After a failure that doubles, from the first to the last.
const (
	readyFor   = time.Hour
	firstRetry = 5 * time.Second
	lastRetry  = 10 * time.Minute
)

// A prober keeps the executor's status, since learning it takes a whole agent process.
type prober struct {
	plugin  *plugin
	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	running chan struct{} // closed when the probe has its result; nil without one
	status  executor.Status
	stale   error // why the last probe failed, if status is from an earlier one
	stamp   string
	expires time.Time
	retry   time.Duration
}

func newProber(ctx context.Context, p *plugin) *prober {
	life, stop := context.WithCancel(ctx)
	return &prober{plugin: p, life: life, stop: stop}
}

func (p *prober) close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.workers.Wait()
}

// check returns the status, after a probe if it is old or the agent's files have changed.
func (p *prober) check(ctx context.Context) (executor.Status, error) {
	stamp := p.plugin.stamp()
	p.mu.Lock()
	if p.running == nil && p.life.Err() == nil && (stamp != p.stamp || time.Now().After(p.expires)) {
		p.running, p.stamp = make(chan struct{}), stamp
		p.workers.Go(func() { p.plugin.probe(p.life, p.settle) })
	}
	running := p.running
	p.mu.Unlock()
	if running != nil {
		select {
		case <-running:
		case <-ctx.Done():
			p.announce(running)
			return executor.Status{}, ctx.Err()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status, p.stale
}

// announce tells the host when a probe that it gave up on has ended.
func (p *prober) announce(running <-chan struct{}) {
	go func() {
		<-running
		p.plugin.config.Changed(executor.TopicStatus)
	}()
}

func (p *prober) settle(status executor.Status, err *executor.Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.running)
	p.running, p.stale = nil, nil
	if err == nil {
		p.status, p.retry, p.expires = status, 0, time.Now().Add(readyFor)
		return
	}
	// One failure may be a busy machine, so it only makes the models stale.
	if p.status.Readiness == catalog.Ready && p.retry == 0 && err.Code != executor.AuthRequired {
		p.stale = err
	} else {
		status.Readiness, status.Reason, status.Remedy = catalog.Unavailable, err.Message, err.Remedy
		if err.Code == executor.AuthRequired {
			status.Readiness = catalog.AuthRequired
		}
		p.status = status
	}
	p.retry = min(max(firstRetry, 2*p.retry), lastRetry)
	p.expires = time.Now().Add(p.retry)
}

// stamp changes when the agent is installed, upgraded, configured or logged in.
func (p *plugin) stamp() string {
	program, _ := exec.LookPath(p.settings.Command[0])
	var stamp strings.Builder
	for _, path := range append([]string{program}, p.profile.watched...) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}
