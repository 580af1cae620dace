package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// Rights are all that the model may do.
type Rights struct {
	Folder     string // absolute, and free of links
	MaxSandbox sandbox.Mode
	Approve    bool
	Remote     bool
}

// id returns a name for the host to store that no other folder's bridge makes from the same words.
func (r Rights) id(words ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return fmt.Sprintf("%s%x", r.idPrefix(), sum[:12])
}

func (r Rights) idPrefix() string {
	sum := sha256.Sum256([]byte(r.Folder))
	return fmt.Sprintf("mcp-%x-", sum[:8])
}

// reaches reports whether a conversation or a task is this folder's. One that works on another
// machine has no cwd, so its context's id says where it was started.
func (r Rights) reaches(contextID, cwd string) bool {
	return sandbox.Contains(r.Folder, cwd) || r.Remote && cwd == "" && strings.HasPrefix(contextID, r.idPrefix())
}

// task fetches a task. Another folder's cannot be told from one that does not exist.
func (c *call) task(ctx context.Context, id string) (api.Task, error) {
	task, err := c.host.Task(ctx, id)
	if missing(err) || err == nil && !c.reaches(task.ContextID, task.Turn.Cwd) {
		return api.Task{}, api.Errorf(api.TaskNotFound, "this folder has no task %q", id)
	}
	return task, err
}

// conversation is like task.
func (c *call) conversation(ctx context.Context, id string) (api.Context, error) {
	conversation, err := c.host.Context(ctx, id)
	if missing(err) || err == nil && !c.reaches(conversation.ID, conversation.Cwd) {
		return api.Context{}, api.Errorf(api.NotFound, "this folder has no conversation %q", id)
	}
	return conversation, err
}

func missing(err error) bool {
	return api.CodeOf(err) == api.NotFound || api.CodeOf(err) == api.TaskNotFound
}

// mayJoin refuses a task that the model could not have started.
func (c *call) mayJoin(ctx context.Context, taskID string) error {
	task, err := c.task(ctx, taskID)
	if err != nil {
		return err
	}
	if task.Turn.Operation != "" {
		return &failure{api.Forbidden, "this task is an operation, which you could not have started", giveUp, "Leave it to whoever started it."}
	}
	return c.covers(task.Turn)
}

// covers refuses a turn that is beyond the rights, whether it is to be started, joined or continued.
func (r Rights) covers(turn api.Turn) error {
	switch {
	case turn.Cwd == "" && !r.Remote:
		return needs("--remote", turn.Executor+" works on another machine")
	case turn.Sandbox != "" && !sandbox.Mode(turn.Sandbox).Within(r.MaxSandbox):
		return needs("--max-sandbox "+turn.Sandbox, "the turn has the sandbox "+turn.Sandbox)
	case turn.Approvals == catalog.Ask && !r.Approve:
		return needs("--approve", "the turn asks for approvals")
	}
	return nil
}

func needs(flag, why string) error {
	return &failure{api.Forbidden, why + ", which is beyond your rights", giveUp,
		"Work in a turn of your own within what pillion_status shows, or ask the user to start pillion mcp with " + flag + "."}
}

// sandboxes returns those of an executor that the model may pick, narrowest first.
func (r Rights) sandboxes(e catalog.Executor) []string {
	return slices.DeleteFunc(slices.Clone(e.Sandboxes), func(name string) bool { return !sandbox.Mode(name).Within(r.MaxSandbox) })
}

// defaults returns what a turn runs with unless the model picks: the configured sandbox, narrowed to
// the rights if it can be, and requests that wait if the model may answer them.
func (r Rights) defaults(e catalog.Executor) api.Turn {
	turn := api.Turn{Executor: e.ID, Selection: catalog.Selection{Sandbox: e.DefaultSandbox, Approvals: catalog.Decline}}
	if allowed := r.sandboxes(e); len(allowed) > 0 && !slices.Contains(allowed, turn.Sandbox) {
		turn.Sandbox = allowed[len(allowed)-1]
	}
	if r.Approve && slices.Contains(e.Approvals, catalog.Ask) {
		turn.Approvals = catalog.Ask
	}
	if !e.Capabilities.Remote {
		turn.Cwd = r.Folder
	}
	return turn
}
