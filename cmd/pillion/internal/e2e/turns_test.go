package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestTurnsOnCodex(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"max_sandbox": "workspace-write"}})
	c := h.Client(t)
	codex := untilListed(t, h.API, rig.CodexID, catalog.Ready)
	usual, err := codex.Model(codex.DefaultModel)
	rig.Check(t, err)

	alongside(t, "the model sees both turns", func(t *testing.T) {
		first := c.Ask(t, "say one é語🏍")
		second := c.Ask(t, "say two", rig.After(first))
		wantSame(t, "the answers", rig.Answer(first)+"|"+rig.Answer(second), "one é語🏍|two")
		wantSame(t, "the prompts", strings.Join(h.Model.Last("say two").Users, "|"), "say one é語🏍|say two")
		ran := rig.Meta(t, second)
		wantSame(t, "what it ran with", [...]string{ran.Executor, ran.Model, ran.Effort, ran.Cwd, ran.Sandbox},
			[...]string{rig.CodexID, usual.ID, usual.DefaultEffort, h.Workspace, "read-only"})
		wantSame(t, "the usage of this turn alone", rig.Convert[executor.Usage](t, ran.Usage), executor.Usage{InputTokens: 11, OutputTokens: 7, TotalTokens: 18})
	})

	alongside(t, "effort is kept until it is null", func(t *testing.T) {
		if usual.DefaultEffort == "high" {
			t.Fatal("the default effort is high, so this test needs another")
		}
		first := c.Ask(t, "effort picked", rig.Pick(rig.Map{"effort": "high"}))
		c.Ask(t, "effort absent", rig.After(first))
		c.Ask(t, "effort null", rig.After(first), rig.Pick(rig.Map{"effort": nil}))
		for prompt, want := range map[string]string{"effort picked": "high", "effort absent": "high", "effort null": usual.DefaultEffort} {
			wantSame(t, prompt, h.Model.Last(prompt).Effort, want)
		}
	})

	alongside(t, "the model changes on the same thread", func(t *testing.T) {
		other := otherModel(t, h)
		first := c.Ask(t, "model absent", rig.Pick(rig.Map{"effort": "high"}))
		c.Ask(t, "model picked", rig.After(first), rig.Pick(rig.Map{"model": other.ID}))
		c.Ask(t, "model kept", rig.After(first))
		c.Ask(t, "model null", rig.After(first), rig.Pick(rig.Map{"model": nil}))
		for prompt, want := range map[string]string{"model absent": usual.ID, "model picked": other.ID, "model kept": other.ID, "model null": usual.ID} {
			wantSame(t, prompt, h.Model.Last(prompt).Model, want)
		}
		wantSame(t, "the new model's effort", h.Model.Last("model picked").Effort, other.DefaultEffort)
		wantSame(t, "the prompts seen", len(h.Model.Last("model null").Users), 4)
	})

	alongside(t, "a hidden model is valid", func(t *testing.T) {
		hidden := modelWhere(t, h, func(m catalog.Model, _ bool) bool { return m.Hidden })
		c.Ask(t, "on a hidden one", rig.Pick(rig.Map{"model": hidden.ID}))
		wantSame(t, "the model", h.Model.Last("on a hidden one").Model, hidden.ID)
	})

	alongside(t, "a wrong pick is refused with the valid ones", func(t *testing.T) {
		for _, wrong := range []struct{ key, value, valid string }{
			{"model", "gpt-nonesuch", usual.ID},
			{"effort", "heroic", "high"},
			{"executor", "nobody", rig.CodexID},
			{"sandbox", "danger-full-access", "workspace-write"},
			{"approvals", "ask", "decline"},
			{"cwd", rig.Dir(t), h.Workspace},
			{"models", usual.ID, "model"},
		} {
			wantRefusal(t, c, rig.Message("wrongly picked", rig.Pick(rig.Map{wrong.key: wrong.value})), a2a.ErrInvalidParams, wrong.key, wrong.valid)
		}
		wantSame(t, "requests to the model", len(h.Model.Requests("wrongly picked")), 0)
	})

	for _, failure := range []struct {
		script, code string
		retryable    bool
	}{
		{"status 400", "model_error", false},
		{"status 401", "auth_required", false},
		{"status 429", "rate_limited", true},
		{"status 500", "model_error", true},
		{"fail context_length_exceeded", "context_full", false},
	} {
		alongside(t, "the model answers "+failure.script, func(t *testing.T) {
			task := c.Send(t, failure.script)
			wantFailure(t, task, failure.code)
			cause := rig.Meta(t, task).Error
			wantSame(t, "retryable", cause.Retryable, failure.retryable)
			if len(strings.Fields(cause.Message)) < 2 || strings.Contains(cause.Message, `{"`) {
				t.Errorf("the cause is not for people: %s", cause.Message)
			}
			wantHistory(t, h, task)
		})
	}

	alongside(t, "32 contexts each get their own text", func(t *testing.T) {
		var streams []*rig.Stream
		script := func(i int) string {
			return model.Steps(fmt.Sprintf("say %d: ", i), "gate crowd", fmt.Sprintf("stream 100 1 c%d-", i))
		}
		for i := range 32 {
			streams = append(streams, c.Stream(t, script(i)))
		}
		for _, s := range streams {
			s.UntilText(t, ":")
		}
		h.Model.Gate("crowd").Open()
		for i, s := range streams {
			task := s.Finish(t)
			rig.WantState(t, task, a2a.TaskStateCompleted)
			wantSame(t, "the streamed text", rig.Answer(task), model.Text(script(i)))
			stored := wantSole(t, "artifact", c.Task(t, task.ID).Artifacts)
			wantSame(t, "the stored text", wantSole(t, "part", stored.Parts).Text(), model.Text(script(i)))
		}
	})

	alongside(t, "turns of one context run in arrival order", func(t *testing.T) {
		first := c.Send(t, model.Steps("gate in-order", "say 1"), rig.Immediately)
		open := reachGate(t, h, "in-order")
		second := c.Send(t, "say in order 2", rig.After(first), rig.Immediately)
		third := c.Stream(t, "say in order 3", rig.After(first))
		dropped := c.Send(t, "say dropped from the queue", rig.After(first), rig.Immediately)
		rig.WantState(t, c.Cancel(t, dropped.ID), a2a.TaskStateCanceled)
		wantSame(t, "the second's state", c.Task(t, second.ID).Status.State, a2a.TaskStateSubmitted)
		open()
		rig.WantState(t, third.Finish(t), a2a.TaskStateCompleted)
		wantSame(t, "the later prompts", strings.Join(h.Model.Last("in order 3").Users[1:], "|"), "say in order 2|say in order 3")
		wantSame(t, "requests for the cancelled one", len(h.Model.Requests("dropped from")), 0)
	})

	alongside(t, "no work goes on outside a turn", func(t *testing.T) {
		c.Ask(t, "which tools")
		wantNoWords(t, string(h.Model.Last("which tools").Body), "create_goal", "spawn_agent")
	})

	alongside(t, "a cancel stops the command and nothing else", func(t *testing.T) { cancelStopsCommand(t, h) })
	alongside(t, "a cancel races the start", func(t *testing.T) { cancelRacesStart(t, h) })
}

func TestEveryKindOfArtifact(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{
		Codex:         rig.Map{"sandbox": "workspace-write"},
		CodexSettings: append(deskSettings(t), rig.CodexRetries, "features.default_mode_request_user_input = true", "tools.update_plan.enabled = true"),
	})
	c := h.Client(t)
	streamed := c.Stream(t, model.Steps(
		"think let me see",
		"search pillion seats",
		`call update_plan {"explanation":"why","plan":[{"step":"look","status":"completed"},{"step":"leap","status":"in_progress"}]}`,
		"exec echo early; sleep 0.2; echo late; exit 3",
		"patch note.txt",
		"call mcp__desk/look {}",
		colorQuestion,
		"say all done",
	)).Finish(t)
	rig.WantState(t, streamed, a2a.TaskStateCompleted)

	for name, task := range map[string]*a2a.Task{"streamed": streamed, "stored": c.Task(t, streamed.ID)} {
		t.Run(name, func(t *testing.T) {
			var kinds []string
			for _, a := range task.Artifacts {
				kinds = append(kinds, a.Name)
			}
			wantSame(t, "the kinds", strings.Join(kinds, " "), "reasoning web_search plan command file_change diff tool_call declined answer")
			wantSame(t, "all text", rig.Answer(task), "all done")

			type item struct {
				Status, Text, Output, Diff, Query, Command, Cwd, Server, Tool string

				ExitCode int
				Steps    []executor.Step
				Changes  []executor.Change
				Request  executor.Request
			}
			of := func(kind string) item { return wantSole(t, kind, rig.Data[item](t, task, kind)) }
			wantSame(t, "reasoning", of("reasoning").Text, "let me see")
			wantSame(t, "the search", of("web_search").Query, "pillion seats")
			wantSame(t, "the plan", fmt.Sprint(of("plan").Steps), "[{look completed} {leap in_progress}]")
			command := of("command")
			wantWords(t, command.Command, "echo early")
			wantSame(t, "the command", [...]any{command.Output, command.ExitCode, command.Status, command.Cwd}, [...]any{"early\nlate\n", 3, "failed", h.Workspace})
			change := wantSole(t, "change", of("file_change").Changes)
			wantSame(t, "the change", change.Action+" "+change.Path, "add "+filepath.Join(h.Workspace, "note.txt"))
			wantWords(t, change.Diff, "+patched")
			wantWords(t, of("diff").Diff, "note.txt", "+patched")
			call := of("tool_call")
			wantSame(t, "the call", call.Server+" "+call.Tool, "desk look")
			wantWords(t, call.Output, "the desk did look")
			wantSame(t, "the declined request", wantSole(t, "question", of("declined").Request.Questions).Text, "Which color?")
		})
	}

	t.Run("text abandoned by a retry is replaced", func(t *testing.T) {
		task := c.Stream(t, model.Steps("say once ", "wait 100", "cut", "say only"), rig.After(streamed)).Finish(t)
		rig.WantState(t, task, a2a.TaskStateCompleted)
		wantSame(t, "attempts", len(h.Model.Requests("say once")), 2)
		wantSame(t, "the streamed text", rig.Answer(task), "once only")
		wantSame(t, "the stored text", rig.Answer(c.Task(t, task.ID)), "once only")
	})
}
