package a2a_test

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/a2a"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// far is a real Pillion on the real Codex. It names an address that nothing may call as its own.
type far struct {
	*rig.Host
	offer catalog.Executor
}

func (f far) settings() rig.Map { return rig.Map{"url": f.URL, "token": f.Token} }

func TestARemotePillion(t *testing.T) {
	t.Parallel()
	f := far{Host: rig.StartHost(t, rig.Options{
		Config: rig.Map{"public_url": elsewhere(t)},
		Codex:  rig.Map{"max_sandbox": "workspace-write", "approvals": "ask"},

		CodexSettings: []string{"features.default_mode_request_user_input = true"},
	})}
	rig.Wait(t, "Codex", func() bool {
		var all catalog.Catalog
		f.Get(t, "/v1/catalog", &all)
		f.offer = all.Executors[0]
		return f.offer.Readiness == catalog.Ready
	})
	for name, test := range map[string]func(*testing.T){
		"contract": f.contract, "catalog": f.catalog, "picks": f.picks, "items": f.items, "errors": f.errors,
		"withdrawal": f.withdrawal, "drops": f.drops, "behind a host": f.behindAHost,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (f far) contract(t *testing.T) {
	wantPassed(t, executortest.Check(t, a2a.Info(), a2a.New, executortest.Options{
		Config:  config(f.settings()),
		Prompts: executortest.Prompts{Long: "hang", Ask: "escalate true", Structured: `say {"ok":true}`},
	}), "instructions") // The scripted model cannot repeat them; see picks.
}

func (f far) catalog(t *testing.T) {
	status := connect(t, f.settings()).status()
	want(t, status.Readiness, catalog.Ready)
	want(t, status.Capabilities, catalog.Capabilities{Remote: true, Resume: true, Approvals: true, Steer: true, OutputSchema: true, Instructions: true})
	want(t, len(status.Sandboxes), 2)
	want(t, status.DefaultModel, f.offer.DefaultModel)
	want(t, len(status.Models), len(f.offer.Models))
	want(t, reflect.DeepEqual(status.Models[0], f.offer.Models[0]), true)

	want(t, connect(t, rig.Map{"url": f.URL + "/executors/" + rig.CodexID, "token": f.Token}).status().Readiness, catalog.Ready)
	want(t, connect(t, rig.Map{"url": f.URL, "token": "wrong"}).status().Readiness, catalog.AuthRequired)
	wantText(t, connect(t, rig.Map{"url": f.URL, "token": f.Token, "executor": "nope"}).status().Reason, "valid: "+rig.CodexID)
}

func (f far) picks(t *testing.T) {
	var picture bytes.Buffer
	rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	m := f.offer.Models[1]
	option := m.Options[0]
	value := option.Values[len(option.Values)-1].ID
	c := connect(t, f.settings())
	pick := func(t *turn) {
		t.sent.Model, t.sent.Effort, t.sent.Instructions = m.ID, m.Efforts[0].ID, "Speak like a pirate."
	}
	first := c.ask("picky", pick, func(t *turn) {
		t.sent.Input = append(t.sent.Input, executor.Part{Image: picture.Bytes(), MediaType: "image/png"})
		t.sent.Options = map[string]string{option.ID: value}
		t.sent.OutputSchema = []byte(`{"type":"object","description":"a marked schema"}`)
	})
	wantText(t, first.Answer(), "model="+m.ID+" effort="+m.Efforts[0].ID+" users=1")
	want(t, first.Usage().TotalTokens > 0, true)
	request := f.Model.Last("picky")
	want(t, len(request.Images), 1)
	wantText(t, string(request.Body), "Speak like a pirate.")
	wantText(t, string(request.Body), "a marked schema")
	ranWith := func() string {
		var conversation struct{ Options map[string]string }
		f.Get(t, "/v1/contexts/"+first.remote("context"), &conversation)
		return conversation.Options[option.ID]
	}
	want(t, ranWith(), value)
	wantText(t, c.ask("again", pick).Answer(), "users=2")
	want(t, ranWith(), option.Default)
}

func (f far) items(t *testing.T) {
	c := connect(t, f.settings())
	done := c.ask(model.Steps("think hard", "exec head -c 100000 /dev/zero | tr '\\0' x; exit 3", "patch made.txt", "say done"),
		func(t *turn) { t.sent.Sandbox = "workspace-write" })
	want(t, done.Answer(), "done")
	want(t, done.Of(executor.KindReasoning)[0].Text, "hard")
	command := done.Of(executor.KindCommand)[0]
	want(t, command.Text, strings.Repeat("x", 100000))
	want(t, command.Status, executor.Failed)
	want(t, *command.Detail.(executor.Command).ExitCode, 3)
	want(t, filepath.Base(done.Of(executor.KindFileChange)[0].Detail.(executor.FileChange).Changes[0].Path), "made.txt")
	want(t, rig.ReadFile(t, filepath.Join(f.Workspace, "made.txt")), "patched\n")
}

func (f far) errors(t *testing.T) {
	c := connect(t, f.settings())
	wantError(t, c.begin("hello", func(t *turn) { t.sent.Sandbox = "danger-full-access" }).wait(), executor.InvalidInput, "valid: read-only")
	full := c.begin("fail context_length_exceeded")
	wantError(t, full.wait(), executor.ContextFull, "")
	f.Call(t, http.MethodDelete, "/v1/contexts/"+full.remote("context"), nil, nil)
	wantError(t, c.begin("hello").wait(), executor.ContextLost, "")
	c.Thread = "context=never-there"
	wantError(t, c.begin("hello").wait(), executor.ContextLost, "")
}

// withdrawal answers a request on the remote itself, which must close it here.
func (f far) withdrawal(t *testing.T) {
	asked, closed := make(chan struct{}), make(chan struct{})
	running := connect(t, f.settings()).begin(model.Steps("escalate true", "gate withdrawn", "say over"), func(t *turn) {
		t.sent.Approvals = true
		t.OnAsk = func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
			close(asked)
			<-ctx.Done()
			close(closed)
			return executor.Reply{}, ctx.Err()
		}
	})
	rig.Receive(t, "the request", asked)
	f.Call(t, http.MethodPost, "/a2a/rest/message:send", rig.Message("no", rig.On(&sdk.Task{ID: sdk.TaskID(running.remote("task"))}), rig.Immediately), nil)
	rig.Receive(t, "its withdrawal", closed)
	f.Model.Gate("withdrawn").Open()
	rig.Check(t, running.wait())
	want(t, len(running.Of(executor.KindDeclined)), 1)
}

// drops loses the response to the message, and then cuts a stream whose answer is too long for a snapshot.
func (f far) drops(t *testing.T) {
	target, _ := url.Parse(f.URL)
	proxy := forward(target)
	var sends, subscriptions atomic.Int32
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodPost && sends.Add(1) == 1 {
			_ = r.Body.Close()
			panic(http.ErrAbortHandler)
		}
		return nil
	}
	resume := make(chan struct{})
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls(r, "SubscribeToTask") && subscriptions.Add(1) == 1 {
			<-resume
		}
		proxy.ServeHTTP(w, r)
	}))
	defer s.Close()
	script := model.Steps("stream 20", "gate cut", "fill 3300000", "gate filled", "stream 20", "tag dropped")
	running := connect(t, rig.Map{"url": s.URL, "token": f.Token}).begin(script).until("w000019")
	s.CloseClientConnections()
	f.Model.Gate("cut").Open()
	rig.Wait(t, "a long answer", func() bool {
		return len(f.Do(t, http.MethodGet, "/v1/tasks/"+running.remote("task")+"/items/1/text?offset=3300000&length=1", nil).Body) == 1
	})
	close(resume)
	rig.Wait(t, "the catching up", func() bool { return len(running.Answer()) > 3300000 || len(running.ended) > 0 })
	f.Model.Gate("filled").Open()
	rig.Check(t, running.wait())
	want(t, running.Answer() == model.Text(script), true)
	want(t, len(f.Model.Requests("dropped")), 1)
}

func TestAConversationOutlivesARestartOfTheRemote(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	var target atomic.Pointer[url.URL] // nil while the host is down
	find := func() {
		u, _ := url.Parse(h.URL)
		target.Store(u)
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u := target.Load(); u != nil {
			forward(u).ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(s.Close)
	find()
	c := connect(t, rig.Map{"url": s.URL, "token": h.Token})
	c.ask("first")
	running := c.begin("hang").until("hanging")
	target.Store(nil)
	h.Kill(t)
	h.Start(t)
	find()
	want(t, executor.AsError(running.wait()).Code, executor.OutcomeUnknown)
	want(t, len(h.Model.Requests("hang")), 1)
	c.ask("last")
	want(t, h.Model.Last("last").Users[0], "first")
}

func forward(to *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(to) }, ErrorLog: log.New(io.Discard, "", 0)}
}

// behindAHost has a stock client attend a turn through two hosts.
func (f far) behindAHost(t *testing.T) {
	near := rig.StartHost(t, rig.Options{NoCodex: true, Model: f.Model, Env: []string{"FAR_TOKEN=" + f.Token}, Config: rig.Map{"executors": rig.Map{"far": rig.Map{
		"plugin": "a2a", "approvals": "ask", "pass_env": []string{"FAR_TOKEN"}, "settings": rig.Map{"url": f.URL, "token_env": "FAR_TOKEN"},
	}}}})
	client := near.Client(t)
	task := client.Send(t, model.Steps("escalate touch accepted", "escalate touch declined", "say finished"))
	rig.WantState(t, task, sdk.TaskStateInputRequired)
	wantText(t, rig.StatusText(task), "touch accepted")
	task = client.Send(t, "yes", rig.On(task))
	wantText(t, rig.StatusText(task), "touch declined")
	task = client.Ask(t, "no", rig.On(task))
	want(t, len(rig.Artifacts(task, "declined")), 1)
	_, accepted := os.Stat(filepath.Join(f.Workspace, "accepted"))
	_, declined := os.Stat(filepath.Join(f.Workspace, "declined"))
	want(t, accepted == nil && declined != nil, true)

	task = client.Send(t, `call request_user_input {"questions":[{"id":"c","header":"Colour","question":"Which colour?","options":[{"label":"red","description":"r"},{"label":"blue","description":"b"}]}]}`, rig.After(task))
	rig.WantState(t, task, sdk.TaskStateInputRequired)
	wantText(t, rig.StatusText(task), "Which colour?")
	wantText(t, rig.Answer(client.Ask(t, "mauve", rig.On(task))), "mauve")

	stream := client.Stream(t, model.Steps("say before", "gate steered"), rig.After(task))
	stream.UntilText(t, "before")
	client.Send(t, "say turned", rig.On(stream.Task), rig.Immediately)
	f.Model.Gate("steered").Open()
	want(t, rig.Answer(stream.Finish(t)), "beforeturned")

	stream = client.Stream(t, "hang", rig.After(task))
	stream.UntilText(t, "hanging")
	rig.WantState(t, client.Cancel(t, stream.Task.ID), sdk.TaskStateCanceled)
}
