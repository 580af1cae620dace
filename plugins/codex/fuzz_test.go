package codex

import (
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// Whatever Codex reports of a turn, a method and its params to a line, each item begins and ends.
func FuzzNotifications(f *testing.F) {
	note := func(method, fields string) string { return method + ` {"threadId":"t",` + fields + "}\n" }
	for _, item := range []string{
		`"agentMessage","text":"a"`, `"reasoning","summary":["a"]`, `"plan","text":"a"`, `"webSearch","query":"a"`,
		`"commandExecution","command":"ls","aggregatedOutput":"a","exitCode":1,"status":"failed"`,
		`"fileChange","changes":[{"path":"a","kind":{"type":"add"},"diff":"a"}]`,
		`"mcpToolCall","server":"s","tool":"t","arguments":{},"result":{"content":[{"type":"text","text":"a"}]}`,
	} {
		item = `"item":{"id":"i","type":` + item + `}`
		f.Add(note("item/started", item) + note("item/agentMessage/delta", `"itemId":"i","delta":"a"`) +
			note("error", `"willRetry":true`) + note("item/completed", item))
	}
	f.Add(note("turn/diff/updated", `"diff":"a"`) + note("turn/plan/updated", `"plan":[{"step":"a","status":"pending"}]`))
	f.Add(note("turn/completed", `"turn":{"status":"failed","error":{"message":"{}","codexErrorInfo":{"a":{"httpStatusCode":500}}}}`))

	f.Fuzz(func(t *testing.T, lines string) {
		s, sink := &server{inboxes: map[string]*inbox{}}, new(executortest.Recorder)
		s.Changed = func(string) {}
		r := &run{server: s, turn: sink.Turn(executor.Conversation{}, ""), thread: &thread{id: "t"}, items: newItems(sink)}
		r.inbox, _ = s.listen("t")
		for line := range strings.Lines(lines) {
			// A turn that nobody began is interrupted, which takes a connection.
			if method, params, _ := strings.Cut(line, " "); method != string(turnStarted) {
				s.notified(method, jsonrpc.Raw(params))
			}
		}
		for _, e := range r.inbox.take() {
			r.handle(e)
		}
		r.items.finish(r.end != nil && s.outcome(*r.end) == nil)
		for _, item := range sink.Items() {
			if item.Status == executor.Running || item.Detail == nil {
				t.Errorf("the turn left %+v", item)
			}
		}
	})
}
