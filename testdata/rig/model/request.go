package model

import (
	"net/http"
	"slices"
	"strings"
)

// The record is bounded, so that a long campaign does not grow it.
const (
	keepRequests = 1000
	keepBytes    = 64 << 20
)

// Request is what an agent sent to the model.
type Request struct {
	Model  string
	Effort string
	// Prompt is the script: the last of Users.
	Prompt string
	// Users holds the first text of each user message, oldest first, without the context that agents add.
	Users []string
	// Images holds the URLs, data URLs as a rule, of the images in the newest user message.
	Images []string
	// Outputs holds the results of the tools called since the newest user message.
	Outputs []string
	// Tools names the tools on offer; one in a namespace is SPACE/NAME.
	Tools []string
	// Side marks an agent's own errand, such as naming the session. It runs no script.
	Side bool

	Path   string
	Header http.Header
	Body   []byte
}

// user takes in one user message, unless it is only context from the agent.
func (r *Request) user(texts, images []string) {
	i := slices.IndexFunc(texts, func(text string) bool {
		return text != "" && !strings.HasPrefix(text, "<") && !strings.HasPrefix(text, "# AGENTS")
	})
	if i < 0 && len(images) == 0 {
		return
	}
	r.Prompt, r.Images, r.Outputs = "", images, nil
	if i >= 0 {
		r.Prompt = strings.TrimSpace(texts[i])
	}
	r.Users = append(r.Users, r.Prompt)
}

func (s *Server) record(r Request) {
	if r.Side {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.requests) >= keepRequests || s.kept > keepBytes {
		s.kept -= len(s.requests[0].Body)
		s.requests = slices.Delete(s.requests, 0, 1)
	}
	s.requests = append(s.requests, r)
	s.kept += len(r.Body)
}

// Requests returns the requests whose prompt contains text, oldest first. A turn makes one,
// and one more after each round of tool calls. Only about the last thousand are kept.
func (s *Server) Requests(text string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.Contains(r.Prompt, text) })
}

// Last returns the newest request whose prompt contains text, or the zero Request.
func (s *Server) Last(text string) Request {
	if all := s.Requests(text); len(all) > 0 {
		return all[len(all)-1]
	}
	return Request{}
}
