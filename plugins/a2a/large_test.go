package a2a_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestMain(m *testing.M) {
	if os.Getenv("PILLION_PLUGIN") != "" {
		executor.Serve(executor.Info{Name: "lavish"}, lavish{})
	}
	os.Exit(m.Run())
}

// lavish is a plugin whose request and items are more than a Pillion's messages have room for.
type lavish struct{}

func (lavish) Check(context.Context) (executor.Status, error) {
	return executor.Status{Capabilities: catalog.Capabilities{Approvals: true}}, nil
}

func (lavish) command() string { return strings.Repeat("x", 1<<20) }

func (lavish) items() (items []executor.Item) {
	add := func(detail executor.Detail, text string) {
		items = append(items, executor.Item{ID: fmt.Sprint(len(items) + 1), Detail: detail, Text: text, Status: executor.Completed})
	}
	add(executor.Answer{Questions: []executor.Question{{ID: "q", Text: "Which?"}}}, "Which?")
	for i := range 1500 {
		add(executor.WebSearch{Query: fmt.Sprint(i)}, "")
	}
	for i := range 52 {
		add(executor.Command{Command: fmt.Sprint(i)}, strings.Repeat("y", 64000))
	}
	return items
}

func (l lavish) Run(ctx context.Context, t *executor.Turn) error {
	_, err := t.Ask(ctx, executor.Request{Kind: executor.RequestCommand, Command: l.command()})
	for _, item := range l.items() {
		t.Put(item)
	}
	return err
}

func TestWhatASnapshotLeavesOutIsFetched(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	rig.Check(t, err)
	h := rig.StartHost(t, rig.Options{NoCodex: true, Config: rig.Map{"default_executor": "other", "executors": rig.Map{
		"other": rig.Map{"plugin": self}, "lavish": rig.Map{"plugin": self, "approvals": "ask"},
	}}})
	target, _ := url.Parse(h.URL)
	proxy, ended := forward(target), make(chan struct{})
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls(r, "SubscribeToTask") {
			select {
			case <-ended:
			case <-t.Context().Done():
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)

	c := connect(t, rig.Map{"url": s.URL, "token": h.Token, "executor": "lavish", "timeout": rig.Patience.String()})
	rig.Wait(t, "the executor", func() bool { return c.status().Readiness == catalog.Ready })
	running := c.begin("go", func(t *turn) {
		t.sent.Approvals = true
		t.OnAsk = func(context.Context, executor.Request) (executor.Reply, error) {
			return executor.Reply{Decision: executor.Accept}, nil
		}
	})
	rig.Wait(t, "the remote task's end", func() bool {
		var conversation struct{ ActiveTask string }
		if len(running.Requests()) == 0 {
			return len(running.ended) > 0
		}
		h.Get(t, "/v1/contexts/"+running.remote("context"), &conversation)
		return conversation.ActiveTask == ""
	})
	wantText(t, string(h.Do(t, http.MethodGet, "/a2a/rest/tasks/"+running.remote("task"), nil).Body), `"omitted"`)
	close(ended)
	rig.Check(t, running.wait())
	want(t, running.Requests()[0].Command, lavish{}.command())
	got, sent := running.Items(), lavish{}.items()
	if len(got) != len(sent) {
		t.Fatalf("got %d items, want %d", len(got), len(sent))
	}
	for i := range sent {
		if !reflect.DeepEqual(got[i], sent[i]) {
			t.Fatalf("item %d: got %.80v, want %.80v", i, got[i], sent[i])
		}
	}
}
