//go:build unix

package main

import (
	"bytes"
	"image"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

const (
	question = `call request_user_input {"questions":[{"id":"q","header":"H","question":"Which one?","options":[{"label":"Apple","description":"a"},{"label":"Pear","description":"b"}]}]}`
	hostile  = "a\x1b]0;title\x07b\x1b[2Jc\u009b2Jd\re"
)

var escapes = []string{"\x1b]", "\x07", "\x1b[2J", "\u009b", "\re"}

// TestAgainstServe shares one pillion serve, and its Codex, between the tests that only call it.
func TestAgainstServe(t *testing.T) {
	t.Parallel()
	u := served(t, rig.Options{
		Env:           []string{"ONLY_ON_HOST=1"},
		CodexSettings: []string{rig.CodexRetries, "features.default_mode_request_user_input = true"},
	})
	u.env = rig.Env(t, "PILLION_STATE_DIR="+u.StateDir)
	for name, test := range map[string]func(*testing.T, user){
		"prompt": testPrompt, "choices": testChoices, "folder and environment": testCaller, "conversations": testConversations,
		"attachments": testAttachments, "outcomes": testOutcomes, "output": testOutput, "closed pipe": testClosedPipe,
		"approvals": testApprovals, "question": testQuestion, "answered elsewhere": testAnsweredElsewhere,
		"Ctrl-C": testInterrupt, "screen": testScreen, "tasks": testTasks, "information": testInformation,
		"open": testOpen, "url": testURL,
	} {
		parallel(t, name, func(t *testing.T) { test(t, u.in(rig.Dir(t))) })
	}
}

func testPrompt(t *testing.T, u user) {
	equal(t, u.ok(t, "run", "say", "two words"), "two words\n")
	equal(t, u.piping("\ufeffsay piped\r\n").ok(t, "run"), "piped\n")
	u.piping("the diff\n").ok(t, "run", "review this")
	equal(t, u.Model.Last("review this").Prompt, "review this\n\nthe diff")

	u.begin(t, "run").exits(t, 2, "there is no prompt")
	u.piping("\xff\x00").begin(t, "run", "x").exits(t, 2, "--attach")
	u.piping(strings.Repeat("x", 32<<20+1)).begin(t, "run").exits(t, 2, "larger than 32 MiB")
	u.begin(t, "run", "--nonsense", "x").exits(t, 2, "unknown flag", "pillion run --help")
	u.begin(t, "run", "--continue", "--context", "x", "hi").exits(t, 2)
	u.begin(t, "tasks", "lst").exits(t, 2, "unknown command")
}

func testChoices(t *testing.T, u user) {
	e := decode[catalog.Catalog](t, u.ok(t, "models", "--json")).Executors[0]
	other := e.Models[1]
	effort := other.Efforts[0].ID
	done := decode[task](t, u.ok(t, "run", "--json", "--executor", e.ID, "--model", other.ID, "--effort", effort, "picked"))
	contains(t, done.Answer, "model="+other.ID, "effort="+effort)
	equal(t, done.State, api.Completed)
	equal(t, done.Turn.Sandbox, "read-only")

	u.begin(t, "run", "--model", "nope", "refused").exits(t, 2, other.ID)
	u.begin(t, "run", "--effort", "nope", "refused").exits(t, 2, effort)
	u.begin(t, "run", "--executor", "nope", "refused").exits(t, 2, e.ID)
	u.begin(t, "run", "--sandbox", "nope", "refused").exits(t, 2, "workspace-write")
	u.begin(t, "run", "--cwd", "nope", "refused").exits(t, 2, "is not a folder")
	equal(t, len(u.Model.Requests("refused")), 0)
}

func testCaller(t *testing.T, u user) {
	said := u.with("ONLY_HERE=1", "MY_API_KEY=hush").ok(t, "run", "exec touch no; pwd; env")
	contains(t, said, u.dir+"\n", "ONLY_HERE=1")
	lacks(t, said, "hush", "ONLY_ON_HOST")
	equal(t, exists(filepath.Join(u.dir, "no")), false)

	rig.Check(t, os.Mkdir(filepath.Join(u.dir, "sub"), 0o700))
	u.ok(t, "run", "--sandbox", "workspace-write", "--cwd", "sub", "exec touch yes")
	equal(t, exists(filepath.Join(u.dir, "sub", "yes")), true)
}

func testConversations(t *testing.T, u user) {
	u.begin(t, "run", "--continue", "hi").exits(t, 2, "no conversation to continue")
	u.begin(t, "run", "--context", "nope", "hi").exits(t, 2, "nope")
	first := decode[task](t, u.ok(t, "run", "--json", "one"))
	u.in(rig.Dir(t)).ok(t, "run", "elsewhere")
	u.begin(t, "run", "--continue", "two").exits(t, 0, "users=2", "--context "+first.ContextID)
	u.begin(t, "run", "--context", first.ContextID, "three").exits(t, 0, "users=3")
}

func testAttachments(t *testing.T, u user) {
	var picture bytes.Buffer
	rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	rig.WriteFile(t, filepath.Join(u.dir, "a.png"), picture.String())
	rig.WriteFile(t, filepath.Join(u.dir, "a.ts"), "const marker = 1")
	u.ok(t, "run", "--attach", "a.png", "--attach", "a.ts", "look at these")
	sent := u.Model.Last("look at these")
	equal(t, len(sent.Images), 1)
	contains(t, string(sent.Body), "a.ts")
	u.begin(t, "run", "--attach", "missing", "hi").exits(t, 2, "missing")
}

func testOutcomes(t *testing.T, u user) {
	equal(t, u.begin(t, "run", "status 400").exits(t, 1, "the turn failed (model_error)"), "")
	failed := decode[task](t, u.begin(t, "run", "--json", "status 401").exits(t, 1))
	equal(t, failed.Turn.Error.Code, "auth_required")
	u.begin(t, "run", question).exits(t, 3, "Declined: Which one?")

	// Nobody is asked in a pipe, even if there is a terminal to write to.
	lacks(t, u.piping("escalate touch no").terminal(t, "run").exits(t, 0), "Allow it?")
	equal(t, exists(filepath.Join(u.dir, "no")), false)
}

func testOutput(t *testing.T, u user) {
	s := u.begin(t, "run", model.Steps("think pondering", "exec seq 100; exit 7", "say one", "next", "say two"))
	equal(t, s.exits(t, 0), "one\n\ntwo\n")
	contains(t, s.err.String(), "pondering", "$ seq 100; exit 7\n", "  100\n", "(exit 7)")
	lacks(t, s.err.String(), "\x1b")

	// What a retry abandoned never reaches a pipe.
	equal(t, u.ok(t, "run", model.Steps("say once", "wait 300", "cut")), "once\n")
	equal(t, len(strings.TrimSuffix(u.ok(t, "run", "fill 4000000"), "\n")), 4000000)

	lacks(t, u.ok(t, "run", "say "+hostile), escapes...)
	exact := u.ok(t, "run", "--json", "say "+hostile)
	lacks(t, exact, escapes...)
	equal(t, decode[task](t, exact).Answer, hostile)
	lacks(t, u.ok(t, "tasks", "list")+u.ok(t, "tasks", "show", decode[task](t, exact).ID), escapes...)
}

func testClosedPipe(t *testing.T, u user) {
	script := model.Steps("say unread", "next", "hang")
	cmd := u.command(t, "run", script)
	out, err := cmd.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, out.Close())
	_ = cmd.Run() // ProcessState has the outcome
	equal(t, cmd.ProcessState.ExitCode(), 1)
	equal(t, u.taskOf(t, script).State, api.Canceled)
}

func testTasks(t *testing.T, u user) {
	script := model.Steps("say so far", "gate tasks", "say , and on")
	run := u.begin(t, "run", script)
	rig.Receive(t, "the model", u.Model.Gate("tasks").Reached())
	id := u.taskOf(t, script).ID
	contains(t, u.ok(t, "tasks", "--state", "working"), id, "say so far")
	contains(t, u.ok(t, "__complete", "tasks", "show", ""), id)

	left := u.terminal(t, "tasks", "follow", id).await(t, "so far")
	contains(t, u.ok(t, "tasks", "show", id), "working", u.dir, "\nso far\n")
	left.press(t, "\x03")
	left.exits(t, 130)
	follower := u.begin(t, "tasks", "follow", id).await(t, rig.CodexID)
	u.Model.Gate("tasks").Open()
	equal(t, follower.exits(t, 0), "so far, and on\n")
	equal(t, run.exits(t, 0), "so far, and on\n")
	equal(t, u.ok(t, "tasks", "follow", id), "so far, and on\n")
	u.begin(t, "tasks", "cancel", id).exits(t, 1, "completed")
	u.begin(t, "tasks", "show", "nope").exits(t, 2, "nope")

	run = u.begin(t, "run", "gate cancelled")
	rig.Receive(t, "the model", u.Model.Gate("cancelled").Reached())
	contains(t, u.ok(t, "tasks", "cancel", u.taskOf(t, "gate cancelled").ID), "canceled")
	run.exits(t, 130, "Cancelled")
}

func testInformation(t *testing.T, u user) {
	e := decode[catalog.Catalog](t, u.ok(t, "models", "--json")).Executors[0]
	contains(t, u.ok(t, "models"), "EXECUTOR", e.DefaultModel+"*")
	contains(t, u.ok(t, "status"), u.URL, rig.CodexID, "ready")
	equal(t, len(decode[api.HostStatus](t, u.ok(t, "status", "--json")).Executors), 1)
	equal(t, u.with("PILLION_TOKEN="+u.Token).ok(t, "token"), u.Token+"\n")
	u.begin(t, "token").exits(t, 1, "PILLION_TOKEN")
	contains(t, u.ok(t, "version"), "pillion dev", e.Version)
	contains(t, u.ok(t, "completion", "bash"), "__start_pillion")
	contains(t, u.ok(t, "__complete", "run", "--model", ""), e.DefaultModel+"\n")
	contains(t, u.ok(t, "login"), "is ready")

	other := rig.WriteFile(t, filepath.Join(u.dir, "other.yaml"), "{}")
	u.begin(t, "run", "--config", other, "hi").exits(t, 2, u.ConfigFile, "--state-dir")
}

func testOpen(t *testing.T, u user) {
	browser := rig.WriteFile(t, filepath.Join(u.dir, "browser"), "#!/bin/sh\necho \"$1\" > link\n")
	rig.Check(t, os.Chmod(browser, 0o700))
	equal(t, u.with("BROWSER="+browser).ok(t, "open"), "")
	for _, link := range []string{rig.ReadFile(t, filepath.Join(u.dir, "link")), u.ok(t, "open"), u.with("BROWSER=false").ok(t, "open")} {
		address, fragment, _ := strings.Cut(strings.TrimSpace(link), "/#")
		equal(t, address, u.URL)
		values, err := url.ParseQuery(fragment)
		rig.Check(t, err)
		equal(t, values.Get("cwd"), u.dir)
		var signedIn struct{ Token string }
		u.As("").Post(t, "/v1/signin", rig.Map{"code": values.Get("code")}, &signedIn)
		u.As(signedIn.Token).Get(t, "/v1/status", nil)
	}
}
