package executortest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pillion-dev/pillion/executor"
)

// A Recorder is an [executor.Sink] that keeps what one turn reports. The zero value is ready, and
// it is safe for concurrent use. Run the turn through an [executor.Client], which holds it to the
// order of events: a Recorder panics at an item that was never put.
type Recorder struct {
	// OnAsk answers the turn's requests; nil declines them. Its ctx ends if one is withdrawn.
	OnAsk func(ctx context.Context, r executor.Request) (executor.Reply, error)

	// OnTool runs the turn's tools; nil fails each call.
	OnTool func(ctx context.Context, name string, arguments json.RawMessage) (string, error)

	mu       sync.Mutex
	changed  chan struct{} // closed at the next change to an item
	items    []executor.Item
	thread   string
	usage    executor.Usage
	requests []executor.Request
}

// Turn returns a turn with that prompt that reports to r.
func (r *Recorder) Turn(c executor.Conversation, prompt string) *executor.Turn {
	return &executor.Turn{ID: newID(), Conversation: c, Input: []executor.Part{{Text: prompt}}, Sink: r}
}

// Items returns the items so far, in order. None has an empty Status.
func (r *Recorder) Items() []executor.Item {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}

// Of returns the items of one kind.
func (r *Recorder) Of(kind executor.Kind) []executor.Item {
	return slices.DeleteFunc(r.Items(), func(item executor.Item) bool { return item.Detail.Kind() != kind })
}

// Answer returns what the agent has said, with an empty line between its messages.
func (r *Recorder) Answer() string {
	var texts []string
	for _, item := range r.Of(executor.KindAnswer) {
		if item.Text != "" {
			texts = append(texts, item.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Thread returns the thread that was bound last.
func (r *Recorder) Thread() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.thread
}

// Usage returns the usage that was reported last.
func (r *Recorder) Usage() executor.Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.usage
}

// Requests returns what the agent has asked, answered or not.
func (r *Recorder) Requests() []executor.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Wait returns the first item that matches, as soon as there is one. It fails when ctx ends.
func (r *Recorder) Wait(ctx context.Context, match func(executor.Item) bool) (executor.Item, error) {
	for {
		r.mu.Lock()
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		changed, items := r.changed, slices.Clone(r.items)
		r.mu.Unlock()
		if i := slices.IndexFunc(items, match); i >= 0 {
			return items[i], nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return executor.Item{}, fmt.Errorf("no such item among %+v: %w", items, ctx.Err())
		}
	}
}

// Match matches an item of that kind whose text contains text, for [Recorder.Wait].
func Match(kind executor.Kind, text string) func(executor.Item) bool {
	return func(item executor.Item) bool { return item.Detail.Kind() == kind && strings.Contains(item.Text, text) }
}

// Bind implements executor.Sink.
func (r *Recorder) Bind(thread string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.thread = thread
}

// Put implements executor.Sink.
func (r *Recorder) Put(item executor.Item) {
	item.Status = cmp.Or(item.Status, executor.Running)
	r.change(item.ID, true, func(old *executor.Item) { *old = item })
}

// Append implements executor.Sink.
func (r *Recorder) Append(id, text string) {
	r.change(id, false, func(item *executor.Item) { item.Text += text })
}

// End implements executor.Sink.
func (r *Recorder) End(id string, status executor.ItemStatus, detail executor.Detail) {
	r.change(id, false, func(item *executor.Item) {
		item.Status = cmp.Or(status, executor.Completed)
		if detail != nil {
			item.Detail = detail
		}
	})
}

func (r *Recorder) change(id string, create bool, apply func(*executor.Item)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.items, func(item executor.Item) bool { return item.ID == id })
	if i < 0 && !create {
		panic(fmt.Sprintf("executortest: item %q was never put", id))
	} else if i < 0 {
		i, r.items = len(r.items), append(r.items, executor.Item{})
	}
	apply(&r.items[i])
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// Report implements executor.Sink.
func (r *Recorder) Report(usage executor.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.usage = usage
}

// Ask implements executor.Sink.
func (r *Recorder) Ask(ctx context.Context, request executor.Request) (executor.Reply, error) {
	r.mu.Lock()
	r.requests = append(r.requests, request)
	r.mu.Unlock()
	if r.OnAsk == nil {
		return executor.Reply{Decision: executor.Decline}, nil
	}
	return r.OnAsk(ctx, request)
}

// CallTool implements executor.Sink.
func (r *Recorder) CallTool(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	if r.OnTool == nil {
		return "", fmt.Errorf("there is no tool %q", name)
	}
	return r.OnTool(ctx, name, arguments)
}
