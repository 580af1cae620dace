package rig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Other tests trust the rig's view of a stream and of the process tree, so both are checked here.
func TestHost(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	stream := h.Client(t).Stream(t, model.Steps("exec echo hello", "stream 50", "gate half", "say done"))
	stream.UntilText(t, "w000049")

	for _, role := range []rig.Role{rig.RoleHost, rig.RoleKeeper, rig.RolePlugin} {
		if p := h.Process(t, role); !strings.Contains(p.Line, "pillion") {
			t.Errorf("%v is not ours", p)
		}
	}
	agent := h.Process(t, rig.RoleAgent)
	if !strings.HasPrefix(agent.Line, rig.Codex(t)) {
		t.Errorf("%v is not Codex", agent)
	}
	if !slices.ContainsFunc(h.Survivors(0), func(p rig.Process) bool { return p.Pid == agent.Pid }) {
		t.Errorf("the running %v does not count as a survivor", agent)
	}

	h.Model.Gate("half").Open()
	streamed := stream.Finish(t)
	rig.WantState(t, streamed, a2a.TaskStateCompleted)
	h.Restart(t)
	if agent.Alive() {
		t.Errorf("%v outlived a restart", agent)
	}
	for _, task := range []*a2a.Task{streamed, h.Owner.Client(t).Task(t, streamed.ID)} {
		if got, want := rig.Answer(task), model.Text("stream 50")+"done"; got != want {
			t.Errorf("the answer is %q, want %q", got, want)
		}
		if ran := rig.Meta(t, task); ran.Cwd != h.Workspace || len(rig.Data[rig.Map](t, task, "command")) == 0 {
			t.Errorf("the task ran with %+v and has the artifacts %v", ran, task.Artifacts)
		}
	}
}
