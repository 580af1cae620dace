package core

import (
	"context"
	"crypto/rand"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// feedLength is how many changes back a reader can resume.
const feedLength = 2048

// A feed keeps the latest changes. Its ids name this launch, so one from another cannot mislead.
type feed struct {
	launch string

	mu     sync.Mutex
	ring   []entry
	count  int           // of all changes so far
	signal chan struct{} // closed at the next change; nil if nobody waits
}

type entry struct {
	principal string // empty if it concerns all
	api.Change
}

func newFeed() *feed { return &feed{launch: strings.ToLower(rand.Text()[:8])} }

func (f *feed) id(count int) string { return f.launch + "-" + strconv.Itoa(count) }

func (f *feed) publish(principal string, change api.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count < feedLength {
		f.ring = append(f.ring, entry{})
	}
	f.ring[f.count%feedLength] = entry{principal, change}
	f.count++
	if f.signal != nil {
		close(f.signal)
		f.signal = nil
	}
}

// after returns the change that follows the first seen ones, or else a channel to wait on. It
// returns a Reset if the feed does not reach back that far.
func (f *feed) after(seen int) (e entry, count int, wait <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case seen == f.count:
		if f.signal == nil {
			f.signal = make(chan struct{})
		}
		return e, seen, f.signal
	case seen < max(0, f.count-feedLength) || seen > f.count:
		e.Type, count = api.Reset, f.count
	default:
		e, count = f.ring[seen%feedLength], seen+1
	}
	e.ID = f.id(count)
	return e, count, nil
}

// Changes yields what changes for a caller, until ctx ends or the host stops. It begins with a Reset
// unless it can resume after the change with that id.
func (c *Core) Changes(ctx context.Context, who api.Caller, after string) iter.Seq[api.Change] {
	return func(yield func(api.Change) bool) {
		number, ours := strings.CutPrefix(after, c.changes.launch+"-")
		seen, err := strconv.Atoi(number)
		if !ours || err != nil {
			seen = -1
		}
		for ctx.Err() == nil {
			stopped := c.life.Err() != nil // read first, so that the last changes are not missed
			e, count, wait := c.changes.after(seen)
			seen = count
			switch {
			case wait == nil:
				if e.concerns(who) && !yield(e.Change) {
					return
				}
			case stopped:
				return
			default:
				select {
				case <-wait:
				case <-ctx.Done():
				case <-c.life.Done():
				}
			}
		}
	}
}

func (e entry) concerns(who api.Caller) bool {
	if e.principal != "" {
		return e.principal == who.Principal
	}
	return e.Executor == "" || who.MayUse(e.Executor)
}

func (c *Core) executorChanged(id, topic string) {
	change := api.Change{Type: api.ExecutorChanged, Executor: id, Topic: topic}
	if topic == executor.TopicStatus {
		change = api.Change{Type: api.CatalogChanged, Executor: id}
	}
	c.changes.publish("", change)
}
