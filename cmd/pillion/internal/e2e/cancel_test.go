package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// slowWrite makes dir/a at once and dir/b much later. Its shell, the only process that could make
// b, names dir in its command line.
func slowWrite(dir string) string {
	return model.Steps(fmt.Sprintf("exec touch %s/a; sleep 200; touch %[1]s/b", dir), "hang")
}

func wantStopped(t *testing.T, h *rig.Host, dir string) {
	t.Helper()
	if left := commandsWith(h, dir+"/b"); len(left) > 0 {
		t.Errorf("the task has ended, yet its command runs: %v", left)
	}
	wantOnDisk(t, filepath.Join(dir, "b"), false)
}

func cancelStopsCommand(t *testing.T, h *rig.Host) {
	c, dir, otherDir := h.Client(t), subfolder(t, h), subfolder(t, h)
	first := c.Ask(t, "say before the cancel")
	doomed := c.Stream(t, slowWrite(dir), rig.After(first), inSandbox("workspace-write", dir))
	other := c.Stream(t, slowWrite(otherDir), inSandbox("workspace-write", otherDir))
	rig.Wait(t, "both commands", func() bool { return onDisk(dir+"/a") && onDisk(otherDir+"/a") })

	rig.WantState(t, c.Cancel(t, doomed.Task.ID), a2a.TaskStateCanceled)
	wantStopped(t, h, dir)
	rig.WantState(t, doomed.Finish(t), a2a.TaskStateCanceled)
	if _, err := c.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: first.ID}); !errors.Is(err, a2a.ErrTaskNotCancelable) {
		t.Errorf("cancelling a completed task gave %v", err)
	}

	rig.WantState(t, c.Task(t, other.Task.ID), a2a.TaskStateWorking)
	if len(commandsWith(h, otherDir+"/b")) == 0 {
		t.Error("the other context's command was stopped too")
	}
	c.Cancel(t, other.Task.ID)
	wantHistory(t, h, first, "say before the cancel", slowWrite(dir))
}

func cancelRacesStart(t *testing.T, h *rig.Host) {
	c, dir := h.Client(t), subfolder(t, h)
	warm := c.Ask(t, "say before the races")
	for _, delay := range []time.Duration{0, 3, 10, 30, 90} {
		for _, context := range []*a2a.Task{{}, warm} {
			task := c.Send(t, slowWrite(dir), rig.After(context), inSandbox("workspace-write", dir), rig.Immediately)
			time.Sleep(delay * time.Millisecond)
			rig.WantState(t, c.Cancel(t, task.ID), a2a.TaskStateCanceled)
			wantStopped(t, h, dir)
			if context != warm { // A thread that was cut short so early must still resume.
				h.Post(t, "/v1/contexts/"+task.ContextID+"/release", nil, nil)
			}
			wantSame(t, "the next answer", rig.Answer(c.Ask(t, "say still here", rig.After(task))), "still here")
		}
	}
	wantStopped(t, h, dir)
	wantHistory(t, h, warm, "say before the races")
}
