package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const failure = "scripted failure"

// A dialect is one provider's API, for the span of one response.
type dialect interface {
	// read fills in the request from its Body and Path.
	read(*Request) error
	// errand answers a side request.
	errand()
	text(delta string)
	endMessage()
	think(text string)
	search(query string)
	call(step)
	fail(code string)
	finish()
}

// reply plays a script up to its next tool call, or its end.
type reply struct {
	server *Server
	req    Request
	api    dialect
	out    *events
}

func (r *reply) play(ctx context.Context) {
	if r.req.Side {
		r.api.errand()
		return
	}
	for _, s := range remaining(r.server.script(r.req.Prompt), r.req.Outputs) {
		if calls := s.calls(); calls != nil {
			for _, c := range calls {
				r.api.call(c)
			}
			break
		}
		if !r.take(ctx, s) || ctx.Err() != nil {
			return
		}
	}
	r.api.finish()
}

// take takes one step and reports whether the response goes on.
func (r *reply) take(ctx context.Context, s step) bool {
	if deltas := s.deltas(); deltas != nil {
		pause := s.pause()
		for d := range deltas {
			if ctx.Err() != nil {
				return false
			}
			r.api.text(d)
			time.Sleep(pause)
		}
		return true
	}
	switch s.verb {
	case "tag":
	case "next":
		r.api.endMessage()
	case "think":
		r.api.think(cmp.Or(s.rest, "pondering"))
	case "search":
		r.api.search(s.rest)
	case "gate":
		r.server.Gate(s.rest).pass(ctx)
	case "wait":
		select {
		case <-time.After(time.Duration(s.number(0)) * time.Millisecond):
		case <-ctx.Done():
		}
	case "hang":
		r.api.text("hanging ")
		<-ctx.Done()
	case "cut":
		if s.rest == "always" || r.server.cuts(r.req.Prompt) {
			panic(http.ErrAbortHandler)
		}
	case "status":
		r.out.refuse(cmp.Or(s.number(0), http.StatusInternalServerError), s.arg(1), failure)
		return false
	case "fail":
		r.api.fail(s.arg(0))
		return false
	default:
		r.api.text(fmt.Sprintf("echo: %s | model=%s effort=%s users=%d", s, r.req.Model, r.req.Effort, len(r.req.Users)))
	}
	return true
}

// events writes one HTTP response: server-sent events, or a refusal.
type events struct {
	w      http.ResponseWriter
	serial int64
	ids    int
}

// id returns a name that no other item of this server has.
func (e *events) id(kind string) string {
	e.ids++
	return fmt.Sprintf("%s_%d_%d", kind, e.serial, e.ids)
}

func (e *events) send(data string) {
	e.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(e.w, "data: %s\n\n", data)
	_ = http.NewResponseController(e.w).Flush() // a reader that left cancels the request's context
}

type apiError struct {
	Message string `json:"message"`
	Code    string `json:"code,omitempty"`
	Type    string `json:"type,omitempty"`
}

func (e *events) refuse(status int, code, message string) {
	e.w.Header().Set("Content-Type", "application/json")
	e.w.WriteHeader(status)
	fmt.Fprint(e.w, encode(object{"error": apiError{message, code, code}}))
}

// object is a JSON object that is written once and never read.
type object map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// content is what the OpenAI APIs give either as a string or as a list of parts.
type content struct{ texts, images []string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		c.texts = make([]string, 1)
		return json.Unmarshal(data, &c.texts[0])
	}
	var parts []struct {
		Text  string
		Image any `json:"image_url"`
	}
	err := json.Unmarshal(data, &parts)
	for _, p := range parts {
		switch image := p.Image.(type) {
		case string:
			c.images = append(c.images, image)
		case map[string]any:
			c.images = append(c.images, fmt.Sprint(image["url"]))
		default:
			c.texts = append(c.texts, p.Text)
		}
	}
	return err
}

func (c *content) text() string { return strings.Join(c.texts, "\n") }
