package mcp

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestRefusedStarts(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{NoCodex: true})
	home := mkdir(t, rig.Dir(t), "home")
	h.Env = append(h.Env, "HOME="+link(t, home, rig.Dir(t)))
	for flags, words := range map[string]string{
		"--cwd /":                       "name one with --cwd",
		"":                              "name one with --cwd",
		"--cwd ..":                      "name one with --cwd",
		"--cwd missing":                 "is not a folder",
		"--max-sandbox workspace_write": "use read-only, workspace-write",
	} {
		out, err := pillion(t, h, home, "mcp", strings.Fields(flags)...).Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 2 || len(out) > 0 {
			t.Fatalf("%q: %v, with the output %q", flags, err, out)
		}
		contains(t, string(exit.Stderr), words)
	}
}

func mkdir(t *testing.T, parent, name string) string {
	dir := filepath.Join(parent, name)
	rig.Check(t, os.Mkdir(dir, 0o700))
	return dir
}

// link returns a new link to target in dir.
func link(t *testing.T, target, dir string) string {
	path := filepath.Join(dir, "link")
	rig.Check(t, os.Symlink(target, path))
	return path
}

func TestRights(t *testing.T) {
	t.Parallel()
	echo := rig.Map{"plugin": rig.Build(t, "./examples/echo")}
	far := rig.StartHost(t, rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{"echo": echo}}})
	// The configured defaults are as wide as can be, so only the bridge narrows a turn.
	h := rig.StartHost(t, rig.Options{
		Codex: rig.Map{"sandbox": "danger-full-access", "approvals": "ask"},
		Config: rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{
			"echo":   echo,
			"far":    rig.Map{"plugin": "a2a", "settings": rig.Map{"url": far.URL, "token": far.Token}},
			"broken": rig.Map{"plugin": rig.CodexID, "settings": rig.Map{"codex_path": filepath.Join(rig.Dir(t), "codex")}},
		}},
	})
	mine, theirs := mkdir(t, h.Workspace, "app"), mkdir(t, h.Workspace, "app2")
	s := supervise(t, h, link(t, mine, rig.Dir(t)))
	owner := h.Owner.Client(t)

	parallel(t, "a turn is read-only and declines requests", func(t *testing.T) {
		turn := s.start(t, args{"prompt": "exec touch written"})
		same(t, []string{turn.Cwd, turn.Sandbox, turn.Approvals}, []string{mine, "read-only", "decline"})
		same(t, s.attend(t, turn.TaskID).State, api.Completed)
		_, err := os.Stat(filepath.Join(mine, "written"))
		same(t, os.IsNotExist(err), true)
		s.refuses(t, "turn", args{"prompt": "hi", "sandbox": "workspace-write"}, api.Forbidden, giveUp, "--max-sandbox workspace-write")
		s.refuses(t, "turn", args{"prompt": "hi", "approvals": "ask"}, api.Forbidden, giveUp, "--approve")
	})

	parallel(t, "status shows what may be used", func(t *testing.T) {
		got := map[string]executorStatus{}
		for _, e := range use[statusResult](t, s, "status", nil).Executors {
			got[e.ID] = e
		}
		same(t, got[rig.CodexID].Sandboxes, []string{"read-only"})
		same(t, got[rig.CodexID].Problem+got["echo"].Problem, "")
		contains(t, got["far"].Problem, "--remote")
		contains(t, got["broken"].Problem, "not ready")
		s.refuses(t, "turn", args{"prompt": "hi", "executor": "broken"}, api.Unavailable, giveUp)
	})

	parallel(t, "cwd stays in the folder", func(t *testing.T) {
		sub := mkdir(t, mine, "sub")
		for _, cwd := range []string{"..", theirs, link(t, theirs, mine), "missing"} {
			s.refuses(t, "turn", args{"prompt": "hi", "cwd": cwd}, api.Invalid, fixInput, "inside "+mine)
		}
		first := s.finish(t, args{"prompt": "hi", "cwd": "sub", "executor": "echo"})
		same(t, s.start(t, args{"prompt": "hi", "contextId": first.ContextID}).Cwd, sub)
		rig.Check(t, errors.Join(os.Remove(sub), os.Symlink(theirs, sub)))
		s.refuses(t, "turn", args{"prompt": "hi", "contextId": first.ContextID}, api.Invalid, fixInput, "inside "+mine)
	})

	parallel(t, "another folder's things are not found", func(t *testing.T) {
		order := args{"prompt": "secret", "executor": "echo", "idempotencyKey": "same"}
		foreign := supervise(t, h, theirs).finish(t, order)
		s.findsNone(t, foreign.receipt)
		same(t, len(use[threadsResult](t, s, "threads", args{"search": "secret"}).Conversations), 0)
		same(t, s.start(t, order).TaskID == foreign.TaskID, false)

		// The owner moves the conversation here, but its first turn still is not this folder's.
		owner.Ask(t, "moved", rig.After(&a2a.Task{ContextID: foreign.ContextID}), rig.Pick(rig.Map{"cwd": mine}))
		turns := use[threadsResult](t, s, "threads", args{"contextId": foreign.ContextID}).Turns
		same(t, len(turns), 1)
		same(t, turns[0].Prompt, "moved")
	})

	parallel(t, "a wider turn can only be watched", func(t *testing.T) {
		for flag, picks := range map[string]rig.Map{
			"--max-sandbox workspace-write": {"cwd": mine, "sandbox": "workspace-write", "approvals": "decline"},
			"--approve":                     {"cwd": mine, "sandbox": "read-only", "approvals": "ask"},
		} {
			task := owner.Send(t, "hang", rig.Pick(picks), rig.Immediately)
			s.refuses(t, "steer", args{"taskId": task.ID, "prompt": "hi"}, api.Forbidden, giveUp, flag)
			s.refuses(t, "respond", args{"taskId": task.ID, "requestId": "any", "decision": "accept"}, api.Forbidden, giveUp, flag)
			s.refuses(t, "interrupt", args{"taskId": task.ID}, api.Forbidden, giveUp, flag)
			s.refuses(t, "turn", args{"contextId": task.ContextID, "prompt": "hi"}, api.Forbidden, giveUp, flag)
			same(t, use[observation](t, s, "observe", args{"taskId": task.ID}).State.Final(), false)
			owner.Cancel(t, task.ID)
		}
	})

	parallel(t, "a remote executor needs its flag, and its conversations keep to their folder", func(t *testing.T) {
		order := args{"prompt": "faraway", "executor": "far", "idempotencyKey": "far"}
		s.refuses(t, "turn", order, api.Forbidden, giveUp, "--remote")
		here, there := supervise(t, h, mine, "--remote"), supervise(t, h, theirs, "--remote")
		first := here.finish(t, order)
		same(t, first.Answer.Text, "faraway")
		same(t, here.start(t, order).TaskID, first.TaskID)
		here.finish(t, args{"prompt": "again", "contextId": first.ContextID})
		there.finish(t, order)
		found := use[threadsResult](t, here, "threads", args{"search": "faraway", "limit": 1}).Conversations
		same(t, found[0].ContextID, first.ContextID)
		there.findsNone(t, first.receipt)
		s.findsNone(t, first.receipt)
	})
}

// findsNone requires each tool to treat a task and its conversation as it does ids that nothing has.
func (s supervisor) findsNone(t *testing.T, foreign receipt) {
	t.Helper()
	try := func(key, id string, code api.Code, calls map[string]args) {
		for tool, in := range calls {
			in[key] = id
			hidden := s.refuses(t, tool, in, code, fixInput)
			in[key] = "nonesuch"
			same(t, strings.ReplaceAll(hidden.Message, id, "nonesuch"), s.refuses(t, tool, in, code, fixInput).Message)
		}
	}
	try("taskId", foreign.TaskID, api.TaskNotFound, map[string]args{
		"observe": {"item": 1}, "steer": {"prompt": "hi"}, "respond": {"requestId": "any", "decision": "accept"}, "interrupt": {},
	})
	try("contextId", foreign.ContextID, api.NotFound, map[string]args{
		"turn": {"prompt": "hi"}, "threads": {}, "checkpoint_read": {}, "checkpoint_update": {"text": "", "version": 0},
	})
}
