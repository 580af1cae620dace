package acp

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// A transcript turns the updates of one prompt into items. Only its atomic fields are for
// concurrent use.
type transcript struct {
	sink executor.Sink
	cwd  string

	serial            int
	answer, reasoning stream
	calls             map[string]*toolCall // by the agent's id
	answered, planned bool

	canceled, declined atomic.Bool
}

// A stream is an item that is taking chunks of text. The zero one is not.
type stream struct{ item, message string }

const planID = "plan"

func newTranscript(sink executor.Sink, cwd string) transcript {
	return transcript{sink: sink, cwd: cwd, calls: map[string]*toolCall{}}
}

func (t *transcript) nextID() string {
	t.serial++
	return strconv.Itoa(t.serial)
}

// take reports whether the update was output of the model's, and not news of the session.
func (t *transcript) take(u update) bool {
	switch u.Kind {
	case "agent_message_chunk":
		// Gemini announces a change of mode as if the model had said it.
		if text := chunkText(u); !strings.HasPrefix(text, "[MODE_UPDATE] ") && text != "" {
			t.end(&t.reasoning, executor.Completed)
			t.write(&t.answer, executor.Answer{}, u.MessageID, text)
			t.answered = true
		}
	case "agent_thought_chunk":
		if u.Meta.Retry == true {
			t.retract()
		} else if text := strings.TrimPrefix(chunkText(u), "****\n"); text != "" { // Gemini's empty heading
			t.write(&t.reasoning, executor.Reasoning{}, u.MessageID, text)
		}
	case "tool_call", "tool_call_update":
		t.tool(u)
	case "plan":
		t.plan(u.Entries)
	default:
		return false
	}
	return true
}

func chunkText(u update) string {
	content, _ := decode[block](jsonrpc.Raw(u.Content))
	return content.String()
}

// String returns a block's text, or else names what it holds.
func (b block) String() string {
	switch {
	case b.Resource != nil:
		return b.Resource.String()
	case b.Text != "" || b.Type == "text":
		return b.Text
	case b.URI != "":
		return b.URI
	case b.MimeType != "":
		return "[" + b.MimeType + "]"
	}
	return ""
}

func (t *transcript) write(s *stream, detail executor.Detail, message, text string) {
	if s.item != "" && (message == s.message || message == "") {
		t.sink.Append(s.item, text)
		return
	}
	t.end(s, executor.Completed)
	*s = stream{t.nextID(), message}
	t.sink.Put(executor.Item{ID: s.item, Detail: detail, Text: text})
}

// retract empties the answer that a retry will give again.
func (t *transcript) retract() {
	if t.answer.item != "" {
		t.sink.Put(executor.Item{ID: t.answer.item, Detail: executor.Answer{}})
		t.answered = false
	}
}

func (t *transcript) end(s *stream, status executor.ItemStatus) {
	if s.item != "" {
		t.sink.End(s.item, status, nil)
	}
	*s = stream{}
}

func (t *transcript) endStreams(status executor.ItemStatus) {
	t.end(&t.reasoning, status)
	t.end(&t.answer, status)
}

func (t *transcript) plan(entries []planEntry) {
	var plan executor.Plan
	for _, e := range entries {
		// OpenCode also keeps steps that it has dropped, as "cancelled".
		if slices.Contains([]string{"pending", "in_progress", "completed"}, e.Status) {
			plan.Steps = append(plan.Steps, executor.Step{Text: e.Content, Status: e.Status})
		}
	}
	t.planned = true
	t.sink.Put(executor.Item{ID: planID, Detail: plan})
}

// finish ends the items that are still running: tool calls with one status, the rest with another.
func (t *transcript) finish(status, calls executor.ItemStatus) {
	t.endStreams(status)
	if t.planned {
		t.sink.End(planID, status, nil)
	}
	for _, call := range t.calls {
		if call.item != "" && !call.ended {
			t.close(call, calls)
		}
	}
}
