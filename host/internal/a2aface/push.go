package a2aface

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/core"
)

const (
	maxWebhooks  = 10 // of one task
	pushAttempts = 10 // for one state, over about four minutes
	firstRetry   = 500 * time.Millisecond
	closingGrace = time.Second
)

// A pusher has a goroutine for each webhook that has yet to hear of its task's end.
type pusher struct {
	core   *core.Core
	client *http.Client

	ctx     context.Context
	abort   context.CancelFunc
	closing chan struct{}
	group   sync.WaitGroup

	mu    sync.Mutex // held while the stored webhooks change, so that stops agrees with them
	stops map[webhookKey]context.CancelFunc
}

type webhookKey struct{ task, id string }

func startPusher(c *core.Core) *pusher {
	p := &pusher{core: c, closing: make(chan struct{}), stops: map[webhookKey]context.CancelFunc{}}
	p.client = p.newClient()
	p.ctx, p.abort = context.WithCancel(context.Background())
	pending, err := c.PendingPushes(p.ctx)
	if err != nil {
		c.Log().Error("cannot resume push notifications", "error", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, stored := range pending {
		p.start(stored)
	}
	return p
}

func (p *pusher) close() {
	p.mu.Lock()
	if !p.closed() {
		close(p.closing)
	}
	p.mu.Unlock()
	defer time.AfterFunc(closingGrace, p.abort).Stop()
	p.group.Wait()
	p.abort()
}

func (p *pusher) closed() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}

// put stores a checked configuration, in place of any with its id, and begins to deliver.
func (p *pusher) put(c *call, task string, config a2a.PushConfig) (*a2a.PushConfig, error) {
	config.TaskID = a2a.TaskID(task)
	if config.ID == "" { // the same each time, so that a resent request adds nothing
		config.ID = fmt.Sprintf("%.8x", sha256.Sum256([]byte(config.URL)))
	}
	data, _ := json.Marshal(webhook{config, c.version, c.base})
	stored := core.Push{Principal: c.who.Principal, TaskID: task, ID: config.ID, Config: data}
	ctx := context.WithoutCancel(c.ctx) // a client with a webhook need not wait for the response

	p.mu.Lock()
	defer p.mu.Unlock()
	others, err := p.core.Pushes(ctx, c.who, task)
	if err != nil {
		return nil, err
	}
	if len(others) >= maxWebhooks && !slices.ContainsFunc(others, func(other core.Push) bool { return other.ID == config.ID }) {
		return nil, api.Errorf(api.Invalid, "a task can have %d push configurations; delete one first", maxWebhooks)
	}
	if err := p.core.PutPush(ctx, c.who, stored); err != nil {
		return nil, err
	}
	p.start(stored)
	return &config, nil
}

func (p *pusher) remove(c *call, task, id string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.core.DeletePush(c.ctx, c.who, task, id); err != nil {
		return err
	}
	p.stop(webhookKey{task, id})
	return nil
}

func (p *pusher) stop(key webhookKey) {
	if stop := p.stops[key]; stop != nil {
		stop()
		delete(p.stops, key)
	}
}

// start needs p.mu, as does stop.
func (p *pusher) start(stored core.Push) {
	key := webhookKey{stored.TaskID, stored.ID}
	if p.stop(key); p.closed() {
		return
	}
	ctx, stop := context.WithCancel(p.ctx)
	p.stops[key] = stop
	p.group.Go(func() {
		err := p.notify(ctx, stored)
		p.mu.Lock()
		defer p.mu.Unlock()
		if ctx.Err() != nil {
			return // replaced, deleted, or left for the next run
		}
		if err == nil {
			err = p.core.PushDelivered(ctx, stored)
		}
		if err != nil && !p.closed() && api.CodeOf(err) != api.TaskNotFound {
			p.core.Log().Warn("push notifications stopped until the next start", "task", stored.TaskID, "error", err)
		}
		p.stop(key)
	})
}

// A stage is what a webhook hears of: a task's state, and the request that it waits on.
type stage struct {
	state   api.State
	request string
}

func stageOf(s api.Status) stage {
	if s.Request != nil {
		return stage{s.State, s.Request.ID}
	}
	return stage{state: s.State}
}

// notify posts the task at each new stage, and returns nil once its end has been delivered or given
// up on. Each attempt posts the task as it then is, so a slow webhook skips stages and queues nothing.
func (p *pusher) notify(ctx context.Context, stored core.Push) error {
	var hook webhook
	if err := json.Unmarshal(stored.Config, &hook); err != nil {
		return err
	}
	var told, tried stage
	for attempt := 0; !told.state.Final(); {
		task, err := p.await(ctx, stored, told)
		if err != nil {
			return err
		}
		if !p.knows(stored.Principal) {
			return nil
		}
		if now := stageOf(task.Status); now != tried {
			tried, attempt = now, 0
		}
		attempt++
		again, err := p.post(ctx, hook, task)
		switch {
		case err == nil:
			told = tried
		case !again || attempt == pushAttempts:
			p.core.Log().Warn("gave up on a push notification", "task", task.ID, "state", task.State, "error", err)
			told = tried
		case p.closed() || ctx.Err() != nil:
			return err
		default:
			told = stage{} // it may have arrived all the same
			select {
			case <-time.After(firstRetry << (attempt - 1)):
			case <-p.closing:
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// await returns the task once it is at another stage.
func (p *pusher) await(ctx context.Context, stored core.Push, told stage) (api.Task, error) {
	for {
		stream, err := p.core.Subscribe(ctx, api.Caller{Principal: stored.Principal}, stored.TaskID)
		if err != nil {
			return api.Task{}, err
		}
		if stageOf(stream.Task.Status) != told {
			stream.Close()
			return stream.Task, nil
		}
		for event := (api.Event{}); err == nil && event.Status == nil; {
			event, err = stream.Next(ctx)
		}
		stream.Close()
		if err != nil && api.CodeOf(err) != api.TooMany {
			return api.Task{}, err
		}
	}
}

// knows reports whether a principal still has a credential. If not, it hears nothing more.
func (p *pusher) knows(principal string) bool {
	for _, c := range p.core.Config().Credentials {
		if c.Principal == principal {
			return true
		}
	}
	return principal == api.DefaultPrincipal
}
