package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

type taskRef struct {
	TaskID string `json:"taskId" range:"1..256"`
}

type steerInput struct {
	taskRef
	Prompt string `json:"prompt" range:"1..1000000"`
	Key    string `json:"idempotencyKey,omitempty" range:"0..256" jsonschema:"The same call with it steers only once."`
}

func (c *call) steer(ctx context.Context, in steerInput) (receipt, error) {
	if err := c.mayJoin(ctx, in.TaskID); err != nil {
		return receipt{}, err
	}
	key := cmp.Or(in.Key, rand.Text())
	m := api.Text(in.Prompt)
	m.ID, m.TaskID, m.Choices.Steer = c.id("steer", in.TaskID, key), in.TaskID, true
	task, err := c.postOnce(ctx, m, key)
	return receiptOf(task), err
}

type respondInput struct {
	taskRef
	RequestID string              `json:"requestId" range:"1..256"`
	Decision  executor.Decision   `json:"decision" enum:"accept,decline"`
	Answers   map[string][]string `json:"answers,omitempty" jsonschema:"To accept a question: the answers, by question id."`
	Content   json.RawMessage     `json:"content,omitempty" jsonschema:"To accept an elicitation: an object that fits its schema."`
}

func (c *call) respond(ctx context.Context, in respondInput) (receipt, error) {
	if err := c.mayJoin(ctx, in.TaskID); err != nil {
		return receipt{}, err
	}
	m := api.ReplyTo(in.TaskID, executor.Reply{ID: in.RequestID, Decision: in.Decision, Answers: in.Answers, Content: in.Content})
	m.ID = c.id("reply", in.TaskID, in.RequestID, string(in.Decision))
	task, err := c.host.Post(ctx, m)
	if reused(m, err) {
		err = api.Errorf(api.Conflict, "request %s has been given another answer", in.RequestID)
	}
	return receiptOf(task), unacknowledged(err, "Repeat this call: a request is answered only once.")
}

func (c *call) interrupt(ctx context.Context, in taskRef) (receipt, error) {
	if err := c.mayJoin(ctx, in.TaskID); err != nil {
		return receipt{}, err
	}
	task, err := c.host.Cancel(ctx, in.TaskID)
	return receiptOf(task), unacknowledged(err, "The task may still be running. Repeat this call.")
}
