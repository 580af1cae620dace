// Package model is a scripted language model on loopback, so that real agents run with no account.
//
// The newest user message is the script. [Steps] joins several steps into one turn, and
// [Together] joins tool calls that are made at once.
//
// Text steps in a row add to one message:
//
//	say TEXT                 exactly TEXT
//	stream N [MS [PREFIX]]   N deltas "w000000 ", MS milliseconds apart, with PREFIX in place of "w"
//	unicode N [MS]           N non-ASCII deltas
//	fill N                   N bytes, in large deltas
//	stamp N MS               N deltas, each holding its send time in Unix nanoseconds
//	next                     ends the message, so that more text begins another
//	anything else            "echo: TEXT | model=M effort=E users=N", N counting user messages
//
// A script that ends in a tool call is answered with "tool said: " and the call's output:
//
//	exec CMD                 runs CMD through the agent's shell tool
//	escalate CMD             the same, asking to leave the sandbox
//	patch NAME               adds the file NAME, holding "patched\n"
//	call [SPACE/]NAME JSON   any function call, optionally in a namespace
//	custom NAME INPUT        any free-form tool call (Responses only)
//
// The rest:
//
//	think [TEXT]             reasoning; as the last step, followed by the answer "thought"
//	search QUERY             a web search (Responses only); as the last step, followed by "found"
//	gate NAME                waits until the test opens [Server.Gate]
//	wait MS                  waits that many milliseconds
//	hang                     the delta "hanging ", then silence
//	cut [always]             drops the connection; the same prompt's retry passes, unless "always"
//	status N [CODE]          fails with HTTP status N, and CODE as the error's code and type
//	fail CODE                fails within the stream, such as with context_length_exceeded
//	tag TEXT                 nothing: it makes a prompt unique, for [Server.Requests]
package model

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
)

// Server is a running model. Its methods are safe for concurrent use.
type Server struct {
	// URL is the origin, such as http://127.0.0.1:4321. The OpenAI APIs are under /v1.
	URL string

	http   *httptest.Server
	serial atomic.Int64

	mu       sync.Mutex
	key      string
	gates    map[string]*Gate
	aliases  map[string]string
	cut      map[string]bool // prompts whose retry is awaited
	requests []Request
	kept     int // bytes of the bodies in requests
}

// Start serves on a free loopback port until Close.
func Start() *Server {
	s := &Server{gates: map[string]*Gate{}, aliases: map[string]string{}, cut: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", s.handler(newResponses))
	mux.Handle("POST /v1/chat/completions", s.handler(newChat))
	mux.Handle("POST /v1beta/models/{call}", s.handler(newGemini))
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close ends all responses, held ones too, and stops listening.
func (s *Server) Close() {
	s.http.Config.Close()
	s.http.Close()
}

// RequireKey refuses later requests with 401 unless they carry this API key. Empty requires none.
func (s *Server) RequireKey(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
}

// Alias makes a prompt in plain words stand for a script, for turns that people will look at.
func (s *Server) Alias(prompt, script string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.aliases[prompt] = script
}

func (s *Server) script(prompt string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.aliases[prompt], prompt)
}

func (s *Server) admits(h http.Header) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key == "" || s.key == strings.TrimPrefix(h.Get("Authorization"), "Bearer ") || s.key == h.Get("X-Goog-Api-Key")
}

func (s *Server) handler(open func(*events) dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		out := &events{w: w, serial: s.serial.Add(1)}
		api := open(out)
		req := Request{Header: r.Header, Path: r.URL.Path}
		var err error
		if req.Body, err = io.ReadAll(r.Body); err == nil {
			err = api.read(&req)
		}
		if err != nil {
			out.refuse(http.StatusBadRequest, "", "unreadable request: "+err.Error())
			return
		}
		s.record(req)
		if !s.admits(r.Header) {
			out.refuse(http.StatusUnauthorized, "invalid_api_key", "scripted failure: wrong API key")
			return
		}
		(&reply{server: s, req: req, api: api, out: out}).play(r.Context())
	}
}

// cuts reports true for a prompt's first attempt and false for its retry.
func (s *Server) cuts(prompt string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut[prompt] {
		delete(s.cut, prompt)
		return false
	}
	s.cut[prompt] = true
	return true
}
