package model

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
)

// gemini is Google's generateContent API, with the tools of the Gemini CLI.
type gemini struct {
	*events
	method string
}

func newGemini(e *events) dialect { return &gemini{events: e} }

func (g *gemini) read(r *Request) error {
	var body struct {
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
		Contents []struct {
			Role  string
			Parts []struct {
				Text             string
				InlineData       *struct{ MimeType, Data string }
				FunctionResponse *struct{ Response json.RawMessage }
			}
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, g.method, _ = strings.Cut(path.Base(r.Path), ":")
	for _, t := range body.Tools {
		for _, f := range t.FunctionDeclarations {
			r.Tools = append(r.Tools, f.Name)
		}
	}
	r.Side = len(r.Tools) == 0
	for _, c := range body.Contents {
		var message content
		for _, p := range c.Parts {
			switch {
			case p.FunctionResponse != nil:
				r.Outputs = append(r.Outputs, string(p.FunctionResponse.Response))
			case p.InlineData != nil:
				message.images = append(message.images, "data:"+p.InlineData.MimeType+";base64,"+p.InlineData.Data)
			default:
				message.texts = append(message.texts, p.Text)
			}
		}
		if c.Role == "user" {
			r.user(message.texts, message.images)
		}
	}
	return nil
}

func candidate(part object) object {
	return object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}
}

func finalCandidate(text string) object {
	c := candidate(object{"text": text})
	c["candidates"].([]object)[0]["finishReason"] = "STOP"
	c["usageMetadata"] = object{"promptTokenCount": 11, "candidatesTokenCount": 7, "totalTokenCount": 18}
	return c
}

// errand gives one answer that suits each of the CLI's questions: how hard the prompt is, which
// model should take it, who speaks next, and how many tokens there are.
func (g *gemini) errand() {
	answer := finalCandidate(encode(object{"reasoning": "scripted", "complexity_reasoning": "scripted",
		"complexity_score": 1, "model_choice": "flash", "next_speaker": "user"}))
	if g.method == "streamGenerateContent" {
		g.send(encode(answer))
		return
	}
	answer["totalTokens"] = 11
	g.w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(g.w, encode(answer))
}

func (g *gemini) part(p object)     { g.send(encode(candidate(p))) }
func (g *gemini) text(delta string) { g.part(object{"text": delta}) }
func (g *gemini) think(text string) { g.part(object{"text": text, "thought": true}) }
func (*gemini) endMessage()         {}
func (g *gemini) search(string)     { g.fail("no_web_search_in_this_api") }
func (g *gemini) fail(code string)  { g.send(encode(object{"error": apiError{failure, code, code}})) }
func (g *gemini) finish()           { g.send(encode(finalCandidate(""))) }

func (g *gemini) call(s step) {
	name, arguments := s.function("run_shell_command", "write_file", "file_path")
	g.part(object{"functionCall": object{"name": name, "args": json.RawMessage(arguments)}})
}
