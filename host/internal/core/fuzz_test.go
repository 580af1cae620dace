package core

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// Only the documented words approve, and a later request only together with its id.
func FuzzTextReply(f *testing.F) {
	for _, seed := range []string{"yes", " Accept\tAB12C ", "no", "yes no", "yes ab12c now", "yess", "ＹＥＳ", "", "\x00"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	approves := regexp.MustCompile(`(?i)^[\s\v\p{Z}\x85]*(?:yes|accept)([\s\v\p{Z}\x85]+ab12c)?[\s\v\p{Z}\x85]*$`)
	f.Fuzz(func(t *testing.T, text string, first bool) {
		var earlier []string
		if !first {
			earlier = []string{"zz99z"}
		}
		reply, err := readReply(executor.Request{ID: "ab12c", Kind: executor.RequestCommand}, []api.Part{{Text: text}}, earlier)
		match := approves.FindStringSubmatch(text)
		if err == nil && reply.Decision == executor.Accept && (match == nil || !first && match[1] == "") {
			t.Errorf("%q approved the request", text)
		}
	})
}

func FuzzDataReply(f *testing.F) {
	for _, seed := range []string{
		`{"reply":{"id":"r","decision":"accept"}}`, `{"reply":{"id":"r","answers":{"q":["a"]}}}`, `{"reply":{"id":"r","content":{"n":1}}}`,
		`{"reply":{"decision":"accept"}}`, `{"reply":null}`, `{"reply":{"id":"r","answers":{}}}`, `[]`,
	} {
		f.Add([]byte(seed))
	}
	requests := []executor.Request{
		{ID: "r", Kind: executor.RequestCommand},
		{ID: "r", Kind: executor.RequestQuestion, Questions: []executor.Question{{ID: "q"}}},
		{ID: "r", Kind: executor.RequestElicitation, Schema: []byte(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`)},
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, r := range requests {
			reply, err := readReply(r, []api.Part{{Data: data}}, nil)
			if err != nil {
				if code := api.CodeOf(err); code != api.Invalid && code != api.Conflict {
					t.Errorf("%s was refused as %s", data, code)
				}
			} else if reply.ID != "r" || reply.Decision == executor.Accept && (len(reply.Answers) != len(r.Questions) || json.Valid(reply.Content) != (r.Schema != nil)) {
				t.Errorf("%s became %+v for a %s", data, reply, r.Kind)
			}
		}
	})
}

// Metadata is either refused as invalid, or understood so that it can be stored and read again.
func FuzzChoices(f *testing.F) {
	for _, seed := range []string{`{}`, `null`, `{"model":null,"effort":"high"}`, `{"options":{"a":null}}`, `{"Model":"m"}`, `{"cwd":7}`, `{"outputSchema":{}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		choices, err := api.ParseChoices(data)
		if err != nil {
			if api.CodeOf(err) != api.Invalid {
				t.Errorf("%s was refused with %v", data, err)
			}
			return
		}
		stored, err := json.Marshal(choices)
		again, failed := api.ParseChoices(stored)
		if err != nil || failed != nil || again.Model != choices.Model || again.Effort != choices.Effort || len(again.Options) != len(choices.Options) {
			t.Errorf("%s was stored as %s: %v, %v", data, stored, err, failed)
		}
	})
}
