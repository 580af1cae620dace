package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// orphanLimit is the promise: this long after a process dies, nothing below it is alive.
const orphanLimit = 2 * time.Second

// startStubbornTurn returns a turn whose commands ignore SIGTERM, one in a session of its own.
func startStubbornTurn(t *testing.T, h *rig.Host, options ...rig.Option) *rig.Stream {
	t.Helper()
	script := model.Steps("say started ", "exec trap '' TERM HUP; setsid -f sleep 301; sleep 302; true", "hang")
	s := h.Client(t).Stream(t, script, options...)
	rig.Wait(t, "the commands", func() bool {
		commands := h.Processes(rig.RoleCommand)
		return !slices.ContainsFunc([]string{"sleep 301", "sleep 302"}, func(line string) bool {
			return !slices.ContainsFunc(commands, func(p rig.Process) bool { return p.Line == line })
		})
	})
	s.UntilText(t, "started")
	return s
}

func TestNothingIsLeftRunning(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"sandbox": "danger-full-access"}})
	const opening = "say the opening"
	first := h.Client(t).Ask(t, opening)

	for _, role := range []rig.Role{rig.RoleAgent, rig.RolePlugin} {
		t.Run(fmt.Sprint("SIGKILL of the ", role), func(t *testing.T) {
			s := startStubbornTurn(t, h, rig.After(first))
			below := h.Tree()[1:]
			rig.Check(t, h.Process(t, role).Kill())
			if left := rig.Survivors(below, orphanLimit); len(left) > 0 {
				t.Errorf("still alive: %v", left)
			}
			task := s.Finish(t)
			wantFailure(t, task, "outcome_unknown")
			wantSame(t, "retryable", rig.Meta(t, task).Error.Retryable, false)
			wantHistory(t, h, task, opening)
		})
	}

	for _, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(fmt.Sprint("the host is ", signal), func(t *testing.T) {
			s := startStubbornTurn(t, h, rig.After(first))
			h.Signal(t, signal)
			limit := orphanLimit
			if signal == syscall.SIGTERM {
				limit = 3 * time.Second // dispose_grace
			}
			if left := h.Survivors(limit); len(left) > 0 {
				t.Errorf("still alive: %v", left)
			}
			if code := h.Wait(t); signal == syscall.SIGTERM {
				wantSame(t, "the exit code", code, 0)
				rig.WantState(t, s.Finish(t), a2a.TaskStateFailed)
			}
			h.Start(t)
			wantFailure(t, h.Client(t).Task(t, s.Task.ID), "outcome_unknown")
			wantHistory(t, h, s.Task, opening)
		})
	}
}

func TestAFrozenCodexFailsItsTurn(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"settings": rig.Map{"rpc_timeout": "8s"}}})
	c := h.Client(t)
	s := c.Stream(t, "hang", rig.After(c.Ask(t, "say before the frost")))
	s.UntilText(t, "hanging")
	codex := h.Process(t, rig.RoleAgent)
	rig.Check(t, codex.Signal(syscall.SIGSTOP))
	wantFailure(t, s.Finish(t), "outcome_unknown")
	wantSame(t, "the frozen Codex lives", codex.Alive(), false)
	wantHistory(t, h, s.Task, "say before the frost")
}

// Codex guards a path that is missing by putting an empty file there for as long as a command runs.
func TestAnApprovedCommandLeavesNoLitter(t *testing.T) {
	t.Parallel()
	home := rig.Dir(t)
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"approvals": "ask"}, Env: []string{"HOME=" + home}})
	c, dir := h.Client(t), subfolder(t, h)
	task := c.Send(t, "escalate touch "+dir+"/a; sleep 200")
	c.Send(t, "yes", rig.On(task), rig.Immediately)
	rig.Wait(t, "the command", func() bool { return onDisk(dir + "/a") })
	wantSame(t, "empty files", runIn(t, home, "find", home, filepath.Dir(h.ConfigFile), "-type", "f", "-empty"), "")
	wantOnDisk(t, filepath.Join(h.CodexHome, "auth.json"), false)

	h.Kill(t)
	wantSame(t, "survivors", len(h.Survivors(rig.Patience)), 0)
	h.Start(t)
	wantHistory(t, h, task)
}
