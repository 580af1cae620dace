package core

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/sandbox"
)

const delegateTool = "delegate"

// delegateTools returns the tool with which an executor's agent hands work to others, if it may.
func delegateTools(m *fleet.Member) []executor.Tool {
	if len(m.Config.Delegates) == 0 {
		return nil
	}
	ids, _ := json.Marshal(m.Config.Delegates)
	return []executor.Tool{{
		Name:        delegateTool,
		Description: "Give a task to another agent and wait for its answer. It sees nothing of this conversation, so say all that it needs.",
		Schema: fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"required":["executor","prompt"],"properties":{`+
			`"executor":{"type":"string","enum":%s,"description":"The agent to ask."},"prompt":{"type":"string","description":"The whole task."}}}`, ids),
	}}
}

// CallTool implements executor.Sink. It runs a child task in a conversation of its own, so that it
// never queues behind its parent, and returns only once that has ended.
func (t *task) CallTool(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	var args struct{ Executor, Prompt string }
	delegates := t.member.Config.Delegates
	switch err := json.Unmarshal(arguments, &args); {
	case name != delegateTool || len(delegates) == 0:
		return "", fmt.Errorf("there is no tool %q", name)
	case err != nil || !slices.Contains(delegates, args.Executor):
		return "", fmt.Errorf("give a prompt, and one of these as executor: %s", strings.Join(delegates, ", "))
	case t.depth() >= t.core.Config().Limits.DelegationDepth:
		return "", errors.New("the limit of delegation depth is reached; do this task yourself")
	}
	m := api.Text(args.Prompt)
	m.ID, m.Role, m.Choices.Executor = newID(), api.User, args.Executor
	stream, err := t.core.begin(ctx, order{who: t.who, message: m, parent: t})
	if err != nil {
		return "", err
	}
	stream.Close()
	child := stream.task
	select {
	case <-child.done:
	case <-ctx.Done():
		child.cancel(errCanceled)
		<-child.done
	}
	result := child.snapshot()
	if result.State != api.Completed {
		return "", fmt.Errorf("the task of %s ended as %s: %w", args.Executor, result.State, cmp.Or(result.Turn.Error, &executor.Error{Message: "it was cancelled"}))
	}
	return result.Answer(), nil
}

func (t *task) depth() int {
	if t.parent == nil {
		return 0
	}
	return t.parent.depth() + 1
}

// childChoices gives a child its parent's folder, and the widest sandbox that is within both its
// parent's and its own executor's limit. They hold only for the very entry that they were made from.
func (t *task) childChoices(target *fleet.Member, entry catalog.Executor) (api.Choices, error) {
	picks := api.Choices{Executor: entry.ID, Request: catalog.Request{Approvals: catalog.Decline}}
	if !entry.Capabilities.Remote {
		picks.Cwd = t.record.Turn.Cwd
	}
	if entry.Capabilities.Env && t.turn.Env != nil {
		picks.Env = map[string]string{}
		for _, variable := range t.turn.Env {
			name, value, _ := strings.Cut(variable, "=")
			picks.Env[name] = value
		}
	}
	limit := cmp.Or(t.turn.Sandbox, sandbox.ReadOnly)
	if limit == sandbox.WorkspaceWrite && reachesFurther(enforced(target.Config, entry), enforced(t.member.Config, t.member.Entry())) {
		limit = sandbox.ReadOnly
	}
	for _, name := range entry.Sandboxes {
		if mode := sandbox.Mode(name); mode.Within(limit) && mode.Within(target.Config.MaxSandbox) {
			picks.Sandbox = name
		}
	}
	if picks.Sandbox == "" && entry.DefaultSandbox != "" && !entry.Capabilities.Remote {
		return picks, fmt.Errorf("%s has no sandbox as narrow as this turn's", entry.ID)
	}
	return picks, nil
}

// enforced returns an executor's configuration with what its sandbox allows in any case.
func enforced(c config.Executor, e catalog.Executor) config.Executor {
	if e.Capabilities.LooseSandbox {
		c.Network, c.GitWrite = true, true
	}
	return c
}

// reachesFurther reports whether workspace-write allows more on child than on parent.
func reachesFurther(child, parent config.Executor) bool {
	return child.Network && !parent.Network || child.GitWrite && !parent.GitWrite ||
		slices.ContainsFunc(child.WritableRoots, func(root string) bool { return !sandbox.AnyContains(parent.WritableRoots, root) })
}
