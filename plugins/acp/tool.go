package acp

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/pillion-dev/pillion/executor"
)

// A toolCall is one call of a tool, which agents describe bit by bit.
type toolCall struct {
	facts
	output    string
	content   string // the text of its latest content, which stands until an update replaces it
	announced bool   // an update has named it, and not only a request
	declined  atomic.Bool

	item      string // empty until it is shown
	shown     executor.Detail
	shownText string
	ended     bool
}

func (t *transcript) call(id string) *toolCall {
	if t.calls[id] == nil {
		t.calls[id] = new(toolCall)
	}
	return t.calls[id]
}

func (t *transcript) tool(u update) {
	call := t.call(u.ToolCallID)
	if call.ended && u.Kind == "tool_call" { // some providers number their calls anew in each response
		t.calls[u.ToolCallID] = nil
		call = t.call(u.ToolCallID)
	}
	if call.ended {
		return
	}
	call.announced = true
	call.merge(u)
	done := u.Status == "completed" || u.Status == "failed"
	if given(u.Content) {
		call.content = textIn(u.Content)
	}
	if text := loosely[string](u.RawOutput); text != "" {
		call.output = text // Claude's content wraps the same in Markdown
	} else if given(u.Content) && (done || u.Kind == "tool_call_update" && call.status == "in_progress") {
		call.output = call.content // earlier content may only describe the call
	} else if u.Status == "completed" {
		call.output = cmp.Or(call.output, call.content)
	}
	in := loosely[toolInput](call.input)
	if call.name == "todowrite" { // OpenCode's plan
		if u.Status == "completed" {
			t.endStreams(executor.Completed)
			t.plan(in.Todos)
		}
		return
	}
	// A pending call is often still without its arguments.
	if call.status != "pending" || in.Command != nil || call.item != "" {
		t.show(call)
	}
	if !done {
		return
	}
	status := executor.Completed
	if command, isCommand := call.shown.(executor.Command); isCommand && t.canceled.Load() {
		status = executor.Interrupted // agents call it completed
	} else if u.Status == "failed" || command.ExitCode != nil && *command.ExitCode != 0 {
		status = executor.Failed
	}
	t.close(call, status)
}

// show starts the call's item, or brings it up to date.
func (t *transcript) show(call *toolCall) {
	if call.ended {
		return
	}
	detail, text := call.detail(t.cwd), call.output
	if call.item == "" {
		t.endStreams(executor.Completed)
		call.item = t.nextID()
	} else if detail.Kind() != call.shown.Kind() {
		detail = call.shown
	}
	if kind := detail.Kind(); kind == executor.KindWebSearch || kind == executor.KindFileChange && call.status != "failed" {
		text = ""
	}
	more, grew := strings.CutPrefix(text, call.shownText)
	if !grew || !reflect.DeepEqual(detail, call.shown) {
		t.sink.Put(executor.Item{ID: call.item, Detail: detail, Text: text})
	} else if more != "" {
		t.sink.Append(call.item, more)
	}
	call.shown, call.shownText = detail, text
}

func (t *transcript) close(call *toolCall, status executor.ItemStatus) {
	if call.declined.Load() && status != executor.Completed {
		status = executor.Refused
	}
	t.sink.End(call.item, status, nil)
	call.ended, call.facts, call.output, call.content, call.shown, call.shownText = true, facts{}, "", "", nil, ""
}

// facts are what the agent has said of a tool call so far.
type facts struct {
	kind, status  string
	name, title   string
	dir           string // in which a command runs; a request's input may leave it out
	locations     []location
	input, result json.RawMessage
	diffs         []toolContent
	asked         []toolContent // the diffs in a request, which are of whole files where later ones may not be
}

func (f *facts) merge(u update) {
	tool, _, named := strings.Cut(u.ToolCallID, "__") // Gemini's ids begin with the tool's name
	if !named {
		tool = u.Title // OpenCode's first title is the name
	}
	f.name = cmp.Or(u.Name, f.name, tool)
	f.kind, f.title = cmp.Or(u.ToolKind, f.kind), cmp.Or(u.Title, f.title)
	f.status = cmp.Or(u.Status, f.status, "pending")
	if len(u.Locations) > 0 {
		f.locations = u.Locations
	}
	if given(u.RawInput) {
		f.input = u.RawInput
	}
	if in := loosely[toolInput](u.RawInput); in.Command != nil {
		f.dir = cmp.Or(in.Workdir, in.Cwd, f.dir)
	}
	if given(u.RawOutput) {
		f.result = u.RawOutput
	}
	if diffs := diffsIn(u.Content); diffs != nil {
		f.diffs = diffs
	}
}

func given(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// toolInput holds the arguments that agents' own tools have in common.
type toolInput struct {
	Command json.RawMessage `json:"command"` // a line, or a list of words
	Cwd     string          `json:"cwd"`
	Workdir string          `json:"workdir"`
	Query   string          `json:"query"`
	URL     string          `json:"url"`
	Content string          `json:"content"`
	Todos   []planEntry     `json:"todos"`
}

// toolResult likewise. Metadata is OpenCode's.
type toolResult struct {
	ExitCode *int `json:"exit_code"`
	Metadata struct {
		Exit   *int   `json:"exit"`
		Exists *bool  `json:"exists"`
		Diff   string `json:"diff"`
	} `json:"metadata"`
}

func (f facts) detail(cwd string) executor.Detail {
	in, result := loosely[toolInput](f.input), loosely[toolResult](f.result)
	switch name := strings.ToLower(strings.ReplaceAll(f.name, "_", "")); {
	case f.kind == "execute":
		return executor.Command{
			Command: cmp.Or(commandLine(in.Command), f.title), Cwd: resolve(cwd, f.dir),
			ExitCode: cmp.Or(result.ExitCode, result.Metadata.Exit),
		}
	case f.kind == "edit" || f.kind == "delete" || f.kind == "move":
		return executor.FileChange{Changes: f.changes(cwd, in, result)}
	case f.kind == "fetch" || strings.HasSuffix(name, "websearch"): // the kind "search" is mostly of files
		return executor.WebSearch{Query: cmp.Or(in.Query, in.URL, f.title)}
	}
	call := executor.ToolCall{Tool: cmp.Or(f.name, f.kind, "tool"), Arguments: f.input}
	if call.Arguments == nil && f.title != call.Tool {
		call.Arguments, _ = json.Marshal(map[string]string{"title": f.title}) // all that Gemini tells
	}
	return call
}

// commandLine quotes a list of words, so that whoever approves it sees where each one ends.
func commandLine(command json.RawMessage) string {
	words := loosely[[]string](command)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`;&|<>()*?[]{}#~") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return cmp.Or(loosely[string](command), strings.Join(words, " "))
}

func textIn(content json.RawMessage) string {
	var texts []string
	for _, c := range loosely[[]toolContent](content) {
		if c.Type == "content" {
			texts = append(texts, c.Content.String())
		}
	}
	return strings.Join(texts, "\n")
}
