package acp

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestABrokenAgentFailsOnlyItsTurn(t *testing.T) {
	t.Parallel()
	h := launch(t, setup{agent: fakeAgent(t), settings: rig.Map{"rpc_timeout": "8s"}, config: executor.Config{Grace: time.Second}})
	quiet, frozen, dying, idle := h.chat(sandbox.ReadOnly), h.chat(sandbox.ReadOnly), h.chat(sandbox.ReadOnly), h.chat(sandbox.ReadOnly)
	bystander := quiet.begin(t, "hang")
	bystander.shows(t, executor.KindCommand, "")
	idle.Model = "small"
	pid, err := strconv.Atoi(idle.say(t, "pid").Answer())
	rig.Check(t, err)
	rig.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
	afterIdle, freezing := idle.begin(t, "pid"), frozen.begin(t, "freeze")

	dying.begin(t, "die").fails(t, executor.OutcomeUnknown, "signal: killed")
	freezing.fails(t, executor.OutcomeUnknown, "answered nothing")
	equal(t, h.census(t).Sleeps, 1)
	afterIdle.succeeds(t)
	frozen.say(t, "pid")
	dying.say(t, "pid")

	// It has been quiet for longer than the frozen one, and it ignores the cancel.
	bystander.stop(t)
	equal(t, h.census(t).Sleeps, 0)
	quiet.say(t, "pid")
}

func TestCommandsEndWithTheTurnUnlessKept(t *testing.T) {
	t.Parallel()
	for keep, left := range map[bool]int{false: 0, true: 1} {
		h := launch(t, setup{agent: fakeAgent(t), config: executor.Config{KeepCommands: keep}})
		c := h.chat(sandbox.WorkspaceWrite)
		want := map[bool]executor.ItemStatus{false: executor.Interrupted, true: executor.Background}[keep]
		equal(t, c.say(t, "run").only(t, executor.KindCommand).Status, want)
		equal(t, h.census(t).Sleeps, left)
		c.say(t, "pid")
		equal(t, h.census(t).Sleeps, left)
		c.begin(t, "run refusal").fails(t, executor.ModelError, "refused")
		equal(t, h.census(t).Sleeps, left)
		c.say(t, "pid")
		equal(t, h.census(t).Sleeps, left)
		c.Sandbox = sandbox.ReadOnly
		c.say(t, "pid")
		equal(t, h.census(t).Sleeps, 0)
	}
}

func TestARenewedLoginIsSavedWithItsTurn(t *testing.T) {
	t.Parallel()
	agent := fakeAgent(t)
	agent.Env["CLAUDE_CONFIG_DIR"] = rig.Dir(t)
	login := rig.WriteFile(t, filepath.Join(agent.Env["CLAUDE_CONFIG_DIR"], ".credentials.json"), `"old"`)
	c := launch(t, setup{agent: agent, settings: rig.Map{"agent": "claude"}}).chat(sandbox.ReadOnly)
	link := c.say(t, "env $CLAUDE_CONFIG_DIR/.credentials.json").Answer()
	rig.Check(t, os.Remove(link))
	rig.WriteFile(t, link, `"new"`)
	c.say(t, "pid")
	equal(t, rig.ReadFile(t, login), `"new"`)
}

func TestProcessesAreCapped(t *testing.T) {
	t.Parallel()
	h := launch(t, setup{agent: fakeAgent(t), settings: rig.Map{"max_agents": 2}, config: executor.Config{Grace: time.Second}})
	a, b, c := h.chat(sandbox.ReadOnly), h.chat(sandbox.ReadOnly), h.chat(sandbox.ReadOnly)
	first, second := a.say(t, "pid").Answer(), b.say(t, "pid").Answer()
	c.say(t, "pid")
	equal(t, b.say(t, "pid").Answer(), second)
	equal(t, exists("/proc/"+first), false)

	busyB, busyC := b.begin(t, "hang"), c.begin(t, "hang")
	busyB.shows(t, executor.KindCommand, "")
	busyC.shows(t, executor.KindCommand, "")
	thread := a.Conversation.Thread
	impatient, waiting := h.chat(sandbox.ReadOnly).begin(t, "pid"), a.begin(t, "pid")
	impatient.stop(t)
	equal(t, waiting.outline(), "")
	busyB.stop(t)
	equal(t, waiting.succeeds(t).Thread(), thread)
	equal(t, h.census(t).Agents, 2)
	busyC.stop(t)
}

func TestAnAgentThatCannotResume(t *testing.T) {
	t.Parallel()
	h := launch(t, setup{agent: fakeAgent(t, "forgetful"), settings: rig.Map{"max_agents": 1, "queue_timeout": "200ms"}})
	equal(t, h.status(t).Capabilities.Resume, false)
	c := h.chat(sandbox.ReadOnly)
	pid := c.say(t, "pid").Answer()
	h.chat(sandbox.ReadOnly).begin(t, "pid").fails(t, executor.NotStarted, "max_agents")
	c.Sandbox = sandbox.FullAccess
	c.begin(t, "pid").fails(t, executor.Unsupported, "keeps its sandbox (read-only)")
	c.Sandbox = sandbox.ReadOnly
	equal(t, c.say(t, "pid").Answer(), pid)
	rig.Check(t, h.Release(t.Context(), c.Conversation))
	c.begin(t, "pid").fails(t, executor.ContextLost, "cannot resume")
}

func TestThreadsArePagedAndSearched(t *testing.T) {
	t.Parallel()
	h := launch(t, setup{agent: fakeAgent(t)})
	for query, want := range map[executor.ThreadQuery]string{
		{Limit: 2}:              "3;2;2",
		{Limit: 2, Cursor: "2"}: "1;",
		{Search: "title 2"}:     "2;",
		{ID: "1"}:               "1;",
		{ID: "4"}:               "",
	} {
		page, err := h.Threads(t.Context(), query)
		rig.Check(t, err)
		var got strings.Builder
		for _, thread := range page.Threads {
			got.WriteString(thread.ID + ";")
		}
		equal(t, got.String()+page.Next, want)
	}
}

func TestReadiness(t *testing.T) {
	t.Parallel()
	unavailable := func(h host, wants ...string) {
		t.Helper()
		status := h.status(t)
		equal(t, status.Readiness, catalog.Unavailable)
		contains(t, status.Reason+"; "+status.Remedy, wants...)
	}
	unavailable(launch(t, setup{agent: fakeAgent(t, "future")}), "version 2 of ACP")
	crashing := fakeAgent(t, "crash")
	crashing.Env["FAKE_KEY"] = "sk-0123456789"
	unavailable(launch(t, setup{agent: crashing, config: executor.Config{HiddenEnv: []string{"FAKE_KEY"}}}),
		"exit status 2", "no such flag; my key is $FAKE_KEY", "settings.command")

	bin := rig.Dir(t)
	starts := rig.WriteFile(t, filepath.Join(rig.Dir(t), "starts"), "")
	h := launch(t, setup{
		agent:    rig.Agent{Command: []string{"late", "fake-agent"}, Env: map[string]string{"PATH": bin, "FAKE_STARTS": starts}},
		settings: rig.Map{"state_dirs": []string{starts}},
	})
	unavailable(h, `"late"`, "install the agent")
	h.chat(sandbox.ReadOnly).begin(t, "pid").fails(t, executor.NotStarted, "install the agent")
	rig.Check(t, os.Symlink(self(t), filepath.Join(bin, "late")))
	for range 3 {
		equal(t, h.status(t).Readiness, catalog.Ready)
	}
	equal(t, rig.ReadFile(t, starts), "started\n")
}

func TestOneConversationWithTheFake(t *testing.T) {
	t.Parallel()
	agent := fakeAgent(t)
	agent.Env["FAKE_KEY"], agent.Env["OF_THE_HOST"] = "key", "host"
	h := launch(t, setup{
		agent: agent, settings: rig.Map{"ask_mode": "careful", "unattended_mode": "bold"},
		config: executor.Config{HiddenEnv: []string{"FAKE_KEY"}},
	})
	c := h.chat(sandbox.WorkspaceWrite)

	t.Run("options and modes", func(t *testing.T) {
		equal(t, h.status(t).Models[1], catalog.Model{
			ID: "large", DisplayName: "large", InputModes: []string{"text/plain"},
			Options: []catalog.Option{{ID: "fast", Values: []catalog.Value{{ID: "off"}, {ID: "on"}}, Default: "off"}},
		})
		c.Model, c.Options = "large", map[string]string{"fast": "on"}
		equal(t, c.say(t, "tell").Answer(), "large on bold")
		c.Approvals = true
		equal(t, c.say(t, "tell").Answer(), "large on careful")
		c.Effort = "high"
		c.begin(t, "tell").fails(t, executor.InvalidInput, `effort "high"`)
		c.Effort = ""
		c.begin(t, "tell", executor.Part{Image: []byte("x"), MediaType: "image/png"}).fails(t, executor.InvalidInput, "no images")
	})
	t.Run("every request is answered", func(t *testing.T) {
		permission := func(options string) string {
			return `send {"id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"x"},"options":[` + options + `]}}`
		}
		const always = `{"optionId":"a","kind":"allow_always"},{"optionId":"r","kind":"reject_always"}`
		const once, cancelled = always + `,{"optionId":"o","kind":"allow_once"}`, `{"outcome":{"outcome":"cancelled"}}`
		c.answer(executor.Accept)
		contains(t, c.say(t, `send {"id":0,"method":"fs/read_text_file"}`).Answer(), "-32601")
		contains(t, c.say(t, permission("7")).Answer(), "-32602")
		contains(t, c.say(t, permission(once)).Answer(), `"optionId":"o"`)
		r := c.say(t, permission(always))
		equal(t, r.outline()+r.Answer(), "declined:declined answer:completed"+cancelled)
		c.answer(executor.Decline)
		equal(t, c.say(t, permission(once)).Answer(), cancelled)
		c.onAsk = func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
			<-ctx.Done()
			return executor.Reply{}, ctx.Err()
		}
		equal(t, c.say(t, permission(once)+"\n"+`{"method":"$/cancel_request","params":{"requestId":0}}`).Answer(), cancelled)
	})
	t.Run("no failure is a success", func(t *testing.T) {
		for prompt, code := range map[string]executor.Code{
			"stop end_turn":          executor.ModelError,
			"stop cancelled":         executor.ModelError,
			"stop refusal":           executor.ModelError,
			"stop max_turn_requests": executor.ModelError,
			"stop max_tokens":        executor.ContextFull,
			`refuse {"code":-32000}`: executor.AuthRequired,
			`refuse {"code":429}`:    executor.RateLimited,
			`refuse {"code":-32603,"data":{"errorKind":"rate_limit"}}`:                   executor.RateLimited,
			`refuse {"code":-32603,"message":"Internal error: Prompt is too long"}`:      executor.ContextFull,
			`refuse {"code":-32603,"message":"Internal error: Incorrect API key given"}`: executor.AuthRequired,
		} {
			c.begin(t, prompt).fails(t, code, "")
		}
	})
	t.Run("a turn's environment", func(t *testing.T) {
		const show = "env $OF_THE_HOST/$OF_THE_TURN/$FAKE_KEY"
		equal(t, c.say(t, show).Answer(), "host//key")
		c.Env = []string{"OF_THE_TURN=turn", "FAKE_KEY=other", "GORACE=atexit_sleep_ms=0"}
		equal(t, c.say(t, show).Answer(), "/turn/key")
	})
	t.Run("the private folder goes with the agent", func(t *testing.T) {
		temp := c.say(t, "env $TMPDIR").Answer()
		equal(t, exists(temp), true)
		rig.Check(t, h.Release(t.Context(), c.Conversation))
		equal(t, exists(filepath.Dir(temp)), false)
	})
}
