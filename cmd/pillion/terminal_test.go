//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func testApprovals(t *testing.T, u user) {
	s := u.terminal(t, "run", model.Steps("gate approvals", "escalate touch first", "escalate touch second"))
	s.press(t, "y\n") // before the question, so it must not count
	s.await(t, "y\r\n")
	u.Model.Gate("approvals").Open()
	s.await(t, "Allow it?").press(t, "n\n")
	rig.Wait(t, "the second question", func() bool { return s.over() || strings.Count(s.out.String(), "Allow it?") == 2 })
	s.press(t, "Y\n")
	s.exits(t, 3, "outside the sandbox", "Declined")
	equal(t, exists(filepath.Join(u.dir, "first")), false)
	equal(t, exists(filepath.Join(u.dir, "second")), true)

	s = u.terminal(t, "run", "escalate touch third # \x1b[8m\u202e")
	s.await(t, "Allow it?").press(t, "\x03")
	s.exits(t, 130, "␛[8m<U+202E>", "Cancelled")
	equal(t, exists(filepath.Join(u.dir, "third")), false)
}

func testQuestion(t *testing.T, u user) {
	s := u.terminal(t, "run", question)
	s.await(t, "Your answer (1-2):").press(t, "2\n")
	s.exits(t, 0, "Which one?", `["Pear"]`)
}

func testAnsweredElsewhere(t *testing.T, u user) {
	const script = "escalate touch elsewhere"
	s := u.terminal(t, "run", script).await(t, "Allow it?")
	waiting := u.taskOf(t, script)
	equal(t, waiting.Request.Kind, executor.RequestCommand)
	contains(t, u.ok(t, "tasks", "show", waiting.ID), "touch elsewhere", "tasks follow")
	watcher := u.begin(t, "tasks", "follow", waiting.ID).await(t, "asks to run")

	other := u.terminal(t, "tasks", "follow", waiting.ID)
	other.await(t, "Allow it?").press(t, "yes\n")
	for _, session := range []*session{other, s, watcher} {
		session.exits(t, 0, "tool said")
	}
	equal(t, exists(filepath.Join(u.dir, "elsewhere")), true)
}

func testInterrupt(t *testing.T, u user) {
	const script = "exec touch begun; sleep 600"
	s := u.terminal(t, "run", "--sandbox=workspace-write", script)
	rig.Wait(t, "the command", func() bool { return s.over() || exists(filepath.Join(u.dir, "begun")) })
	s.press(t, "\x03")
	s.exits(t, 130, "Cancelled")
	equal(t, u.taskOf(t, script).State, api.Canceled)
	for _, p := range u.Processes(rig.RoleCommand) {
		lacks(t, p.Line, "sleep 600")
	}
}

func testScreen(t *testing.T, u user) {
	s := u.terminal(t, "run", model.Steps(`exec printf 'x\033]0;title\007y\033[2J'`, "say "+hostile, "gate screen"))
	s.await(t, "a␛]0;title") // while the turn is still running
	u.Model.Gate("screen").Open()
	lacks(t, s.exits(t, 0, "x␛]0;title␇y", "\x1b[1m$ "), escapes...)
	lacks(t, u.with("NO_COLOR=1").terminal(t, "run", "hi").exits(t, 0, "echo: hi"), "\x1b")
}
