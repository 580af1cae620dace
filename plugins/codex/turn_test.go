package codex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestItems(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: []string{rig.CodexRetries, "tools.update_plan.enabled = true"}})

	t.Run("every kind", func(t *testing.T) {
		c := a.chat(t)
		turn := c.say(model.Steps("think deeply", "search pillions", `call update_plan {"plan":[{"step":"ride","status":"in_progress"}]}`,
			"exec echo early; sleep 0.3; echo late; exit 3", "patch new.txt", "unicode 3"), writing)
		equal(t, turn.only(executor.KindReasoning).Text, "deeply")
		equal(t, turn.only(executor.KindWebSearch).Detail, executor.WebSearch{Query: "pillions"})
		equal(t, turn.only(executor.KindPlan).Detail, executor.Plan{Steps: []executor.Step{{Text: "ride", Status: "in_progress"}}})
		command := turn.only(executor.KindCommand)
		equal(t, []any{command.Text, command.Status, command.Detail.(executor.Command).ExitCode}, []any{"early\nlate\n", executor.Failed, 3})
		equal(t, turn.only(executor.KindFileChange).Detail, executor.FileChange{
			Changes: []executor.Change{{Path: c.path("new.txt"), Action: "add", Diff: "@@ -0,0 +1,1 @@\n+patched\n"}},
		})
		contains(t, turn.only(executor.KindDiff).Text, "+patched")
		equal(t, turn.only(executor.KindAnswer).Text, model.Text("unicode 3"))
		equal(t, turn.Usage(), executor.Usage{InputTokens: 44, OutputTokens: 28, TotalTokens: 72})

		c.release()
		equal(t, c.say("hello").Usage().TotalTokens, 18)
	})

	t.Run("a retry replaces the text that it abandons", func(t *testing.T) {
		answer := a.chat(t).say(model.Steps("say one ", "cut", "say two")).only(executor.KindAnswer)
		equal(t, []any{answer.Text, answer.Status}, []any{"one two", executor.Completed})
	})

	t.Run("conversations keep their own text", func(t *testing.T) {
		turns := map[string]*turn{}
		for i := range 8 {
			script := fmt.Sprintf("stream 300 0 c%d-", i)
			turns[script] = a.chat(t).send(script)
		}
		for script, turn := range turns {
			rig.Check(t, turn.end())
			equal(t, turn.Answer(), model.Text(script))
		}
	})

	t.Run("an asynchronous question is an answer", func(t *testing.T) {
		turn := a.chat(t).say(`call request_user_input_async {"questions":[{"title":"Which?","options":["A","B"]}]}`)
		first := turn.Of(executor.KindAnswer)[0]
		contains(t, first.Text, "Which?")
		equal(t, first.Detail, executor.Answer{Questions: []executor.Question{{ID: "1", Text: "Which?", Choices: []executor.Choice{{Label: "A"}, {Label: "B"}}}}})
	})
}

func TestWhatReachesTheModel(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: []string{`developer_instructions = "the user's rule"`, "features.goals = true", "agents.enabled = true"}})
	status := a.status(t, catalog.Ready)
	offer := catalog.Executor{Models: status.Models, DefaultModel: status.DefaultModel}
	pick := func(r catalog.Request) option {
		s, err := offer.Resolve(r, catalog.Selection{})
		rig.Check(t, err)
		return with(func(t *executor.Turn) { t.Model, t.Effort, t.Options = s.Model, s.Effort, s.Options })
	}

	t.Run("picks, and then the defaults", func(t *testing.T) {
		c, other := a.chat(t), status.Models[1]
		picked := catalog.Request{Model: catalog.Pick(other.ID), Effort: catalog.Pick("high"), Options: map[string]catalog.Choice{
			optionSummary: catalog.Pick("detailed"), optionServiceTier: catalog.Pick("priority"),
		}}
		contains(t, c.say("picked", pick(picked)).Answer(), "model="+other.ID+" effort=high users=1")
		contains(t, string(a.model.Last("picked").Body), `"summary":"detailed"`, `"service_tier":"priority"`)

		contains(t, c.say("plain", pick(catalog.Request{})).Answer(), "model="+status.DefaultModel+" ", "users=2")
		lacks(t, string(a.model.Last("plain").Body), `"summary":"detailed"`, `"service_tier"`, "create_goal", "spawn_agent")
	})

	t.Run("web search", func(t *testing.T) {
		c := a.chat(t)
		search := func(value string) string {
			c.say("search-"+value, pick(catalog.Request{Model: catalog.Pick("gpt-5.5"), Options: map[string]catalog.Choice{optionWebSearch: catalog.Pick(value)}}))
			return string(a.model.Last("search-" + value).Body)
		}
		contains(t, search("live"), `"external_web_access":true`)
		lacks(t, search("disabled"), `"external_web_access"`)
		equal(t, len(a.model.Last("search-disabled").Users), 2)
	})

	t.Run("images, data, a schema and instructions", func(t *testing.T) {
		var picture bytes.Buffer
		rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		c := a.chat(t)
		c.say("look", with(func(t *executor.Turn) {
			t.Input = append(t.Input, executor.Part{Image: picture.Bytes(), MediaType: "image/png"}, executor.Part{Data: []byte(`{"type":"given-data"}`)})
			t.OutputSchema, t.Instructions = []byte(`{"type":"object","title":"given-schema"}`), "the caller's rule"
		}))
		request := a.model.Last("look")
		equal(t, len(request.Images), 1)
		contains(t, string(request.Body), "given-data", "given-schema", "the caller's rule", "the user's rule")
	})

	t.Run("the host's tools, also after a resume", func(t *testing.T) {
		c := a.chat(t)
		lend := func(t *turn) {
			t.sent.Tools = []executor.Tool{{Name: "double", Description: "Doubles.", Schema: []byte(`{"type":"object"}`)}}
			t.OnTool = func(_ context.Context, _ string, arguments json.RawMessage) (string, error) {
				if string(arguments) == "{}" {
					return "", errors.New("nothing to double")
				}
				return string(arguments) + string(arguments), nil
			}
		}
		equal(t, c.say(`call double {"n":1}`, lend).Answer(), `tool said: {"n":1}{"n":1}`)
		c.release()
		call := c.say(`call double {}`, lend).only(executor.KindToolCall)
		equal(t, []any{call.Text, call.Status}, []any{"nothing to double", executor.Failed})
	})
}

func TestSteer(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	more := []executor.Part{{Text: "steered"}}

	t.Run("before the turn has begun", func(t *testing.T) {
		turn := a.chat(t).send("hang")
		rig.Check(t, a.Steer(t.Context(), turn.sent, more))
		rig.Check(t, turn.end())
		contains(t, turn.Answer(), "echo: steered", "users=2")
	})

	t.Run("in the middle of a message", func(t *testing.T) {
		turn := a.chat(t).send("hang")
		turn.await(executor.KindAnswer, "hanging")
		rig.Check(t, a.Steer(t.Context(), turn.sent, more))
		rig.Check(t, turn.end())
		equal(t, turn.Items()[0].Status, executor.Interrupted)
		contains(t, turn.Answer(), "hanging", "echo: steered", "users=2")
	})

	t.Run("racing the end, it is answered or refused", func(t *testing.T) {
		c := a.chat(t)
		for i := range 20 {
			text := fmt.Sprintf("late-%d.", i)
			turn := c.send("stream 2 " + fmt.Sprint(i%4))
			turn.await(executor.KindAnswer, "w000001")
			err := a.Steer(t.Context(), turn.sent, []executor.Part{{Text: text}})
			rig.Check(t, turn.end())
			if err == nil {
				contains(t, turn.Answer(), "echo: "+text)
			} else if !errors.Is(err, executor.ErrTurnEnded) || len(a.model.Requests(text)) > 0 {
				t.Errorf("a refused steer gave %v, and %d requests", err, len(a.model.Requests(text)))
			}
		}
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: []string{`model_providers.scripted.query_params = {key = "query-secret"}`}})
	c := a.chat(t)
	for script, want := range map[string]executor.Error{
		"status 400":                   {Code: executor.ModelError, Message: "refused the request: scripted failure"},
		"status 401":                   {Code: executor.AuthRequired, Message: "401"},
		"status 429":                   {Code: executor.RateLimited, Message: "429", Retryable: true},
		"status 500":                   {Code: executor.ModelError, Retryable: true},
		"cut always":                   {Code: executor.ModelError, Retryable: true},
		"fail context_length_exceeded": {Code: executor.ContextFull, Message: "context window"},
	} {
		err := c.fails(want.Code, script)
		contains(t, err.Message, want.Message)
		lacks(t, err.Message, "query-secret")
		if err.Retryable != want.Retryable {
			t.Errorf("%s: %#v", script, err)
		}
	}
	contains(t, c.say("again").Answer(), "echo: again")

	a.model.Close()
	if err := c.fails(executor.ModelError, "nobody listens"); !err.Retryable {
		t.Errorf("an unreachable model gave %#v", err)
	}
}

func TestThreads(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	c := a.chat(t)
	c.say("the first words")
	other := start(t, setup{home: a.home, model: a.model}) // Only now, since two may race to set a new home up.

	fork := &chat{c.Conversation, t, other}
	var err error
	fork.ID = "fork"
	fork.Thread, err = a.Fork(t.Context(), c.Conversation)
	rig.Check(t, err)
	contains(t, fork.say("in the fork").Answer(), "users=2")

	elsewhere := &chat{c.Conversation, t, other}
	elsewhere.fails(executor.ContextInUse, "held")
	c.release()
	contains(t, elsewhere.say("released").Answer(), "users=2")

	list := func(q executor.ThreadQuery) executor.ThreadPage {
		page, err := a.Threads(t.Context(), q)
		rig.Check(t, err)
		return page
	}
	first := list(executor.ThreadQuery{Limit: 1, Search: "first words"})
	equal(t, []any{len(first.Threads), first.Next != ""}, []any{1, true})
	equal(t, len(list(executor.ThreadQuery{Search: "other words"}).Threads), 0)
	one := list(executor.ThreadQuery{ID: c.Thread}).Threads[0]
	equal(t, []string{one.ID, one.Title, one.Cwd}, []string{c.Thread, "the first words", c.Cwd})

	for _, id := range []string{"01900000-0000-7000-8000-000000000000", "nonsense"} {
		lost := a.chat(t)
		lost.Thread = id
		lost.fails(executor.ContextLost, "anyone?")
		equal(t, len(list(executor.ThreadQuery{ID: id}).Threads), 0)
	}
}

func TestEphemeralThreads(t *testing.T) {
	t.Parallel()
	a := start(t, setup{settings: map[string]any{"ephemeral_threads": true}})
	equal(t, a.status(t, catalog.Ready).Capabilities.Resume, false)
	c := a.chat(t)
	c.say("hello")
	contains(t, c.say("wider", writing).Answer(), "users=2")
	c.fails(executor.Unsupported, "narrower")

	stored, err := a.Threads(t.Context(), executor.ThreadQuery{})
	equal(t, []any{len(stored.Threads), err}, []any{0, nil})
	c.release()
	c.fails(executor.ContextLost, "hello")
}
