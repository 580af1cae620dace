package host_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

func TestDelegation(t *testing.T) {
	loose := newAgent("loose")
	parent, child := newAgent("parent"), newAgent("child")
	parent.scripts["to"] = func(ctx context.Context, t *executor.Turn) error { // to EXECUTOR PROMPT
		words := strings.SplitN(t.Prompt(), " ", 3)
		arguments, _ := json.Marshal(map[string]string{"executor": words[1], "prompt": words[2]})
		answer, err := t.CallTool(ctx, "delegate", arguments)
		if err != nil {
			answer = err.Error()
		}
		return t.Say(ctx, answer)
	}
	h := start(t, host.Config{DefaultExecutor: "parent", Limits: config.Limits{DelegationDepth: 2}, Executors: map[string]config.Executor{
		"parent": {Delegates: []string{"parent", "child", "online", "loose"}},
		"child":  {Sandbox: sandbox.FullAccess, Approvals: "ask"},
		"loose":  {Sandbox: sandbox.WorkspaceWrite},
		"online": {Plugin: "child", Sandbox: sandbox.WorkspaceWrite, Network: true},
	}}, host.Options{}, parent, child, loose)

	for _, c := range []struct {
		to           string
		parent, want sandbox.Mode
	}{
		{"child", sandbox.ReadOnly, sandbox.ReadOnly},
		{"child", sandbox.WorkspaceWrite, sandbox.WorkspaceWrite},
		{"online", sandbox.WorkspaceWrite, sandbox.ReadOnly}, // its workspace-write has a network, and the parent's has none
		{"online", sandbox.FullAccess, sandbox.WorkspaceWrite},
	} {
		task := run(t, h, picking(t, "to "+c.to+" hello", `{"approvals": "ask", "sandbox": "`+string(c.parent)+`"}`))
		if got := child.lastTurn(); task.Answer() != "echo: hello" || got.Sandbox != c.want || got.Approvals || got.Conversation.Cwd != task.Turn.Cwd {
			t.Errorf("from %s to %s: %q, by a turn with %+v", c.parent, c.to, task.Answer(), got)
		}
	}
	if run(t, h, picking(t, "to loose hello", `{"sandbox": "workspace-write"}`)); loose.lastTurn().Sandbox != sandbox.ReadOnly {
		t.Error("a child that could write git hooks may write, though its parent could not write those")
	}
	for prompt, want := range map[string]string{
		"to parent to child hello":           "echo: hello",
		"to parent to parent to child hello": "depth",
		"to stranger hello":                  "parent, child, online",
	} {
		if answer := run(t, h, api.Text(prompt)).Answer(); !strings.Contains(answer, want) {
			t.Errorf("%q gave %q", prompt, answer)
		}
	}

	task := send(t, h, api.Text("to child hang"))
	eventually(t, "the child", func() bool { return new(child.lastTurn()).Prompt() == "hang" })
	_, err := h.Cancel(t.Context(), task.ID)
	must(t, err)
	if got, _ := h.Task(t.Context(), child.lastTurn().ID); got.State != api.Canceled || got.Turn.Parent != task.ID {
		t.Errorf("once its parent has ended, the child is %+v", got.Status)
	}
}
