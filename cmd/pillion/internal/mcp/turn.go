package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

type turnInput struct {
	Prompt    string            `json:"prompt" range:"1..1000000"`
	ContextID string            `json:"contextId,omitempty" range:"0..256" jsonschema:"The conversation to continue. Its turns run in order."`
	Executor  string            `json:"executor,omitempty" range:"0..256" jsonschema:"See pillion_status."`
	Model     string            `json:"model,omitempty" range:"0..256" jsonschema:"See pillion_models. By default the conversation's last."`
	Effort    string            `json:"effort,omitempty" range:"0..256"`
	Options   map[string]string `json:"options,omitempty" jsonschema:"The model's other options."`
	Sandbox   string            `json:"sandbox,omitempty" enum:"read-only,workspace-write,danger-full-access" jsonschema:"For this turn only. pillion_status shows the default and your limit."`
	Approvals string            `json:"approvals,omitempty" enum:"ask,decline" jsonschema:"By default ask, if you may approve."`
	Cwd       string            `json:"cwd,omitempty" range:"0..4096" jsonschema:"A folder inside yours to work in."`
	Key       string            `json:"idempotencyKey,omitempty" range:"0..256" jsonschema:"Never used before, such as a UUID. The same call with it returns the same task."`
}

// A receipt acknowledges a write to a task.
type receipt struct {
	TaskID    string    `json:"taskId"`
	ContextID string    `json:"contextId"`
	State     api.State `json:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
}

func receiptOf(task api.Task) receipt { return receipt{task.ID, task.ContextID, task.State} }

type turnResult struct {
	receipt
	Executor  string `json:"executor"`
	Model     string `json:"model,omitempty"`
	Effort    string `json:"effort,omitempty"`
	Sandbox   string `json:"sandbox,omitempty"`
	Approvals string `json:"approvals,omitempty"`
	Cwd       string `json:"cwd,omitempty"`
}

func (c *call) turn(ctx context.Context, in turnInput) (turnResult, error) {
	key := cmp.Or(in.Key, rand.Text())
	m := api.Text(in.Prompt)
	m.ID, m.ContextID = c.id("turn", key), in.ContextID
	var err error
	if m.Choices, err = c.choose(ctx, in); err != nil {
		return turnResult{}, err
	}
	if m.ContextID == "" && m.Choices.Cwd == "" {
		m.ContextID = m.ID // see reaches
	}
	task, err := c.postOnce(ctx, m, key)
	if err != nil {
		return turnResult{}, err
	}
	ran := task.Turn
	if !c.reaches(task.ContextID, ran.Cwd) { // A link has taken the place of cwd since it was checked.
		_, err := c.host.Cancel(context.WithoutCancel(ctx), task.ID)
		return turnResult{}, cmp.Or(err, api.Errorf(api.Invalid, "cwd now leads out of %s, so the turn was cancelled", c.Folder))
	}
	return turnResult{receiptOf(task), ran.Executor, ran.Model, ran.Effort, ran.Sandbox, ran.Approvals, ran.Cwd}, nil
}

// choose names all that the rights bound, so that no default of the host's applies. The host checks
// the rest.
func (c *call) choose(ctx context.Context, in turnInput) (choices api.Choices, err error) {
	var conversation api.Context
	if in.ContextID != "" {
		if conversation, err = c.continuable(ctx, in.ContextID); err != nil {
			return choices, err
		}
	}
	e, err := c.host.Executor(ctx, cmp.Or(in.Executor, conversation.Executor))
	if err != nil {
		return choices, err
	}
	turn := c.defaults(e)
	turn.Sandbox, turn.Approvals = cmp.Or(in.Sandbox, turn.Sandbox), cmp.Or(in.Approvals, turn.Approvals)
	if err := cmp.Or(ready(e), c.covers(turn)); err != nil {
		return choices, err
	}
	if path := cmp.Or(in.Cwd, conversation.Cwd, turn.Cwd); path != "" {
		if choices.Cwd, err = (sandbox.Roots{c.Folder}).Resolve(path); err != nil {
			return choices, api.Errorf(api.Invalid, "cwd: %q does not exist inside %s", path, c.Folder)
		}
	}
	choices.Executor = e.ID
	choices.Request = catalog.Request{
		Model: catalog.Pick(in.Model), Effort: catalog.Pick(in.Effort), Options: map[string]catalog.Choice{},
		Sandbox: turn.Sandbox, Approvals: turn.Approvals,
	}
	for id, value := range in.Options {
		choices.Options[id] = catalog.Pick(value)
	}
	return choices, nil
}

// continuable fetches a conversation whose last turn the model could have started.
func (c *call) continuable(ctx context.Context, id string) (api.Context, error) {
	conversation, err := c.conversation(ctx, id)
	if err != nil {
		return conversation, err
	}
	last, err := c.host.Tasks(ctx, api.TaskQuery{ContextID: conversation.ID, ByCreation: true, Limit: 1})
	if err != nil || len(last.Tasks) == 0 {
		return conversation, err
	}
	return conversation, c.covers(last.Tasks[0].Turn)
}

// postOnce sends a message whose id stands for an idempotency key.
func (c *call) postOnce(ctx context.Context, m api.Message, key string) (api.Task, error) {
	task, err := c.host.Post(ctx, m)
	if reused(m, err) {
		return task, api.Errorf(api.Invalid, "idempotencyKey %q was used for another call; repeat that call exactly, or use a new key", key)
	}
	return task, unacknowledged(err, fmt.Sprintf("Repeat this call with idempotencyKey %q: it takes effect only once.", key))
}

// reused reports whether the host refused a message for its id.
func reused(m api.Message, err error) bool {
	return api.CodeOf(err) == api.Invalid && strings.Contains(err.Error(), fmt.Sprintf("messageId %q", m.ID))
}
