package codex

import (
	"bytes"
	"context"
	"sync"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// An event is something that Codex sent about one thread or process.
type event interface {
	// address names the thread or process, and the turn if there is one.
	address() scope
}

func (s scope) address() scope      { return s }
func (t threadRef) address() scope  { return scope{ThreadID: t.ThreadID} }
func (p processRef) address() scope { return scope{ThreadID: p.ProcessID} }
func (t turnEnded) address() scope  { return scope{t.ThreadID, t.Turn.ID} }

// An asked event is a request, which must be answered.
type asked struct {
	scope
	*jsonrpc.Request
}

// A gap is a notification that was too long, or not in the form that we know.
type gap struct {
	threadRef
	method string
}

// An inbox holds the events for one turn. It has no bound, so that a slow turn never stalls the
// reader that all turns share.
type inbox struct {
	filled chan struct{}

	mu     sync.Mutex
	events []event
}

func (in *inbox) add(e event) {
	in.mu.Lock()
	in.events = append(in.events, e)
	in.mu.Unlock()
	select {
	case in.filled <- struct{}{}:
	default:
	}
}

func (in *inbox) take() (events []event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	events, in.events = in.events, nil
	return events
}

// listen collects the events for a thread or process until stop is called.
func (s *server) listen(id string) (in *inbox, stop func()) {
	in = &inbox{filled: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inboxes[id] = in
	return in, func() {
		s.mu.Lock()
		delete(s.inboxes, id)
		s.mu.Unlock()
		for _, e := range in.take() {
			s.unheard(e)
		}
	}
}

func (s *server) post(e event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in := s.inboxes[e.address().ThreadID]; in != nil {
		in.add(e)
	} else {
		s.unheard(e)
	}
}

// unheard deals with an event outside any turn of ours, where no work may go on.
func (s *server) unheard(e event) {
	switch e := e.(type) {
	case asked:
		decline(e.Request)
	case turnBegun:
		go func() { _ = turnInterrupt.do(context.Background(), s, scope{e.ThreadID, e.Turn.ID}) }() // It ends with the connection.
	}
}

func (s *server) requested(r *jsonrpc.Request) {
	a := asked{Request: r}
	_ = r.Params.Decode(&a.scope) // Without one it is unheard.
	s.post(a)
}

func (s *server) notified(name string, params jsonrpc.Raw) {
	switch name {
	case string(messageDelta):
		forward(s, messageDelta, params)
	case string(outputDelta):
		forward(s, outputDelta, params)
	case string(summaryDelta):
		forward(s, summaryDelta, params)
	case string(execDelta):
		forward(s, execDelta, params)
	case string(itemStarted):
		forward(s, itemStarted, params)
	case string(itemCompleted):
		forward(s, itemCompleted, params)
	case string(turnStarted):
		forward(s, turnStarted, params)
	case string(turnCompleted):
		forward(s, turnCompleted, params)
	case string(turnErred):
		forward(s, turnErred, params)
	case string(diffUpdated):
		forward(s, diffUpdated, params)
	case string(planUpdated):
		forward(s, planUpdated, params)
	case string(usageUpdated):
		forward(s, usageUpdated, params)
	case string(modelRerouted):
		forward(s, modelRerouted, params)
	case string(requestResolved):
		forward(s, requestResolved, params)
	case string(threadClosed):
		forward(s, threadClosed, params)
	case string(loginCompleted):
		var outcome loginOutcome
		_ = params.Decode(&outcome) // It has ended either way.
		s.loginEnded(outcome)
	case string(accountUpdated):
		s.Changed(executor.TopicStatus)
	case string(skillsChanged):
		s.Changed("skills")
	case string(appsChanged):
		s.Changed("apps")
	}
}

func forward[P event](s *server, n notification[P], params jsonrpc.Raw) {
	var e P
	if params.Decode(&e) != nil {
		s.lost(string(n), params)
		return
	}
	s.post(e)
}

// lost tells a turn that one of its notifications could not be read, so that it neither waits for
// it nor passes for complete.
func (s *server) lost(name string, text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, in := range s.inboxes {
		if bytes.Contains(text, []byte(`"`+id+`"`)) {
			in.add(gap{threadRef{id}, name})
		}
	}
}
