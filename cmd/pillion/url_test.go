//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func testURL(t *testing.T, u user) {
	token := rig.WriteFile(t, filepath.Join(u.dir, "token"), u.Token+"\r\n")
	first := decode[task](t, u.ok(t, "run", "--url", u.URL, "--token-file", token, "--json", "exec pwd"))
	contains(t, first.Answer, u.Workspace)
	contains(t, u.ok(t, "run", "--url", u.URL+"/executors/"+rig.CodexID, "--token-file", token, "--context", first.ContextID, "hi"), "users=2")
	u.begin(t, "run", "--url", u.URL, "--token-file", token, "--sandbox", "workspace-write", "hi").exits(t, 2, "read-only")
	u.with("PILLION_TOKEN="+u.Token).begin(t, "run", "--url", u.URL, "hi").exits(t, 2, "--token-file")
	u.begin(t, "run", "--url", "nowhere", "hi").exits(t, 2, "is no address")
}

// stranger is an agent that knows nothing of Pillion.
func stranger(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	says := func(state a2a.TaskState, text string) a2a.Event {
		return a2a.NewStatusUpdateEvent(c, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, c, a2a.NewTextPart(text)))
	}
	events := []a2a.Event{a2a.NewSubmittedTask(c, c.Message)}
	switch text := rig.Text(c.Message.Parts); {
	case c.StoredTask != nil:
		events = []a2a.Event{says(a2a.TaskStateCompleted, "hello "+text)}
	case len(c.Message.Metadata) > 0:
		events = append(events, says(a2a.TaskStateFailed, "the message tells of the caller's machine"))
	case text == "message":
		events = []a2a.Event{a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("just a message"))}
	case text == "ask":
		events = append(events, says(a2a.TaskStateInputRequired, "Your name?"))
	case text == "reject":
		events = append(events, says(a2a.TaskStateRejected, "not my job"))
	default:
		start := a2a.NewArtifactEvent(c, a2a.NewTextPart("in "))
		events = append(events, start, a2a.NewArtifactUpdateEvent(c, start.Artifact.ID, a2a.NewTextPart("pieces")), says(a2a.TaskStateCompleted, "done"))
	}
	return func(yield func(a2a.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func TestOtherAgents(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{NoCodex: true})
	mux := http.NewServeMux()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, r.Header.Get("Authorization"), "")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	card := func(path string, version a2a.ProtocolVersion, streams bool) http.Handler {
		return a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
			Capabilities:        a2a.AgentCapabilities{Streaming: streams},
			SupportedInterfaces: []*a2a.AgentInterface{{URL: server.URL + path, ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: version}},
		})
	}
	handler := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(stranger))
	mux.Handle("/new", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/old", a2av0.NewJSONRPCHandler(handler))
	mux.Handle("/.well-known/agent-card.json", card("/new", a2a.Version, true))
	mux.Handle("/old.json", card("/old", a2av0.Version, true))
	mux.Handle("/blocking.json", card("/new", a2a.Version, false))

	for _, path := range []string{"", "/old.json", "/blocking.json"} {
		address := "--url=" + server.URL + path
		equal(t, u.ok(t, "run", address, "stream"), "in pieces\n")
		equal(t, u.ok(t, "run", address, "message"), "just a message\n")
		u.begin(t, "run", address, "reject").exits(t, 1, "not my job")
		u.begin(t, "run", address, "ask").exits(t, 1, "Your name?", "at a terminal")
		s := u.terminal(t, "run", address, "ask")
		s.await(t, "Your answer:").press(t, "Ada\n")
		s.exits(t, 0, "hello Ada")
	}

	// A card cannot lead the token to another origin.
	lure := httptest.NewServer(card("/new", a2a.Version, true))
	t.Cleanup(lure.Close)
	token := rig.WriteFile(t, filepath.Join(u.dir, "token"), "secret")
	u.begin(t, "run", "--url", lure.URL, "--token-file", token, "hi").exits(t, 1, "the token is for "+lure.URL)
	equal(t, exists(u.StateDir), false)
}

func TestAnAnswerByLinkAndARefusalInMidTurn(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{NoCodex: true})
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	card := func(extensions ...a2a.AgentExtension) http.Handler {
		return a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
			Capabilities:        a2a.AgentCapabilities{Extensions: extensions},
			SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(server.URL+"/a2a", a2a.TransportProtocolJSONRPC)},
		})
	}
	mux.Handle("/executors/one/.well-known/agent-card.json", card(a2a.AgentExtension{URI: "urn:pillion:turn:v1", Params: rig.Map{"catalog": server.URL + "/v1/catalog"}}))
	mux.Handle("/.well-known/agent-card.json", card())
	link := server.URL + "/v1/tasks/t/items/1/text"
	mux.HandleFunc("/v1/tasks/t/items/1/text", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the whole answer") })
	mux.HandleFunc("/a2a", func(w http.ResponseWriter, r *http.Request) {
		const task = `{"jsonrpc": "2.0", "id": "1", "result": {"task": {"id": "t", "contextId": "c", "status": {"state": %q}, "artifacts": [%s]}}}`
		switch request, _ := io.ReadAll(r.Body); {
		case bytes.Contains(request, []byte("by link")):
			fmt.Fprintf(w, task, a2a.TaskStateCompleted, `{"artifactId": "1", "parts": [{"url": "`+link+`"}]}`)
		case bytes.Contains(request, []byte("revoked")):
			fmt.Fprintf(w, task, a2a.TaskStateWorking, "")
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})

	t.Run("a Pillion host's link is followed", func(t *testing.T) {
		equal(t, u.ok(t, "run", "--url", server.URL+"/executors/one", "by link"), "the whole answer\n")
	})
	t.Run("another agent's is shown", func(t *testing.T) {
		equal(t, u.ok(t, "run", "--url", server.URL, "by link"), link+"\n")
	})
	t.Run("the exit code does not say that nothing ran", func(t *testing.T) {
		u.begin(t, "run", "--url", server.URL, "revoked").exits(t, 1, "outcome is unknown")
	})
}
