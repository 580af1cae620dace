package model

import (
	"cmp"
	"encoding/json"
	"strings"
)

// responses is OpenAI's Responses API, with the tools of Codex.
type responses struct {
	*events
	response string // its id, once announced
	message  string // the id of the open message, if any
	said     strings.Builder
}

func newResponses(e *events) dialect { return &responses{events: e} }

type responsesTool struct {
	Type, Name string
	Tools      []responsesTool
}

func toolNames(prefix string, tools []responsesTool) []string {
	var names []string
	for _, t := range tools {
		if t.Type == "namespace" {
			names = append(names, toolNames(t.Name+"/", t.Tools)...)
		} else {
			names = append(names, prefix+cmp.Or(t.Name, t.Type))
		}
	}
	return names
}

func (*responses) read(r *Request) error {
	var body struct {
		Model     string
		Reasoning struct{ Effort string }
		Tools     []responsesTool
		Input     []struct {
			Type, Role      string
			Content, Output content
			Tools           []responsesTool
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Effort, r.Tools = body.Model, body.Reasoning.Effort, toolNames("", body.Tools)
	for _, in := range body.Input {
		r.Tools = append(r.Tools, toolNames("", in.Tools)...)
		switch {
		case in.Role == "user":
			r.user(in.Content.texts, in.Content.images)
		case strings.HasSuffix(in.Type, "_output"):
			r.Outputs = append(r.Outputs, in.Output.text())
		}
	}
	return nil
}

// errand is never called: Codex's compaction and reviews follow the script like any turn.
func (*responses) errand() {}

func (r *responses) emit(kind string, event object) {
	if r.response == "" {
		r.response = r.id("resp")
		r.emit("created", object{"response": object{"id": r.response}})
	}
	event["type"] = "response." + kind
	r.send(encode(event))
}

func (r *responses) added(item object) { r.emit("output_item.added", object{"item": item}) }
func (r *responses) done(item object)  { r.emit("output_item.done", object{"item": item}) }

func (r *responses) messageItem() object {
	return object{"type": "message", "role": "assistant", "id": r.message,
		"content": []object{{"type": "output_text", "text": r.said.String()}}}
}

func (r *responses) text(delta string) {
	if r.message == "" {
		r.message = r.id("msg")
		r.added(r.messageItem())
	}
	r.said.WriteString(delta)
	r.emit("output_text.delta", object{"delta": delta})
}

func (r *responses) endMessage() {
	if r.message != "" {
		r.done(r.messageItem())
		r.message = ""
		r.said.Reset()
	}
}

func (r *responses) think(text string) {
	r.endMessage()
	id := r.id("rs")
	r.added(object{"type": "reasoning", "id": id, "summary": []object{}})
	r.emit("reasoning_summary_text.delta", object{"delta": text, "summary_index": 0})
	r.done(object{"type": "reasoning", "id": id, "summary": []object{{"type": "summary_text", "text": text}}})
}

func (r *responses) search(query string) {
	r.endMessage()
	id := r.id("ws")
	r.added(object{"type": "web_search_call", "id": id, "status": "in_progress"})
	r.done(object{"type": "web_search_call", "id": id, "status": "completed", "action": object{"type": "search", "query": query}})
}

func (r *responses) call(s step) {
	r.endMessage()
	kind, field := "function_call", "arguments"
	name, input, _ := strings.Cut(s.rest, " ")
	switch s.verb {
	case "exec":
		name, input = "exec_command", encode(object{"cmd": s.rest})
	case "escalate":
		name, input = "exec_command", encode(object{"cmd": s.rest,
			"sandbox_permissions": "require_escalated", "justification": "scripted reason"})
	case "patch":
		name, input = "apply_patch", "*** Begin Patch\n*** Add File: "+s.rest+"\n+patched\n*** End Patch\n"
		fallthrough
	case "custom":
		kind, field = "custom_tool_call", "input"
	}
	item := object{"type": kind, "call_id": r.id("call"), "name": name, field: input}
	if space, name, ok := strings.Cut(name, "/"); ok {
		item["namespace"], item["name"] = space, name
	}
	r.done(item)
}

func (r *responses) fail(code string) {
	r.emit("failed", object{"response": object{"error": apiError{Message: failure, Code: code}}})
}

func (r *responses) finish() {
	r.endMessage()
	r.emit("completed", object{"response": object{"id": r.response,
		"usage": object{"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}}})
}
