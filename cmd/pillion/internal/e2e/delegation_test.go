package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// delegatedPrompt stands for a child's script, whose steps would otherwise read as its parent's.
func delegatedPrompt(script string) string { return "please " + strings.ReplaceAll(script, "~", "-") }

// delegating is the step that has another executor run a script.
func delegating(h *rig.Host, id, script string) string {
	h.Model.Alias(delegatedPrompt(script), script)
	arguments, _ := json.Marshal(rig.Map{"executor": id, "prompt": delegatedPrompt(script)})
	return "call delegate " + string(arguments)
}

func childOf(t *testing.T, a rig.API, parent a2a.TaskID) api.Task {
	t.Helper()
	var page api.TaskPage
	a.Get(t, "/v1/tasks?limit=100&items=true", &page)
	return wantSole(t, "child task", slices.DeleteFunc(page.Tasks, func(task api.Task) bool { return task.Turn.Parent != string(parent) }))
}

func TestDelegation(t *testing.T) {
	t.Parallel()
	const guest, confined = "the-token-of-a-guest-0123456789", "the-token-for-one-executor-0123"
	h := rig.NewHost(t, rig.Options{
		Codex: rig.Map{"delegates": []string{rig.CodexID, "wide"}, "max_sandbox": "workspace-write", "approvals": "ask"},
		Config: rig.Map{"default_executor": rig.CodexID, "limits": rig.Map{"delegation_depth": 2}, "credentials": rig.Map{
			"guest": rig.Map{"secret": guest}, "confined": rig.Map{"secret": confined, "executors": []string{rig.CodexID}},
		}},
	})
	h.Configure(t, rig.Map{"executors": rig.Map{
		"wide": anotherCodex(t, h, rig.Map{"sandbox": "danger-full-access", "approvals": "ask"}, "features.default_mode_request_user_input = true"),
	}})
	h.Start(t)
	c := h.Client(t)

	alongside(t, "the child belongs to its parent's principal", func(t *testing.T) {
		parent := h.As(guest).Client(t).Ask(t, delegating(h, "wide", "say from the child"))
		wantSame(t, "the answer", rig.Answer(parent), "tool said: from the child")
		wantSame(t, "the tool", wantSole(t, "tool call", rig.Data[struct{ Tool string }](t, parent, "tool_call")).Tool, "delegate")
		child := childOf(t, h.As(guest), parent.ID)
		wantSame(t, "the child for another principal", h.Do(t, http.MethodGet, "/v1/tasks/"+child.ID, nil).Status, http.StatusNotFound)
		wantNoWords(t, strings.Join(h.Model.Requests("please say from the child")[1].Tools, " "), "delegate")
	})

	alongside(t, "it reaches only what the caller and the configuration allow", func(t *testing.T) {
		wantWords(t, rig.Answer(h.As(confined).Client(t).Ask(t, delegating(h, "wide", "gate forbidden"))), "wide")
		wantWords(t, rig.Answer(c.Ask(t, delegating(h, "nobody", "gate forbidden"))), "one of these")
	})

	alongside(t, "it is no wider than its parent", func(t *testing.T) {
		dir, outside := subfolder(t, h), rig.Dir(t)
		for _, mode := range []string{"read-only", "workspace-write"} {
			parent := c.Ask(t, delegating(h, "wide", "exec touch "+mode+" "+outside+"/stray"), inSandbox(mode, dir))
			turn := childOf(t, h.API, parent.ID).Turn
			wantSame(t, "the child's picks", turn.Sandbox+" "+turn.Cwd, mode+" "+dir)
		}
		wantSame(t, "the files", runIn(t, dir, "ls")+runIn(t, outside, "ls"), "workspace-write\n")
	})

	alongside(t, "it declines approvals", func(t *testing.T) {
		dir := subfolder(t, h)
		parent := c.Ask(t, delegating(h, "wide", model.Steps("escalate touch "+dir+"/a", colorQuestion)))
		wantSole(t, "declined artifact", rig.Artifacts(c.Task(t, a2a.TaskID(childOf(t, h.API, parent.ID).ID)), "declined"))
		wantOnDisk(t, dir+"/a", false)
	})

	alongside(t, "its failure is told to the parent", func(t *testing.T) {
		wantWords(t, rig.Answer(c.Ask(t, delegating(h, "wide", "status 400"))), "failed", "scripted failure")
	})

	alongside(t, "it is cancelled with its parent", func(t *testing.T) {
		dir := subfolder(t, h)
		s := c.Stream(t, delegating(h, "wide", slowWrite(dir)), inSandbox("workspace-write", dir))
		rig.Wait(t, "the child's command", func() bool { return onDisk(dir + "/a") })
		rig.WantState(t, c.Cancel(t, s.Task.ID), a2a.TaskStateCanceled)
		wantSame(t, "the child's state", childOf(t, h.API, s.Task.ID).State, api.Canceled)
		wantStopped(t, h, dir)
	})

	alongside(t, "a chain on the parent's own executor ends at the depth limit", func(t *testing.T) {
		h.Model.Alias("pass it on", `call delegate {"executor":"`+rig.CodexID+`","prompt":"pass it on"}`)
		answer := rig.Answer(c.Ask(t, "pass it on"))
		wantWords(t, answer, "depth")
		wantSame(t, "tasks in the chain", strings.Count(answer, "tool said"), 3)
	})
}
