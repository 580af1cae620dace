package e2e

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func onBindings(t *testing.T, bindings []rig.Binding, api rig.API, test func(*testing.T, rig.Binding, rig.Client)) {
	for _, b := range bindings {
		t.Run(string(b), func(t *testing.T) { test(t, b, b.Client(t, api)) })
	}
}

// wantA2AError requires an error of that kind whose message has all the words.
func wantA2AError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v (%v), want %q", err, errors.Unwrap(err), kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error %q does not say %q", err, word)
		}
	}
}

// errorOfStream reads a stream to its end.
func errorOfStream(events iter.Seq2[a2a.Event, error]) error {
	for _, err := range events {
		if err != nil {
			return err
		}
	}
	return nil
}

func withSendConfig(config a2a.SendMessageConfig) rig.Option {
	return func(r *a2a.SendMessageRequest) { r.Config = &config }
}

// openRequestID waits for nothing: the task must require input already.
func openRequestID(t *testing.T, task *a2a.Task) string {
	t.Helper()
	rig.WantState(t, task, a2a.TaskStateInputRequired)
	return rig.Convert[struct{ Request struct{ ID string } }](t, task.Status.Message.Parts[1].Data()).Request.ID
}

func TestStockClients(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Codex: rig.Map{"approvals": "ask"}})
	ran := func(t *testing.T, name string, want bool) {
		t.Helper()
		if _, err := os.Stat(filepath.Join(h.Workspace, name)); (err == nil) != want {
			t.Errorf("%s: got %v, want it to exist: %v", name, err, want)
		}
	}

	onBindings(t, rig.Bindings, h.API, func(t *testing.T, b rig.Binding, c rig.Client) {
		name := strings.ReplaceAll(string(b), " ", "-")
		first := c.Ask(t, "say héllo <&>")
		if got := rig.Answer(first); got != "héllo <&>" || rig.Meta(t, first).Executor != rig.CodexID {
			t.Errorf("got %q from %+v", got, rig.Meta(t, first))
		}

		script := model.Steps("stream 20", "gate "+name, "say end")
		stream := c.Stream(t, script, rig.After(first))
		joined := c.Subscribe(t, stream.UntilText(t, "w000019").ID)
		h.Model.Gate(name).Open()
		for _, s := range []*rig.Stream{stream, joined} {
			task := s.Finish(t)
			rig.WantState(t, task, a2a.TaskStateCompleted)
			if last, ok := s.Events[len(s.Events)-2].(*a2a.TaskArtifactUpdateEvent); !ok || !last.LastChunk || rig.Answer(task) != model.Text(script) {
				t.Errorf("got %q, and %+v before the end", rig.Answer(task), s.Events[len(s.Events)-2])
			}
		}

		hanging := c.Stream(t, "hang", rig.After(first))
		rig.WantState(t, c.Cancel(t, hanging.UntilText(t, "hanging").ID), a2a.TaskStateCanceled)
		rig.WantState(t, hanging.Finish(t), a2a.TaskStateCanceled)

		// The send's stream ends at the request, and a subscription goes on past it.
		asking := c.Stream(t, "escalate touch "+name+"-data", rig.After(first)).Finish(t)
		reply := a2a.NewDataPart(rig.Map{"reply": rig.Map{"id": openRequestID(t, asking), "decision": "accept"}})
		watching := c.Subscribe(t, asking.ID)
		ran(t, name+"-data", false)
		rig.WantState(t, c.Stream(t, "", rig.On(asking), rig.With(reply)).Finish(t), a2a.TaskStateCompleted)
		commands := rig.Data[struct{ Status string }](t, watching.Finish(t), "command")
		if len(commands) != 1 || commands[0].Status != "completed" {
			t.Errorf("the subscriber saw the commands %+v", commands)
		}
		ran(t, name+"-data", true)

		for _, word := range []string{"yes", "no"} {
			c.Ask(t, word, rig.On(c.Send(t, "escalate touch "+name+word, rig.After(first))))
			ran(t, name+word, word == "yes")
		}
	})

	for _, sdk := range []string{"a2a-v1", "a2a-v03"} {
		for _, transport := range []string{"JSONRPC", "HTTP+JSON"} {
			t.Run("npm "+sdk+" "+transport, func(t *testing.T) {
				name := sdk + transport
				node := rig.Node(t, "a2a", "cmd/pillion/internal/e2e/testdata/a2a_client.mjs", sdk, transport, h.URL, h.Token, name)
				if out, err := node.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, out)
				}
				ran(t, name+"-data", true)
				ran(t, name+"-yes", true)
				ran(t, name+"-no", false)
			})
		}
	}
}
