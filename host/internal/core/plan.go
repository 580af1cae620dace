package core

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
	"github.com/pillion-dev/pillion/sandbox"
)

// plan turns an order into a task with concrete values, or refuses it. It notes in the conversation
// what later turns inherit, and stores nothing.
func (c *Core) plan(ctx context.Context, o order, conversation *journal.Context) (*task, error) {
	isNew := conversation.Key == 0
	picks := o.message.Choices
	if picks.Steer {
		return nil, api.Errorf(api.Invalid, "steer needs the taskId of the running task")
	}
	defaults, err := c.defaults(ctx, o, conversation)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(conversation.Executor, picks.Executor, defaults.Executor)
	if picks.Executor != "" && picks.Executor != id {
		return nil, api.Errorf(api.Invalid, "context %q is with %s and cannot change to %.80q; start a new context", conversation.ID, id, picks.Executor)
	}
	member, entry, err := c.await(ctx, o.who, id)
	if err != nil {
		return nil, err
	}
	if o.parent != nil {
		picks, err = o.parent.childChoices(member, entry)
	} else {
		picks, err = c.applyAliases(member, picks, o.message.Metadata)
	}
	if err != nil {
		return nil, err
	}
	if defaults.Executor == "" || defaults.Executor == entry.ID {
		picks = withDefaults(picks, defaults)
	}
	if !isNew && picks.Instructions != "" && picks.Instructions != conversation.Instructions {
		return nil, api.Errorf(api.Invalid, "instructions are set with a context's first message and cannot change; start a new context")
	}
	cwd, err := c.cwd(o.who, entry, picks.Cwd, conversation.Cwd)
	if err != nil {
		return nil, err
	}
	if !isNew && cwd != conversation.Cwd && entry.Capabilities.FixedCwd {
		return nil, api.Errorf(api.Invalid, "%s cannot move a conversation, and this one is in %s; leave cwd out, or start a new context", entry.ID, conversation.Cwd)
	}
	if conversation.Executor = entry.ID; isNew || entry.Readiness == catalog.Ready {
		conversation.Cwd = cwd
	}
	conversation.Instructions = cmp.Or(conversation.Instructions, picks.Instructions)

	t := newTask(c, o, member, conversation)
	if entry.Readiness != catalog.Ready {
		// There is nothing to check the picks against. A failed task gives the reason to any client.
		t.cancel(fleet.NotReady(entry))
		return t, nil
	}
	selection, err := entry.Resolve(picks.Request, catalog.Selection{Model: conversation.Model, Effort: conversation.Effort, Options: conversation.Options})
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	conversation.Model, conversation.Effort, conversation.Options = selection.Model, selection.Effort, selection.Options
	t.record.Turn.Selection = selection
	t.turn = &executor.Turn{
		ID: t.record.ID, Operation: o.operation, Sink: t,
		Model: selection.Model, Effort: selection.Effort, Options: selection.Options,
		Sandbox: sandbox.Mode(selection.Sandbox), Approvals: selection.Approvals == catalog.Ask,
		OutputSchema: picks.OutputSchema, Instructions: conversation.Instructions, Tools: delegateTools(member),
	}
	if t.turn.Env, err = c.commandEnv(o.who, member, picks.Env); err != nil {
		return nil, err
	}
	if err := checkCapabilities(entry, t.turn); err != nil {
		return nil, err
	}
	if o.operation == nil {
		t.turn.Input, err = c.readInput(o.who, entry, t.record.Turn, o.message.Parts)
	}
	return t, err
}

// defaults asks the embedder's hook. A conversation that exists takes only what is never inherited,
// and a delegated one takes its values from its parent.
func (c *Core) defaults(ctx context.Context, o order, conversation *journal.Context) (api.Choices, error) {
	if c.options.Defaults == nil || o.parent != nil {
		return api.Choices{}, nil
	}
	d, err := c.options.Defaults(ctx, o.who, conversation.ID)
	if err != nil {
		return d, api.Errorf(api.Invalid, "%v", err)
	}
	if conversation.Key != 0 {
		d = api.Choices{Executor: d.Executor, Request: catalog.Request{Sandbox: d.Sandbox, Approvals: d.Approvals}}
	}
	return d, nil
}

func withDefaults(p, d api.Choices) api.Choices {
	if p.Model == (catalog.Choice{}) || p.Model == d.Model { // A default effort may not suit another model.
		p.Model, p.Effort = d.Model, cmp.Or(p.Effort, d.Effort)
		if len(d.Options) > 0 {
			options := maps.Clone(d.Options)
			maps.Copy(options, p.Options)
			p.Options = options
		}
	}
	p.Sandbox, p.Approvals = cmp.Or(p.Sandbox, d.Sandbox), cmp.Or(p.Approvals, d.Approvals)
	p.Cwd, p.Instructions = cmp.Or(p.Cwd, d.Cwd), cmp.Or(p.Instructions, d.Instructions)
	return p
}

func checkCapabilities(e catalog.Executor, t *executor.Turn) error {
	var key string
	switch can := e.Capabilities; {
	case t.OutputSchema != nil && !can.OutputSchema:
		key = "outputSchema"
	case t.Instructions != "" && !can.Instructions:
		key = "instructions"
	case t.Env != nil && !can.Env:
		key = "env"
	case t.OutputSchema != nil:
		if _, err := compileSchema(t.OutputSchema); err != nil || t.OutputSchema[0] != '{' {
			return api.Errorf(api.Invalid, "outputSchema must be a JSON Schema, as an object: %v", cmp.Or[any](err, "it is another kind of value"))
		}
		return nil
	default:
		return nil
	}
	return api.Errorf(api.Invalid, "%s does not take %s; leave it out, or pick an executor whose capabilities list it", e.ID, key)
}

// commandEnv filters the owner's environment as the host's own would be on its way to a command.
func (c *Core) commandEnv(who api.Caller, m *fleet.Member, env map[string]string) ([]string, error) {
	if len(env) == 0 {
		return nil, nil
	}
	if !who.Owner {
		return nil, api.Errorf(api.Invalid, "only the host's owner may send env; leave it out")
	}
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	return fleet.CommandEnv(c.Config(), m.Config, environ), nil
}

// couldStart refuses a caller that could not have started that turn.
func (c *Core) couldStart(who api.Caller, m *fleet.Member, turn api.Turn) error {
	entry := m.Limit(m.Entry(), who)
	var beyond string
	switch {
	case who.Owner:
		return nil
	case !who.MayUse(m.ID):
		beyond = "executor"
	case turn.Sandbox != "" && !slices.Contains(entry.Sandboxes, turn.Sandbox):
		beyond = "sandbox"
	case turn.Approvals != "" && !slices.Contains(entry.Approvals, turn.Approvals):
		beyond = "approvals"
	case turn.Operation != "" && !slices.ContainsFunc(entry.Operations, func(o catalog.Operation) bool { return o.Name == turn.Operation }):
		beyond = "operation"
	case !c.mayWorkIn(who, turn.Cwd):
		beyond = "cwd"
	default:
		return nil
	}
	return api.Errorf(api.Forbidden, "its %s is beyond your rights, and a caller may join only what it could have started", beyond)
}
