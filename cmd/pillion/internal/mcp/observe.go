package mcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

const attention = "attention"

type observeInput struct {
	taskRef
	Cursor    string `json:"cursor,omitempty" range:"0..2048" jsonschema:"From an earlier result, even before a restart; or start. By default where you last looked."`
	Wait      int    `json:"waitSeconds,omitempty" range:"0..50" jsonschema:"The longest to wait. By default 0."`
	Until     string `json:"until,omitempty" enum:"news,attention" jsonschema:"What ends the wait: any news (the default), or only a request or the task's end."`
	Raw       bool   `json:"raw,omitempty" jsonschema:"Give events, with reasoning and all output, in place of the digest."`
	Item      int    `json:"item,omitempty" range:"0..1000000000" jsonschema:"Only read the whole of the item with this id."`
	RequestID string `json:"requestId,omitempty" range:"0..256" jsonschema:"Only read the whole of this pending request."`
	Offset    int    `json:"offset,omitempty" range:"0..2000000000" jsonschema:"With item or requestId: the byte to start at."`
}

type observation struct {
	receipt
	Items   []entry         `json:"items,omitempty"`
	Events  []event         `json:"events,omitempty"`
	Answer  *excerpt        `json:"answer,omitempty" jsonschema:"The agent's last message, once the task has ended."`
	Request *request        `json:"request,omitempty" jsonschema:"What the task waits on."`
	Failure *executor.Error `json:"failure,omitempty" jsonschema:"Why the task failed."`
	Page    *page           `json:"page,omitempty"`
	Cursor  string          `json:"cursor,omitempty"`
	More    bool            `json:"more,omitempty" jsonschema:"More news is ready."`
	Cut     string          `json:"cut,omitempty" jsonschema:"What was left out, and how to get it."`
	Next    string          `json:"next"`
}

// A look is one way of watching one task. Each has its own place, so raw events can fill in a digest.
type look struct {
	taskID string
	raw    bool
}

func (c *call) observe(ctx context.Context, in observeInput) (observation, error) {
	task, err := c.task(ctx, in.TaskID)
	if err != nil {
		return observation{}, err
	}
	if in.Item != 0 || in.RequestID != "" || in.Offset != 0 {
		return c.read(ctx, task, in)
	}
	at := look{task.ID, in.Raw}
	if last, ok := c.looked.Load(at); ok {
		in.Cursor = cmp.Or(in.Cursor, last.(string))
	}
	since, err := parseCursor(in.Cursor, task)
	if err != nil {
		return observation{}, err
	}
	o := report(task, since, in.Raw)
	if in.Wait > 0 && !in.satisfied(o, task, since) {
		if o, err = c.await(ctx, in, since); err != nil {
			return o, err
		}
	}
	if ctx.Err() == nil { // else nobody gets to see it
		c.looked.Store(at, o.Cursor)
	}
	return o, nil
}

// satisfied reports whether there is no reason to wait any longer.
func (in observeInput) satisfied(o observation, task api.Task, since cursor) bool {
	asks := task.Request != nil && statusSum(task) != since.status
	return task.State.Final() || asks || in.Until != attention && len(o.Items)+len(o.Events) > 0
}

// await reports on a task as soon as that satisfies the call, or else once its time is up. The stream
// only says when to look: it abridges large tasks, and cursors must count what is stored.
func (c *call) await(ctx context.Context, in observeInput, since cursor) (observation, error) {
	waiting, cancel := context.WithTimeout(ctx, time.Duration(in.Wait)*time.Second)
	defer cancel()
	stream, broken := c.host.Subscribe(waiting, in.TaskID)
	if broken == nil {
		defer stream.Close()
	}
	for {
		if broken != nil && waiting.Err() == nil {
			return observation{}, &failure{api.Unavailable, "lost touch with the host", retry, "Call again. Your place in the task is kept."}
		}
		task, err := c.task(ctx, in.TaskID)
		if err != nil {
			return observation{}, err
		}
		if o := report(task, since, in.Raw); in.satisfied(o, task, since) || waiting.Err() != nil {
			return o, nil
		}
		broken = in.nextChange(stream)
	}
}

// nextChange reads past the events that cannot satisfy the call, such as deltas for a digest.
func (in observeInput) nextChange(stream *client.Stream) error {
	for before := in.outline(stream.Task); ; {
		if err := stream.Next(); err != nil || !slices.Equal(in.outline(stream.Task), before) || in.Raw && in.Until != attention {
			return err
		}
	}
}

// outline sums up the parts of a task whose change is news in a digest.
func (in observeInput) outline(task api.Task) []uint32 {
	sums := []uint32{statusSum(task)}
	for _, item := range task.Items {
		switch {
		case in.Until == attention || !digested(task, item):
		case running(task, item):
			sums = append(sums, headSum(item))
		default:
			sums = append(sums, 0)
		}
	}
	return sums
}
