package model

import "encoding/json"

// chat is OpenAI's chat completions API, with the tools of OpenCode.
type chat struct {
	*events
	calls int
}

func newChat(e *events) dialect { return &chat{events: e} }

func (*chat) read(r *Request) error {
	var body struct {
		Model    string
		Effort   string `json:"reasoning_effort"`
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Effort, r.Side = body.Model, body.Effort, len(body.Tools) == 0
	for _, t := range body.Tools {
		r.Tools = append(r.Tools, t.Function.Name)
	}
	for _, m := range body.Messages {
		switch m.Role {
		case "user":
			r.user(m.Content.texts, m.Content.images)
		case "tool":
			r.Outputs = append(r.Outputs, m.Content.text())
		}
	}
	return nil
}

func (c *chat) delta(d object) { c.send(encode(object{"choices": []object{{"index": 0, "delta": d}}})) }

func (c *chat) errand() {
	c.text("Scripted title")
	c.finish()
}

func (c *chat) text(delta string) { c.delta(object{"content": delta}) }
func (c *chat) think(text string) { c.delta(object{"reasoning_content": text}) }
func (*chat) endMessage()         {}
func (c *chat) search(string)     { c.fail("no_web_search_in_this_api") }

func (c *chat) call(s step) {
	name, arguments := s.function("bash", "write", "filePath")
	c.delta(object{"tool_calls": []object{{"index": c.calls, "id": c.id("call"), "type": "function",
		"function": object{"name": name, "arguments": arguments}}}})
	c.calls++
}

func (c *chat) fail(code string) { c.send(encode(object{"error": apiError{failure, code, code}})) }

func (c *chat) finish() {
	reason := "stop"
	if c.calls > 0 {
		reason = "tool_calls"
	}
	c.send(encode(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}},
		"usage": object{"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}}))
	c.send("[DONE]")
}
