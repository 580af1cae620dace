package core

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// join handles a message that names a task: it answers the task's request, or steers its turn.
func (c *Core) join(ctx context.Context, who api.Caller, m api.Message, digest []byte) (*Stream, error) {
	t, err := c.runningTask(ctx, who, m.TaskID, m.ContextID)
	if err != nil {
		return nil, err
	}
	picks, err := c.applyAliases(t.member, m.Choices, m.Metadata)
	if err != nil {
		return nil, err
	}
	if err := t.checkUnchanged(who, picks); err != nil {
		return nil, err
	}
	if !picks.Steer {
		if stream, err := t.answer(m, digest); stream != nil || err != nil {
			return stream, err
		}
	}
	return t.steer(ctx, who, m, digest)
}

// runningTask returns a task that its plugin has been given, if the caller could have started it.
func (c *Core) runningTask(ctx context.Context, who api.Caller, id, contextID string) (*task, error) {
	t := c.liveTask(who, id)
	head, err := c.head(who, id)
	switch {
	case err != nil:
		return nil, err
	case contextID != "" && contextID != head.ContextID:
		return nil, api.Errorf(api.Invalid, "task %s is not in context %q; leave contextId out", id, contextID)
	case t == nil:
		return nil, ended(id, head.State)
	case !t.isHead():
		return nil, api.Errorf(api.Conflict, "task %s is still queued; wait until it is working, or cancel it", id)
	}
	select {
	case <-t.started:
		return t, c.couldStart(who, t.member, t.status().Turn)
	case <-t.done:
		return nil, ended(id, t.status().State)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func ended(id string, state api.State) error {
	return api.Errorf(api.TaskEnded, "task %s is %s; to go on, send a message with its contextId and no taskId", id, state)
}

// checkUnchanged allows a message to a running task to repeat the turn's picks, and no others.
func (t *task) checkUnchanged(who api.Caller, picks api.Choices) error {
	turn := t.status().Turn
	picks.Sandbox, picks.Approvals = cmp.Or(picks.Sandbox, turn.Sandbox), cmp.Or(picks.Approvals, turn.Approvals)
	selection, err := t.member.Entry().Resolve(picks.Request, turn.Selection)
	if err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	if picks.Cwd != "" {
		if picks.Cwd, err = t.core.reach(who, picks.Cwd); err != nil {
			return api.Errorf(api.Invalid, "cwd: %v", err)
		}
	}
	same := func(picked, running string) bool { return picked == "" || picked == running }
	if !reflect.DeepEqual(selection, turn.Selection) || !same(picks.Executor, turn.Executor) || !same(picks.Cwd, turn.Cwd) || picks.Env != nil ||
		!same(picks.Instructions, t.turn.Instructions) || !same(string(picks.OutputSchema), string(t.turn.OutputSchema)) {
		return api.Errorf(api.Invalid, "a message to a running task cannot change its model, sandbox or other picks; leave them out, or send it as a new turn")
	}
	return nil
}

// answer gives the task's open request its reply. It returns neither a stream nor an error if the
// message is no reply, and so steers.
func (t *task) answer(m api.Message, digest []byte) (*Stream, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := t.open
	switch {
	case open == nil && isReply(m.Parts, t.asked):
		return nil, api.Errorf(api.Conflict, "task %s has no open request, so this reply is stale; to steer with these words, set metadata.pillion.steer", t.record.ID)
	case open == nil:
		return nil, nil
	}
	reply, err := readReply(open.Request, m.Parts, t.asked[:len(t.asked)-1])
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(open.Questions, func(q executor.Question) bool { return q.Secret }) {
		m.Parts, digest = []api.Part{{Text: "(the reply to a secret question, not stored)"}}, nil
	}
	if err := t.advance(api.Working, nil, &m, digest); err != nil {
		return nil, pluginError(err)
	}
	t.open = nil
	t.clock.resume()
	open.reply <- reply
	return t.newStream(), nil
}

// steer passes a message to the running turn, and stores it once it has arrived. The message's lock
// keeps a second sending back until then; after a crash between the two, the task has ended.
func (t *task) steer(ctx context.Context, who api.Caller, m api.Message, digest []byte) (*Stream, error) {
	entry := t.member.Entry()
	if !entry.Capabilities.Steer || t.turn.Operation != nil {
		return nil, api.Errorf(api.Unsupported, "this task of %s cannot be steered; send the message without taskId to queue it as the next turn", entry.ID)
	}
	input, err := t.core.readInput(who, entry, t.status().Turn, m.Parts)
	if err != nil {
		return nil, err
	}
	if err := t.client.Steer(ctx, t.turn, input); err != nil {
		return nil, pluginError(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.store(func(tx *journal.Tx) { m = tx.AddMessage(t.record, m, digest) }); err != nil {
		return nil, api.Errorf(api.OutcomeUnknown, "the message reached the turn, but %v", err)
	}
	t.record.History = append(t.record.History, m)
	t.announce()
	return t.newStream(), nil
}
