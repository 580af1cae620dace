package core

import (
	"context"
	"encoding/json"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// Operate runs one of the operations that an executor declares. A long one returns its task at once.
func (c *Core) Operate(ctx context.Context, who api.Caller, executorID, name string, call api.OperationCall) (api.OperationResult, error) {
	var result api.OperationResult
	m, entry, err := c.namedExecutor(ctx, who, executorID)
	if err != nil {
		return result, err
	}
	if len(call.Params) == 0 || string(call.Params) == "null" {
		call.Params = []byte("{}")
	}
	declared, err := checkCall(who, m.Entry(), name, call)
	if err != nil {
		return result, err
	}
	operation := executor.Operation{Name: name, Params: call.Params}
	operate := func(conversation executor.Conversation, turn string) func(context.Context, *executor.Client) error {
		return func(ctx context.Context, client *executor.Client) (err error) {
			result.Result, err = client.Operate(ctx, executor.Call{Operation: operation, Conversation: conversation, Turn: turn})
			return err
		}
	}

	switch {
	case declared.Long:
		result.Task, err = c.beginOperation(ctx, who, m.ID, operation, call)
	case declared.Scope == catalog.ScopeTask:
		var t *task
		if t, err = c.runningTask(ctx, who, call.TaskID, call.ContextID); err != nil {
			return result, err
		}
		if t.member.ID != m.ID {
			return result, api.Errorf(api.Invalid, "task %s runs on %s, not on %s", call.TaskID, t.member.ID, m.ID)
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err = pluginError(operate(t.conversation(), t.record.ID)(ctx, t.client))
	case declared.Scope == catalog.ScopeContext:
		err = c.withContext(ctx, who, call.ContextID, func(conversation *journal.Context) (err error) {
			if conversation.Executor != m.ID {
				return api.Errorf(api.Invalid, "context %q is with %s, not with %s", conversation.ID, conversation.Executor, m.ID)
			}
			if conversation.Cwd, err = c.cwd(who, entry, call.Cwd, conversation.Cwd); err != nil {
				return err
			}
			return c.withPlugin(ctx, m, func(ctx context.Context, client *executor.Client) error {
				if err := c.lend(ctx, conversation, m, client); err != nil {
					return err
				}
				return operate(forPlugin(conversation), "")(ctx, client)
			})
		})
	default:
		entry.DefaultSandbox = "" // It runs no turn, so it can do without a workspace.
		var cwd string
		if cwd, err = c.cwd(who, entry, call.Cwd, ""); err == nil {
			err = c.withPlugin(ctx, m, operate(executor.Conversation{Cwd: cwd}, ""))
		}
	}
	return result, err
}

// checkCall checks a call against its operation's declaration.
func checkCall(who api.Caller, e catalog.Executor, name string, call api.OperationCall) (catalog.Operation, error) {
	o, err := e.Operation(name)
	switch {
	case err != nil && len(e.Operations) == 0 && e.Readiness != catalog.Ready:
		return o, pluginError(fleet.NotReady(e))
	case err != nil:
		return o, api.Errorf(api.NotFound, "%v", err)
	case !fleet.MayRun(who, o) && (o.Risk == catalog.RiskWrite || o.Risk == catalog.RiskExecute):
		return o, api.Errorf(api.Forbidden, "%s needs a credential with may_operate", name)
	case !fleet.MayRun(who, o):
		return o, api.Errorf(api.Forbidden, "only the host's owner may run %s", name)
	case (o.Scope == catalog.ScopeTask) != (call.TaskID != ""):
		return o, api.Errorf(api.Invalid, "%s has the scope %s; taskId goes with the scope task, and only with that", name, o.Scope)
	case o.Scope == catalog.ScopeContext && call.ContextID == "":
		return o, api.Errorf(api.Invalid, "%s acts on a conversation; name its contextId", name)
	case o.Scope == catalog.ScopeExecutor && !o.Long && call.ContextID != "":
		return o, api.Errorf(api.Invalid, "%s does not act on a conversation; leave contextId out", name)
	case !o.Long && call.Sandbox != "":
		return o, api.Errorf(api.Invalid, "%s runs no task; leave sandbox out", name)
	}
	if err := fits(o.Params, call.Params); err != nil {
		return o, api.Errorf(api.Invalid, "the params of %s do not fit its schema in the catalog: %v", name, err)
	}
	return o, nil
}

func (c *Core) beginOperation(ctx context.Context, who api.Caller, executorID string, o executor.Operation, call api.OperationCall) (*api.Task, error) {
	if call.ContextID != "" {
		if _, err := c.conversation(who, call.ContextID); err != nil {
			return nil, err
		}
	}
	data, err := json.Marshal(struct {
		Operation executor.Operation `json:"operation"`
	}{o})
	if err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	stream, err := c.begin(ctx, order{who: who, operation: &o, message: api.Message{
		ID: newID(), ContextID: call.ContextID, Role: api.User, Parts: []api.Part{{Data: data}},
		Choices: api.Choices{Executor: executorID, Cwd: call.Cwd, Request: catalog.Request{Sandbox: call.Sandbox}},
	}})
	if err != nil {
		return nil, err
	}
	stream.Close()
	return &stream.Task, nil
}

func (t *task) conversation() executor.Conversation {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.turn.Conversation
}
