// Package fleet keeps a host's executors running, and knows what each offers.
package fleet

import (
	"cmp"
	"context"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/host/config"
)

// A Fleet supervises one plugin process for each configured executor.
type Fleet struct {
	plugins Plugins
	log     hclog.Logger
	changed func(executor, topic string)
	inUse   map[string]chan struct{} // for each stateful Local: holds a token from its Start to its Close

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	members []*Member // by id; replaced, never changed
}

// New returns an empty fleet. It calls changed, which must not block, with executor.TopicStatus
// when an executor's entry changes, and with the other topics that a plugin reports.
func New(plugins Plugins, log hclog.Logger, changed func(executor, topic string)) *Fleet {
	f := &Fleet{plugins: plugins, log: log, changed: changed, inUse: map[string]chan struct{}{}}
	for _, l := range plugins.Local {
		if l.stateful() {
			f.inUse[l.Info.Name] = make(chan struct{}, 1)
		}
	}
	f.life, f.stop = context.WithCancel(context.Background())
	return f
}

// Apply makes the fleet match a configuration that Plugins.Check has passed. An unchanged executor
// keeps its process; a changed or removed one stops once its running turns have ended.
func (f *Fleet) Apply(cfg *config.Config) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return
	}
	var members []*Member
	for _, id := range slices.Sorted(maps.Keys(cfg.Executors)) {
		s := newSpec(cfg, id, os.Environ())
		m := f.member(id)
		if m == nil || !reflect.DeepEqual(m.spec.identity(cfg), s.identity(cfg)) {
			m = newMember(f, s)
			f.running.Go(m.supervise)
		}
		members = append(members, m)
	}
	for _, old := range f.members {
		if !slices.Contains(members, old) {
			old.retire()
		}
	}
	f.members = members
}

// Members returns the executors, ordered by id. Do not change the slice.
func (f *Fleet) Members() []*Member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members
}

// Member returns the executor with that id, or nil.
func (f *Fleet) Member(id string) *Member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.member(id)
}

func (f *Fleet) member(id string) *Member {
	if i, ok := slices.BinarySearchFunc(f.members, id, func(m *Member, id string) int { return cmp.Compare(m.ID, id) }); ok {
		return f.members[i]
	}
	return nil
}

// Close stops every plugin at once, whatever it is doing, and returns when their processes are gone.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.running.Wait()
}
