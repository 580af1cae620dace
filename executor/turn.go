package executor

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pillion-dev/pillion/sandbox"
)

// A Conversation is a series of turns on one thread of the agent.
type Conversation struct {
	ID string // unique on the host, and stable

	// Thread is what an earlier turn passed to Bind; empty means that there is no history yet.
	// A thread that cannot be resumed is a [ContextLost] error, never a new one.
	Thread string

	Cwd string // a real, absolute path; empty only without sandboxes, or on a remote executor
}

// A Turn is one message to answer. The host has checked every value against the executor's Status.
type Turn struct {
	ID           string
	Conversation Conversation
	Input        []Part
	Operation    *Operation // a long operation, in place of Input

	Model     string
	Effort    string
	Options   map[string]string
	Sandbox   sandbox.Mode
	Approvals bool // someone will answer Ask; if not, tell the agent not to ask

	// Each of these is set only for an executor with the matching capability.
	OutputSchema json.RawMessage
	Instructions string   // the same on every turn of a conversation
	Tools        []Tool   // for CallTool
	Env          []string // if not empty, the whole environment of the turn's commands

	Sink

	said bool
}

// A Sink takes a turn's progress. Its methods are safe for concurrent use. Text is UTF-8.
//
// Items appear in the order of their first Put. Append and End need an item that is still
// running, a finished item never changes, and none changes its kind. Breaking this order fails
// the turn. The host ends the items that are still running when the turn ends.
type Sink interface {
	// Bind names the conversation's thread, as soon as a later turn could resume it.
	Bind(thread string)

	// Put starts an item, or replaces its detail and all of its text.
	Put(item Item)

	// Append adds to an item's text.
	Append(id, text string)

	// End finishes an item and keeps its text. A nil detail keeps its detail too.
	End(id string, status ItemStatus, detail Detail)

	// Report sets what the whole turn has used so far.
	Report(usage Usage)

	// Ask waits for the answer to a request. Without Turn.Approvals it is declined at once, and
	// the host shows it as declined. Ending ctx withdraws it.
	Ask(ctx context.Context, r Request) (Reply, error)

	// CallTool runs one of Turn.Tools. Its error is meant for the model to read.
	CallTool(ctx context.Context, name string, arguments json.RawMessage) (string, error)
}

// Prompt returns the turn's input as one text, without its images.
func (t *Turn) Prompt() string {
	var texts []string
	for _, p := range t.Input {
		if p.Image == nil {
			texts = append(texts, p.String())
		}
	}
	return strings.Join(texts, "\n\n")
}

// Say adds text to the turn's answer, for executors that need no other items. Unlike the methods
// of Sink it is not for concurrent use. It fails once ctx has ended.
func (t *Turn) Say(ctx context.Context, text string) error {
	const id = "said"
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case t.said:
		t.Append(id, text)
	default:
		t.said = true
		t.Put(Item{ID: id, Detail: Answer{}, Text: text})
	}
	return nil
}

// A Part is one piece of input: text, JSON data, or an image that decodes and that the model takes.
type Part struct {
	Text      string
	Data      json.RawMessage
	Image     []byte
	MediaType string // of the image
	Name      string // the file that it came from, if any
}

// String renders text or data for a model that reads only text.
func (p Part) String() string {
	text := p.Text + string(p.Data)
	if p.Name != "" {
		return "File " + p.Name + ":\n" + text
	}
	return text
}

// A Tool is one that the host lends to the agent.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage // of its arguments
}

// Usage counts tokens. Cached ones are part of the input, and reasoning is part of the output.
type Usage struct {
	InputTokens       int64 `json:"inputTokens"`
	CachedInputTokens int64 `json:"cachedInputTokens,omitempty"`
	OutputTokens      int64 `json:"outputTokens"`
	ReasoningTokens   int64 `json:"reasoningTokens,omitempty"`
	TotalTokens       int64 `json:"totalTokens"`
}
