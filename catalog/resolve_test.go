package catalog_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pillion-dev/pillion/catalog"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can name another.
	_ = flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func values(ids ...string) (all []catalog.Value) {
	for _, id := range ids {
		all = append(all, catalog.Value{ID: id})
	}
	return all
}

var agent = catalog.Executor{
	ID: "agent", DefaultModel: "big", PreferredEffort: "high",
	Sandboxes: []string{"narrow", "wide"}, DefaultSandbox: "narrow",
	Approvals: []string{"decline", "ask"}, DefaultApprovals: "decline",
	Models: []catalog.Model{
		{ID: "big", Efforts: values("low", "medium", "high"), DefaultEffort: "medium"},
		{ID: "small", Efforts: values("low", "medium"), DefaultEffort: "medium"},
		{ID: "tuned", Options: []catalog.Option{{ID: "tone", Values: values("dry", "warm"), Default: "dry"}}},
		{ID: "secret", Hidden: true},
	},
}

func TestResolve(t *testing.T) {
	// Each case is a conversation: its messages' choices, and what the last one runs with.
	for _, c := range []struct{ messages, want string }{
		{`{}`, "big high narrow decline"},
		{`{"model":null,"effort":null,"sandbox":null,"approvals":null}`, "big medium narrow decline"},
		{`{"model":"small"}`, "small medium narrow decline"},
		{`{"model":"secret"}`, "secret narrow decline"},
		{`{"model":"small","effort":"low"} {}`, "small low narrow decline"},
		{`{"model":"small","effort":"low"} {"model":"small"}`, "small low narrow decline"},
		{`{"model":"small","effort":"low"} {"model":null}`, "big high narrow decline"},
		{`{"effort":"low"} {"model":null}`, "big low narrow decline"},
		{`{"effort":"low"} {"model":"small"}`, "small medium narrow decline"},
		{`{"effort":"low"} {"effort":null} {}`, "big medium narrow decline"},
		{`{"sandbox":"wide","approvals":"ask"}`, "big high wide ask"},
		{`{"sandbox":"wide","approvals":"ask"} {}`, "big high narrow decline"},
		{`{"model":"tuned"}`, "tuned narrow decline dry"},
		{`{"model":"tuned","options":{"tone":"warm"}} {}`, "tuned narrow decline warm"},
		{`{"model":"tuned","options":{"tone":"warm"}} {"options":{"tone":null}}`, "tuned narrow decline dry"},
		{`{"model":"tuned","options":{"tone":"warm"}} {"model":"big"}`, "big high narrow decline"},

		{`{"model":"huge"}`, `model "huge" is not available on agent; valid: big, small, tuned`},
		{`{"model":"small","effort":"high"}`, `effort "high" is not available on small; valid: low, medium`},
		{`{"model":"tuned","effort":"low"}`, `effort "low" is not available on tuned: there is none to pick, so leave it out`},
		{`{"sandbox":"none"}`, `sandbox "none" is not available on agent; valid: narrow, wide`},
		{`{"approvals":"all"}`, `approvals "all" is not available on agent; valid: decline, ask`},
		{`{"model":"tuned","options":{"pace":"x"}}`, `option "pace" is not available on tuned; valid: tone`},
		{`{"model":"tuned","options":{"tone":"x"}}`, `options.tone "x" is not available on tuned; valid: dry, warm`},
	} {
		var s catalog.Selection
		var err error
		for message := range strings.FieldsSeq(c.messages) {
			var r catalog.Request
			if err := json.Unmarshal([]byte(message), &r); err != nil {
				t.Fatal(err)
			}
			s, err = agent.Resolve(r, s)
		}
		got := strings.Join(strings.Fields(fmt.Sprintln(s.Model, s.Effort, s.Sandbox, s.Approvals, s.Options["tone"])), " ")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.messages, got, c.want)
		}
	}
}

func TestAWithdrawnPickIsAnErrorAndNeverASubstitute(t *testing.T) {
	for _, last := range []catalog.Selection{{Model: "retired"}, {Model: "small", Effort: "high"}} {
		if s, err := agent.Resolve(catalog.Request{}, last); err == nil {
			t.Errorf("after %+v: got %+v", last, s)
		}
	}
}

func TestExecutor(t *testing.T) {
	c := catalog.Catalog{DefaultExecutor: "agent", Executors: []catalog.Executor{{ID: "other"}, agent}}
	for id, want := range map[string]string{
		"": "agent<nil>", "other": "other<nil>", "x": `executor "x" is not available; valid: other, agent`,
	} {
		if e, err := c.Executor(id); e.ID+fmt.Sprint(err) != want {
			t.Errorf("%q: got %q and %v, want %s", id, e.ID, err, want)
		}
	}
}

// offer draws some of a few ids, and one of those as the default.
func offer(t *rapid.T) (ids []string, fallback string) {
	ids = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3, rapid.ID).Draw(t, "offer")
	if len(ids) > 0 {
		fallback = rapid.SampledFrom(ids).Draw(t, "default")
	}
	return ids, fallback
}

func anyExecutor(t *rapid.T) (e catalog.Executor) {
	var models []string
	models, e.DefaultModel = offer(t)
	e.Sandboxes, e.DefaultSandbox = offer(t)
	e.Approvals, e.DefaultApprovals = offer(t)
	_, e.PreferredEffort = offer(t)
	for _, id := range models {
		efforts, effort := offer(t)
		tones, tone := offer(t)
		e.Models = append(e.Models, catalog.Model{
			ID: id, Hidden: rapid.Bool().Draw(t, "hidden"), Efforts: values(efforts...), DefaultEffort: effort,
			Options: []catalog.Option{{ID: "tone", Values: values(tones...), Default: tone}},
		})
	}
	return e
}

func anyRequest(t *rapid.T) catalog.Request {
	choice := rapid.SampledFrom([]catalog.Choice{{}, {}, {}, {Reset: true}, {Value: "a"}, {Value: "b"}})
	r := catalog.Request{
		Model: choice.Draw(t, "model"), Effort: choice.Draw(t, "effort"),
		Sandbox: choice.Draw(t, "sandbox").Value, Approvals: choice.Draw(t, "approvals").Value,
	}
	if tone := choice.Draw(t, "tone"); tone != (catalog.Choice{}) {
		r.Options = map[string]catalog.Choice{"tone": tone}
	}
	return r
}

func TestYouGetWhatYouPicked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, last := anyExecutor(t), catalog.Selection{}
		for range 8 {
			r := anyRequest(t)
			var decoded catalog.Request
			if data, _ := json.Marshal(r); json.Unmarshal(data, &decoded) != nil || !reflect.DeepEqual(decoded, r) {
				t.Fatalf("%+v came back from JSON as %+v", r, decoded)
			}
			s, err := e.Resolve(r, last)
			if err != nil {
				named := map[string]string{
					"model": r.Model.Value, "effort": r.Effort.Value, "sandbox": r.Sandbox, "approvals": r.Approvals,
					"option": "tone", "options.tone": r.Options["tone"].Value,
				}
				if refusal, ok := errors.AsType[*catalog.Error](err); !ok || refusal.Value != named[refusal.Key] || slices.Contains(refusal.Valid, refusal.Value) {
					t.Fatalf("%+v was refused for something that it did not name, or that is valid: %v", r, err)
				}
				continue
			}
			m, _ := e.Model(s.Model)
			var tones []catalog.Value
			if len(m.Options) > 0 {
				tones = m.Options[0].Values
			}
			for _, field := range []struct {
				got, picked string
				offered     []catalog.Value
			}{
				{s.Effort, r.Effort.Value, m.Efforts},
				{s.Options["tone"], r.Options["tone"].Value, tones},
				{s.Sandbox, r.Sandbox, values(e.Sandboxes...)},
				{s.Approvals, r.Approvals, values(e.Approvals...)},
			} {
				offered := slices.Contains(field.offered, catalog.Value{ID: field.got}) || field.got == "" && field.offered == nil
				if !offered || field.picked != "" && field.got != field.picked {
					t.Fatalf("%+v gave %+v", r, s)
				}
			}
			if s.Model != m.ID || r.Model.Value != "" && s.Model != r.Model.Value {
				t.Fatalf("%+v gave the model %q", r, s.Model)
			}
			want := s
			want.Sandbox, want.Approvals = e.DefaultSandbox, e.DefaultApprovals
			if next, err := e.Resolve(catalog.Request{}, s); err != nil || !reflect.DeepEqual(next, want) {
				t.Fatalf("a plain message after %+v gave %+v, %v", s, next, err)
			}
			last = s
		}
	})
}
