package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// TestOneHostServesEveryAgent holds all that needs OpenCode or Gemini, which are slow to start.
func TestOneHostServesEveryAgent(t *testing.T) {
	t.Parallel()
	remote := rig.StartHost(t, rig.Options{Codex: rig.Map{"approvals": "ask", "max_sandbox": "workspace-write"}})
	h := rig.NewHost(t, rig.Options{Model: remote.Model, Codex: rig.Map{"delegates": []string{"opencode", "remote"}}})
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{
		"opencode": rig.OpenCode(t, h.Model, "ask").Executor(), "gemini": rig.Gemini(t, h.Model).Executor(), "remote": remotePillion(remote),
	}})
	h.Configure(t, rig.Map{"executors": rig.Map{
		"opencode": rig.Map{"approvals": "ask", "max_sandbox": "workspace-write"}, "remote": rig.Map{"approvals": "ask"},
	}})
	installPlugin(t, h, rig.Build(t, "./examples/echo"))
	h.Start(t)
	t.Cleanup(func() {
		h.Kill(t)
		if left := h.Survivors(orphanLimit); len(left) > 0 {
			t.Errorf("after SIGKILL of the host these live: %v", left)
		}
	})
	c := h.Client(t)

	for _, id := range []string{rig.CodexID, "opencode", "gemini", "echo", "remote"} {
		alongside(t, "two turns and a cancel on "+id, func(t *testing.T) {
			entry := untilListed(t, h.API, id, catalog.Ready)
			first := c.Stream(t, "say first on "+id, onExecutor(id)).Finish(t)
			rig.WantState(t, first, a2a.TaskStateCompleted)
			second := c.Ask(t, "say second on "+id, rig.After(first))
			wantSame(t, "the first answer", strings.TrimPrefix(rig.Answer(first), "say "), "first on "+id)
			wantSame(t, "the second answer", strings.TrimPrefix(rig.Answer(second), "say "), "second on "+id)
			wantSame(t, "the executor", rig.Meta(t, second).Executor, id)

			// To the model this is silence after one word; to echo, minutes of words.
			endless := c.Stream(t, model.Steps("hang", "tag"+strings.Repeat(" x", 12_000)), rig.After(first))
			endless.UntilText(t, "hang")
			rig.WantState(t, c.Cancel(t, endless.Task.ID), a2a.TaskStateCanceled)
			rig.WantState(t, endless.Finish(t), a2a.TaskStateCanceled)

			if id != "echo" {
				wantSame(t, "what the model saw", strings.Join(h.Model.Last("second on "+id).Users, "|"), "say first on "+id+"|say second on "+id)
				wantSame(t, "the model is in the catalog", slices.ContainsFunc(entry.Models, func(m catalog.Model) bool { return m.ID == rig.Meta(t, second).Model }), true)
			}
		})
	}

	alongside(t, "approvals on OpenCode", func(t *testing.T) {
		dir := subfolder(t, h)
		approvalFlow(t, h, rig.Map{"executor": "opencode", "sandbox": "workspace-write", "cwd": dir}, "exec", dir)
	})

	alongside(t, "approvals through a second Pillion", func(t *testing.T) {
		approvalFlow(t, h, rig.Map{"executor": "remote"}, "escalate", subfolder(t, remote))
	})

	alongside(t, "Codex delegates to OpenCode", func(t *testing.T) {
		parent := c.Ask(t, delegating(h, "opencode", "say from OpenCode"))
		wantSame(t, "the answer", rig.Answer(parent), "tool said: from OpenCode")
		wantSame(t, "who asked the model", h.Model.Requests(delegatedPrompt("say from OpenCode"))[1].Path, "/v1/chat/completions")
		child := childOf(t, h.API, parent.ID)
		wantSame(t, "its picks", child.Turn.Sandbox+" "+child.Turn.Approvals, "read-only decline")
	})

	alongside(t, "Codex delegates to a remote agent, and cancels", func(t *testing.T) {
		parent := c.Ask(t, delegating(h, "remote", "exec pwd"))
		wantWords(t, rig.Answer(parent), remote.Workspace)

		s := c.Stream(t, delegating(h, "remote", "gate far-away"), rig.After(parent))
		reachGate(t, h, "far-away")
		rig.WantState(t, c.Cancel(t, s.Task.ID), a2a.TaskStateCanceled)
		var page api.TaskPage
		remote.Get(t, "/v1/tasks?history=true", &page)
		there := slices.DeleteFunc(page.Tasks, func(task api.Task) bool { return task.History[0].Parts[0].Text != delegatedPrompt("gate far-away") })
		wantSame(t, "the state on the remote host", wantSole(t, "remote task", there).State, api.Canceled)
	})
}

// remotePillion returns the entry that makes another host an executor.
func remotePillion(remote *rig.Host) rig.Map {
	return rig.Map{"plugin": "a2a", "settings": rig.Map{"url": remote.URL, "token": remote.Token}}
}
