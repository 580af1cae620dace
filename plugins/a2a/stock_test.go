package a2a_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// A stock is an agent on the SDK's own server. The first word of a prompt says how it answers.
type stock struct {
	*httptest.Server
	version   a2a.ProtocolVersion
	transport a2a.TransportProtocol
	streams   bool
	address   string // on its card; empty is its own

	// before sees each request first, and reports whether it has dealt with it.
	before func(http.ResponseWriter, *http.Request) bool

	handler        atomic.Pointer[http.Handler]
	gate           chan struct{}
	runs, canceled atomic.Int32
	turns          *sync.Map // by context
}

func (s *stock) start(t *testing.T) *stock {
	if s.version == "" {
		s.version, s.transport, s.streams = a2a.Version, a2a.TransportProtocolJSONRPC, true
	}
	s.gate, s.turns = make(chan struct{}), new(sync.Map)
	s.forget()
	s.Server = httptest.NewServer(s)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// forget loses all tasks, as a restart does.
func (s *stock) forget() {
	core := a2asrv.NewHandler(s, a2asrv.WithLogger(slog.New(slog.DiscardHandler)))
	serve := map[string]func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler{
		"1.0JSONRPC": a2asrv.NewJSONRPCHandler, "1.0HTTP+JSON": a2asrv.NewRESTHandler,
		"0.3JSONRPC": a2av0.NewJSONRPCHandler, "0.3HTTP+JSON": a2av0.NewRESTHandler,
	}[string(s.version)+string(s.transport)]
	s.handler.Store(new(http.StripPrefix("/agent", serve(snapshotFirst{core}))))
}

// snapshotFirst begins a continued task's stream as other SDKs do: with the task, still input-required.
type snapshotFirst struct{ a2asrv.RequestHandler }

func (h snapshotFirst) SendStreamingMessage(ctx context.Context, r *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if id := r.Message.TaskID; id == "" || yield(h.GetTask(ctx, &a2a.GetTaskRequest{ID: id})) {
			h.RequestHandler.SendStreamingMessage(ctx, r)(yield)
		}
	}
}

func (s *stock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.before != nil && s.before(w, r) {
		return
	}
	if r.URL.Path != "/.well-known/agent-card.json" {
		(*s.handler.Load()).ServeHTTP(w, r)
		return
	}
	address := s.address
	if address == "" {
		address = "http://" + r.Host
	}
	address += "/agent"
	card := rig.Map{"name": "Stock", "version": "7", "capabilities": rig.Map{"streaming": s.streams}}
	switch {
	case s.version == a2a.Version:
		card["supportedInterfaces"] = []any{a2a.NewAgentInterface(address, s.transport)}
	case s.transport == a2a.TransportProtocolJSONRPC: // which is 0.3's default
		card["url"], card["protocolVersion"] = address, "0.3.0"
	default:
		card["url"], card["protocolVersion"], card["preferredTransport"] = address, "0.3.0", s.transport
	}
	_ = json.NewEncoder(w).Encode(card)
}

func (s *stock) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if c.StoredTask != nil && strings.HasPrefix(rig.Text(c.StoredTask.History[0].Parts), "stubborn") {
			yield(nil, a2a.ErrTaskNotCancelable)
			return
		}
		s.canceled.Add(1)
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCanceled, nil), nil)
	}
}

func (s *stock) Execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		s.runs.Add(1)
		count, _ := s.turns.LoadOrStore(c.ContextID, new(atomic.Int32))
		turn := count.(*atomic.Int32).Add(1)
		verb, rest, _ := strings.Cut(rig.Text(c.Message.Parts), " ")
		status := func(state a2a.TaskState, text string) {
			var m *a2a.Message
			if text != "" {
				m = a2a.NewMessageForTask(a2a.MessageRoleAgent, c, a2a.NewTextPart(text))
			}
			yield(a2a.NewStatusUpdateEvent(c, state, m), nil)
		}
		first := true
		say := func(parts ...*a2a.Part) {
			update := a2a.NewArtifactUpdateEvent(c, a2a.ArtifactID(fmt.Sprint("turn", turn)), parts...)
			update.Append, first = !first, false
			yield(update, nil)
		}
		words := func(text string) {
			for word := range strings.SplitAfterSeq(text, " ") {
				say(a2a.NewTextPart(word))
			}
		}

		if verb == "message" {
			m := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(fmt.Sprint(rest, " #", turn)))
			m.ContextID = c.ContextID
			yield(m, nil)
			return
		}
		if c.StoredTask != nil {
			words("you chose " + verb)
			status(a2a.TaskStateCompleted, "")
			return
		}
		yield(a2a.NewSubmittedTask(c, c.Message), nil)
		status(a2a.TaskStateWorking, "")
		end, last := a2a.TaskStateCompleted, ""
		switch verb {
		case "status":
			status(a2a.TaskStateWorking, "Thinking")
			last = rest
		case "chunks":
			for word := range strings.SplitAfterSeq(rest, " ") {
				status(a2a.TaskStateWorking, word)
			}
		case "both":
			words(rest)
			last = rest
		case "ask":
			words("there are two")
			end, last = a2a.TaskStateInputRequired, "Which?"
		case "fail":
			end, last = a2a.TaskStateFailed, rest
		case "login":
			end, last = a2a.TaskStateAuthRequired, rest
		case "parts":
			say(a2a.NewDataPart(c.Message.Parts[1].Data()), a2a.NewFileURLPart(a2a.URL(rest), ""),
				&a2a.Part{Content: a2a.Raw{1, 2, 3}, MediaType: "image/png", Filename: "a.png"})
		case "gate", "stubborn":
			words("before ")
			select {
			case <-s.gate:
			case <-ctx.Done():
				return
			}
			words(rest)
		default:
			words(fmt.Sprint(verb, " ", rest, " #", turn))
		}
		status(end, last)
	}
}
