package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// A pushReceiver is a webhook that answers with the status that it holds.
type pushReceiver struct {
	URL    string
	status atomic.Int64
	posts  chan pushPost
}

type pushPost struct {
	header http.Header
	body   string
	status int
}

func newPushReceiver(t *testing.T, status int, location string) *pushReceiver {
	p := &pushReceiver{posts: make(chan pushPost, 100)}
	p.status.Store(int64(status))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status := int(p.status.Load())
		p.posts <- pushPost{r.Header, string(body), status}
		if status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", location)
		w.WriteHeader(status)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

// await returns the next post that has the words and was answered with that status.
func (p *pushReceiver) await(t *testing.T, words string, status int) pushPost {
	t.Helper()
	for {
		if post := rig.Receive(t, "a push with "+words, p.posts); strings.Contains(post.body, words) && post.status == status {
			return post
		}
	}
}

func TestA2APush(t *testing.T) {
	t.Parallel()
	allow := func(targets ...string) rig.Map { return rig.Map{"push": rig.Map{"allowed_targets": targets}} }
	h := rig.StartHost(t, rig.Options{Config: allow("127.0.0.0/8"), Codex: rig.Map{"approvals": "ask"}})
	notify := func(url string) rig.Option {
		return withSendConfig(a2a.SendMessageConfig{PushConfig: &a2a.PushConfig{URL: url}})
	}
	const completed = `"TASK_STATE_COMPLETED"`

	onBindings(t, rig.Bindings, h.API, func(t *testing.T, b rig.Binding, c rig.Client) {
		ctx, hook := t.Context(), newPushReceiver(t, 200, "")
		waiting, ended, tokenHeader := `"TASK_STATE_INPUT_REQUIRED"`, completed, "A2A-Notification-Token"
		if b == rig.JSONRPC03 || b == rig.REST03 {
			waiting, ended, tokenHeader = `"input-required"`, `"completed"`, "X-A2A-Notification-Token"
		}
		task := c.Send(t, model.Steps("escalate true", "say done"), withSendConfig(a2a.SendMessageConfig{
			AcceptedOutputModes: []string{"text/plain"},
			PushConfig:          &a2a.PushConfig{ID: "mine", URL: hook.URL, Token: "t", Auth: &a2a.PushAuthInfo{Scheme: "Bearer", Credentials: "secret"}},
		}))
		hook.await(t, waiting, 200)

		deleted := newPushReceiver(t, 200, "")
		extra, err := c.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: task.ID, URL: deleted.URL})
		rig.Check(t, err)
		deleted.await(t, waiting, 200)
		if got, err := c.GetTaskPushConfig(ctx, &a2a.GetTaskPushConfigRequest{TaskID: task.ID, ID: extra.ID}); err != nil || got.URL != deleted.URL {
			t.Errorf("got %+v, %v", got, err)
		}
		for range 2 {
			rig.Check(t, c.DeleteTaskPushConfig(ctx, &a2a.DeleteTaskPushConfigRequest{TaskID: task.ID, ID: extra.ID}))
		}
		if left, err := c.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: task.ID}); err != nil || len(left) != 1 || left[0].ID != "mine" {
			t.Errorf("after the deletion: %+v, %v", left, err)
		}

		c.Ask(t, "yes", rig.On(task))
		post := hook.await(t, ended, 200)
		if post.header.Get(tokenHeader) != "t" || post.header.Get("Authorization") != "Bearer secret" || !strings.Contains(post.body, `"text":"done"`) || strings.Contains(post.body, `"data"`) {
			t.Errorf("the last push: %+v", post)
		}
		if len(deleted.posts) > 0 {
			t.Errorf("a deleted webhook got %+v", <-deleted.posts)
		}
	})

	t.Run("retries, and holds up no turn", func(t *testing.T) {
		silent, flaky := newPushReceiver(t, 0, ""), newPushReceiver(t, 503, "")
		c := h.Client(t)
		task := c.Stream(t, model.Steps("gate push", "exec echo out"), notify(silent.URL))
		silent.await(t, "TASK_STATE", 0)
		_, err := c.CreateTaskPushConfig(t.Context(), &a2a.PushConfig{TaskID: task.Task.ID, URL: flaky.URL})
		rig.Check(t, err)
		h.Model.Gate("push").Open()
		rig.WantState(t, task.Finish(t), a2a.TaskStateCompleted)
		flaky.await(t, completed, 503)
		flaky.status.Store(200)
		var event a2a.StreamResponse
		rig.Check(t, json.Unmarshal([]byte(flaky.await(t, completed, 200).body), &event))
		if got := event.Event.(*a2a.Task); len(rig.Artifacts(got, "command")) != 1 || rig.Answer(got) != rig.Answer(task.Task) {
			t.Errorf("the webhook got %v", rig.Convert[any](t, got))
		}
	})

	t.Run("follows no redirect", func(t *testing.T) {
		elsewhere := newPushReceiver(t, 200, "")
		task := h.Client(t).Ask(t, "hi", notify(newPushReceiver(t, 307, elsewhere.URL).URL))
		rig.Wait(t, "the host to give up", func() bool {
			return strings.Contains(h.Logs(), fmt.Sprint(task.ID, " state=completed error=\"the webhook answered 307"))
		})
		if len(elsewhere.posts) > 0 {
			t.Error("the redirect was followed")
		}
	})

	t.Run("refuses what it cannot deliver to", func(t *testing.T) {
		c, hook := h.Client(t), newPushReceiver(t, 200, "")
		task := c.Ask(t, "hi")
		for words, config := range map[string]a2a.PushConfig{"http or https": {URL: "hook"}, "control characters": {URL: hook.URL, Token: "a\r\nb"}} {
			config.TaskID = task.ID
			_, err := c.CreateTaskPushConfig(t.Context(), &config)
			wantA2AError(t, err, a2a.ErrInvalidParams, words)
		}
		for i := range 11 {
			_, err := c.CreateTaskPushConfig(t.Context(), &a2a.PushConfig{TaskID: task.ID, URL: fmt.Sprint(hook.URL, "/", i)})
			if (err != nil) != (i == 10) {
				t.Errorf("webhook %d: %v", i+1, err)
			}
		}
	})

	t.Run("resumes after a restart", func(t *testing.T) {
		hook := newPushReceiver(t, 200, "")
		h.Client(t).Stream(t, "hang", notify(hook.URL)).UntilText(t, "hanging")
		h.Kill(t)
		h.Start(t)
		hook.await(t, "outcome_unknown", 200)

		h.Client(t).Stream(t, "hang", notify(hook.URL)).UntilText(t, "hanging")
		h.Stop(t)
		var last pushPost
		for len(hook.posts) > 0 {
			last = <-hook.posts
		}
		if !strings.Contains(last.body, "TASK_STATE_FAILED") && !strings.Contains(last.body, "TASK_STATE_CANCELED") {
			t.Errorf("the last push before a clean stop: %s", last.body)
		}
		h.Start(t)
	})

	t.Run("checks the address when it dials", func(t *testing.T) {
		hook := newPushReceiver(t, 200, "")
		task := h.Client(t).Send(t, "escalate true", notify(hook.URL))
		hook.await(t, "INPUT_REQUIRED", 200)
		h.Kill(t)
		h.Configure(t, allow())
		h.Start(t)
		rig.Wait(t, "the host to give up", func() bool {
			return strings.Contains(h.Logs(), fmt.Sprint(task.ID, " state=failed error=\"dial tcp ", strings.TrimPrefix(hook.URL, "http://"), ": 127.0.0.1 is not a public address"))
		})
		if len(hook.posts) > 0 {
			t.Errorf("a target that is no longer allowed got %+v", <-hook.posts)
		}
		for _, url := range []string{hook.URL, strings.Replace(hook.URL, "127.0.0.1", "localhost", 1)} {
			_, err := h.Client(t).SendMessage(t.Context(), rig.Message("hi", notify(url)))
			wantA2AError(t, err, a2a.ErrInvalidParams, "push.allowed_targets")
		}
	})
}
