package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestToolsAreDescribed(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{NoCodex: true})
	s := supervise(t, h, h.Workspace)
	traits := map[string]string{}
	for name, tool := range s.tools {
		if n := len([]rune(tool.Description)); n < 20 || n > 200 {
			t.Errorf("%s has a description of %d characters", name, n)
		}
		hints := tool.Annotations
		for _, trait := range []struct {
			name string
			has  bool
		}{{"r", hints.ReadOnlyHint}, {"i", hints.IdempotentHint}, {"d", *hints.DestructiveHint}, {"o", *hints.OpenWorldHint}} {
			if trait.has {
				traits[name] += trait.name
			}
		}
		input, output := rig.Convert[jsonschema.Schema](t, tool.InputSchema), rig.Convert[jsonschema.Schema](t, tool.OutputSchema)
		if input.AdditionalProperties == nil || output.AdditionalProperties == nil || len(output.AnyOf[0].Required) == 0 {
			t.Errorf("%s has a schema that allows anything", name)
		}
		for key, p := range input.Properties {
			if p.Type == "string" && p.MaxLength == nil && p.Enum == nil || p.Type == "integer" && p.Maximum == nil {
				t.Errorf("%s does not bound %s", name, key)
			}
		}
	}
	// Read-only, idempotent, destructive, open-world.
	same(t, traits, map[string]string{
		"status": "ri", "models": "ri", "observe": "ri", "threads": "ri", "checkpoint_read": "ri",
		"turn": "do", "steer": "do", "respond": "ido", "interrupt": "id", "checkpoint_update": "id",
	})
}

func TestTools(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{CodexSettings: []string{"features.default_mode_request_user_input = true"}})
	s := supervise(t, h, h.Workspace, "--approve", "--max-sandbox", "danger-full-access")

	parallel(t, "models are paged, and hidden ones come on request", func(t *testing.T) {
		var paged []string
		for in := (args{"limit": 2, "includeHidden": true}); in["cursor"] != ""; {
			page := use[modelsResult](t, s, "models", in)
			for _, m := range page.Models {
				paged = append(paged, m.ID)
			}
			in["cursor"] = page.NextCursor
		}
		var all, visible, shown []string
		var offer catalog.Catalog
		h.Get(t, "/v1/catalog", &offer)
		for _, m := range offer.Executors[0].Models {
			if all = append(all, m.ID); !m.Hidden {
				visible = append(visible, m.ID)
			}
		}
		for _, m := range use[modelsResult](t, s, "models", args{"executor": nil}).Models {
			shown = append(shown, m.ID)
		}
		same(t, paged, all)
		same(t, shown, visible)
		same(t, len(visible) < len(all), true)
	})

	parallel(t, "errors are structured", func(t *testing.T) {
		done := s.finish(t, args{"prompt": "say errors"})
		for _, c := range []struct {
			tool string
			in   args
			word string
		}{
			{"turn", nil, "prompt"},
			{"turn", args{"prompt": strings.Repeat("x", 1_000_001)}, "1000000"},
			{"turn", args{"prompt": "hi", "model": "nonesuch"}, "valid:"},
			{"turn", args{"prompt": "hi", "effort": "nonesuch"}, "valid:"},
			{"turn", args{"prompt": "hi", "executor": "nonesuch"}, rig.CodexID},
			{"turn", args{"prompt": "hi", "env": args{"A": "b"}}, "env"},
			{"turn", args{"prompt": args{"url": "file:///a"}}, "string"},
			{"models", args{"limit": 51}, "50"},
			{"models", args{"cursor": "-1"}, "nextCursor"},
			{"threads", args{"cursor": "x"}, "page"},
			{"threads", args{"contextId": done.ContextID, "search": "x"}, "leave out"},
			{"observe", args{"taskId": done.TaskID, "cursor": done.Cursor[1:]}, "start"},
			{"observe", args{"taskId": done.TaskID, "offset": 1}, "item"},
			{"observe", args{"taskId": done.TaskID, "item": 1, "offset": 99}, "past the end"},
			{"checkpoint_update", args{"contextId": done.ContextID, "version": 0, "text": strings.Repeat("é", 40_000)}, "64 KiB"},
		} {
			same(t, len(s.refuses(t, c.tool, c.in, api.Invalid, fixInput, c.word).Message) < 2100, true)
		}
		s.refuses(t, "observe", args{"taskId": done.TaskID, "item": 9}, api.NotFound, fixInput)
		s.refuses(t, "steer", args{"taskId": done.TaskID, "prompt": "late"}, api.TaskEnded, giveUp, "pillion_turn")
		s.refuses(t, "interrupt", args{"taskId": done.TaskID}, api.TaskEnded, giveUp)

		failed := s.attend(t, s.start(t, args{"prompt": "fail context_length_exceeded"}).TaskID)
		same(t, failed.State, api.Failed)
		same(t, failed.Failure.Code, executor.ContextFull)
	})

	parallel(t, "the digest of 20,000 deltas and 50 commands", func(t *testing.T) {
		var commands []string
		for i := range 50 {
			commands = append(commands, fmt.Sprintf(`call exec_command {"cmd":"seq 100; exit %d","login":false,"yield_time_ms":30000}`, i/49*7))
		}
		script := model.Steps(model.Together(commands...), "stream 20000")
		id := s.finish(t, args{"prompt": script, "sandbox": "danger-full-access"}).TaskID
		text, _ := s.attempt(t, "observe", args{"taskId": id, "cursor": "start"})
		digest := parse[observation](t, text)
		t.Logf("%d bytes, %d of them of the answer", len(text), len(digest.Answer.Text))
		if len(text) >= 8000 || digest.More || len(digest.Cursor) > 16 {
			t.Errorf("%d bytes: %s", len(text), text)
		}
		exits := map[string]int{}
		for _, e := range digest.Items {
			exits[fmt.Sprintf("%s gave %s", e.Text, encode(e.ExitCode))]++
		}
		same(t, exits, map[string]int{"seq 100; exit 0 gave 0": 49, "seq 100; exit 7 gave 7": 1})
		contains(t, digest.Cut, "omitted", "item")
		answer := model.Text(script)
		same(t, digest.Answer.Text, answer[:len(answer)-digest.Answer.Omitted])
		same(t, s.whole(t, args{"taskId": id, "item": digest.Answer.Item}), answer)

		again := use[observation](t, s, "observe", args{"taskId": id, "waitSeconds": 50})
		same(t, len(again.Items) == 0 && again.Answer == nil, true)
	})

	parallel(t, "a wait ends at news, and silence is no fault", func(t *testing.T) {
		id := s.start(t, args{"prompt": model.Steps("think hard", "say so far", "gate quiet", "next", "gate last", "say the end")}).TaskID
		rig.Receive(t, "the gate", h.Model.Gate("quiet").Reached())
		texts := map[executor.Kind]string{}
		rig.Wait(t, "raw events", func() bool {
			for _, e := range use[observation](t, s, "observe", args{"taskId": id, "raw": true, "waitSeconds": 50}).Events {
				texts[e.Kind] = texts[e.Kind][:e.At] + e.Text
			}
			return texts[executor.KindAnswer] == "so far"
		})
		same(t, texts[executor.KindReasoning], "hard")

		quiet := use[observation](t, s, "observe", args{"taskId": id, "waitSeconds": 1})
		same(t, quiet.State, api.Working)
		same(t, len(quiet.Items), 0)
		contains(t, quiet.Next, "normal")

		time.AfterFunc(300*time.Millisecond, h.Model.Gate("quiet").Open)
		began := time.Now()
		news := use[observation](t, s, "observe", args{"taskId": id, "waitSeconds": 50})
		if time.Since(began) >= 50*time.Second {
			t.Error("the news did not end the wait")
		}
		same(t, news.Items, []entry{{ID: 2, Kind: executor.KindAnswer, Text: "so far"}})
		h.Model.Gate("last").Open()
		same(t, s.attend(t, id).Answer.Text, "the end")
	})

	parallel(t, "a question, and answers that name the wrong thing", func(t *testing.T) {
		id := s.start(t, args{"prompt": `call request_user_input {"questions":[{"id":"fruit","header":"H","question":"Which?",` +
			`"options":[{"label":"Apple","description":"a"},{"label":"Pear","description":"b"}]}]}`}).TaskID
		asked := s.attend(t, id).Request
		same(t, asked.QuestionIDs, []string{"fruit"})
		reply := func(request, fruit string) args {
			return args{"taskId": id, "requestId": request, "decision": "accept", "answers": args{"fruit": []string{fruit}}}
		}
		s.refuses(t, "respond", reply("other", "Pear"), api.Conflict, fixInput, asked.ID)
		s.refuses(t, "respond", args{"taskId": id, "requestId": asked.ID, "decision": "accept"}, api.Invalid, fixInput, "fruit")
		use[receipt](t, s, "respond", reply(asked.ID, "Pear"))
		s.refuses(t, "respond", reply(asked.ID, "Apple"), api.Conflict, fixInput)
		contains(t, s.attend(t, id).Answer.Text, "Pear")
	})

	parallel(t, "a long request and a long output can be read whole", func(t *testing.T) {
		command := "seq 20000 # " + strings.Repeat("語", 12_000) + " END"
		id := s.start(t, args{"prompt": model.Steps("escalate "+command, "say done")}).TaskID
		o := s.attend(t, id)
		contains(t, o.Cut, "requestId")
		contains(t, s.whole(t, args{"taskId": id, "requestId": o.Request.ID}), command)
		use[receipt](t, s, "respond", args{"taskId": id, "requestId": o.Request.ID, "decision": "accept"})
		contains(t, s.whole(t, args{"taskId": id, "item": s.attend(t, id).Items[0].ID}), command, "\n19999\n20000\n")
	})

	parallel(t, "two bridges share the work, and each keeps its place", func(t *testing.T) {
		other := supervise(t, h, h.Workspace, "--approve")
		turn := s.start(t, args{"prompt": "escalate echo shared"})
		use[receipt](t, other, "respond", args{"taskId": turn.TaskID, "requestId": other.attend(t, turn.TaskID).Request.ID, "decision": "decline"})
		other.attend(t, turn.TaskID)
		mine := use[observation](t, s, "observe", args{"taskId": turn.TaskID})
		same(t, slices.ContainsFunc(mine.Items, func(e entry) bool { return e.Kind == executor.KindDeclined }), true)

		note := args{"contextId": turn.ContextID, "version": 0, "text": "mine"}
		same(t, use[checkpointVersion](t, s, "checkpoint_update", note).Version, 1)
		other.refuses(t, "checkpoint_update", note, api.Conflict, fixInput, "pillion_checkpoint_read")
		same(t, use[api.Notes](t, other, "checkpoint_read", args{"contextId": turn.ContextID}), api.Notes{Text: "mine", Version: 1})
	})

	parallel(t, "conversations are searched and read in pages", func(t *testing.T) {
		first := s.finish(t, args{"prompt": "say zebra one"})
		s.finish(t, args{"prompt": "say two", "contextId": first.ContextID})
		second := s.finish(t, args{"prompt": "say zebra three"})
		pages := func(in args) (got []string) {
			for in["cursor"] != "" {
				page := use[threadsResult](t, s, "threads", in)
				got, in["cursor"] = append(got, page.Conversations[0].ContextID), page.NextCursor
				for _, turn := range page.Turns {
					got = append(got, turn.Prompt+"="+turn.Answer)
				}
			}
			return got
		}
		same(t, pages(args{"search": "zebra", "limit": 1}), []string{second.ContextID, first.ContextID})
		same(t, pages(args{"contextId": first.ContextID, "limit": 1}), []string{first.ContextID, "say two=two", first.ContextID, "say zebra one=zebra one"})
	})
}
