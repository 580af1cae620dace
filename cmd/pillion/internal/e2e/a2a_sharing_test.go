package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestA2ASharing(t *testing.T) {
	t.Parallel()
	const one, two, password = "first-secret-0123456789abcdef0123", "second-secret-0123456789abcdef012", "a:password-0123456789abcdef012345"
	const page, bodyLimit = "http://localhost:5173", 1 << 20
	h := rig.StartHost(t, rig.Options{Config: rig.Map{
		"credentials": rig.Map{
			"one":       rig.Map{"secret": one},
			"one-basic": rig.Map{"principal": "one", "username": "user", "secret": password},
			"two":       rig.Map{"secret": two},
		},
		"allowed_origins": []string{page},
		"allowed_hosts":   []string{"agents.test"},
		"push":            rig.Map{"allowed_targets": []string{"127.0.0.1"}},
		"limits":          rig.Map{"body_bytes": bodyLimit, "nesting": 16, "streams": 8},
		"log":             rig.Map{"level": "trace"},
	}})
	hook := newPushReceiver(t, 200, "")
	mine := h.As(one).Client(t)
	sameID := func(r *a2a.SendMessageRequest) { r.Message.ID, r.Message.ContextID = "same", "same" }
	stream := mine.Stream(t, model.Steps("say private words", "hang"), sameID, rig.With(a2a.NewTextPart(strings.Repeat("long ", 20000))),
		withSendConfig(a2a.SendMessageConfig{PushConfig: &a2a.PushConfig{ID: "hook", URL: hook.URL}}))
	task := stream.UntilText(t, "hanging")
	stream.Close()
	hook.await(t, "TASK_STATE_WORKING", 200)

	t.Run("another principal", func(t *testing.T) {
		onBindings(t, rig.Bindings, h.As(two), func(t *testing.T, b rig.Binding, c rig.Client) {
			ctx := t.Context()
			notFound := func(_ any, err error) {
				t.Helper()
				wantA2AError(t, err, a2a.ErrTaskNotFound)
			}
			notFound(c.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID}))
			notFound(c.CancelTask(ctx, &a2a.CancelTaskRequest{ID: task.ID}))
			notFound(c.SendMessage(ctx, rig.Message("steer", rig.On(task))))
			notFound(nil, errorOfStream(c.SendStreamingMessage(ctx, rig.Message("steer", rig.On(task)))))
			notFound(nil, errorOfStream(c.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: task.ID})))
			notFound(c.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: task.ID, URL: hook.URL}))
			notFound(c.GetTaskPushConfig(ctx, &a2a.GetTaskPushConfigRequest{TaskID: task.ID, ID: "hook"}))
			notFound(c.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: task.ID}))
			notFound(nil, c.DeleteTaskPushConfig(ctx, &a2a.DeleteTaskPushConfigRequest{TaskID: task.ID, ID: "hook"}))
			if slices.Contains(rig.Bindings10, b) {
				if list, err := c.ListTasks(ctx, &a2a.ListTasksRequest{}); err != nil || len(list.Tasks) != 0 || list.TotalSize != 0 {
					t.Errorf("the list: %+v, %v", list, err)
				}
			}
		})
		for _, rest := range []string{"", "/items/1", "/items/1/text", "/files/1"} {
			path := "/v1/tasks/" + string(task.ID) + rest
			if own, other := h.As(one).Do(t, "GET", path, nil), h.As(two).Do(t, "GET", path, nil); own.Status != 200 || other.Status != 404 {
				t.Errorf("%s: %d for its principal, %d for another", path, own.Status, other.Status)
			}
		}
		if got := h.As(two).Client(t).Ask(t, "hi", sameID); got.ID == task.ID || !strings.Contains(rig.Answer(got), "users=1") {
			t.Errorf("the same ids led another principal to %q", rig.Answer(got))
		}
		rig.WantState(t, mine.Task(t, task.ID), a2a.TaskStateWorking)
	})

	t.Run("credentials", func(t *testing.T) {
		basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
		for header, want := range map[string]int{
			"bearer " + one: 200, basic("user:" + password): 200, "Bearer " + h.Token: 404, "Bearer " + h.Owner.Token: 404,
			"": 401, "Bearer": 401, "Bearer " + one + "x": 401, "Bearer " + password: 401, basic("other:" + password): 401, basic(":" + one): 401,
		} {
			if r := h.As("").Do(t, "GET", "/a2a/rest/tasks/"+string(task.ID), nil, "Authorization", header); r.Status != want {
				t.Errorf("%q: got %d, want %d", header, r.Status, want)
			}
		}
		onBindings(t, rig.Bindings, h.As("wrong"), func(t *testing.T, _ rig.Binding, c rig.Client) {
			_, err := c.SendMessage(t.Context(), rig.Message("tag refused"))
			if err == nil || !strings.Contains(err.Error(), "not valid") && !strings.Contains(err.Error(), "401") {
				t.Errorf("got %v", err)
			}
		})
		_, err := rig.GRPC.Client(t, h.As("wrong")).GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})
		wantA2AError(t, err, a2a.ErrUnauthenticated, "Bearer TOKEN")
	})

	t.Run("requests that are refused", func(t *testing.T) {
		send := `{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": {"messageId": "r", "role": "ROLE_USER", "parts": [{"text": "tag refused"}], "metadata": {"x": %s}}}}`
		for _, c := range []struct {
			header, value, metadata string
			status                  int
			want                    string
		}{
			{"Origin", "http://other.test", "1", 403, "allowed_origins"},
			{"Origin", "http://localhost:5174", "1", 403, "allowed_origins"},
			{"Origin", "null", "1", 403, "allowed_origins"},
			{"Host", "rebound.test", "1", 403, "allowed_hosts"},
			{"Content-Type", "text/plain", "1", 415, "application/json"},
			{"Content-Type", "", "1", 415, `"code":-32005`},
			{"Accept", "*/*", `"` + strings.Repeat("x", bodyLimit) + `"`, 413, "limits.body_bytes"},
			{"Accept", "*/*", strings.Repeat("[", 16) + strings.Repeat("]", 16), 400, "limits.nesting"},
		} {
			if r := h.Do(t, "POST", "/a2a", fmt.Sprintf(send, c.metadata), c.header, c.value); r.Status != c.status || !strings.Contains(string(r.Body), c.want) {
				t.Errorf("%s: %s: got %d %s, want %d with %s", c.header, c.value, r.Status, r.Body, c.status, c.want)
			}
		}
		c, deep := rig.GRPC.Client(t, h.API), rig.Map{}
		for range 16 {
			deep = rig.Map{"x": deep}
		}
		_, err := c.SendMessage(t.Context(), rig.Message("tag refused", rig.With(a2a.NewDataPart(deep))))
		wantA2AError(t, err, a2a.ErrInvalidParams, "limits.nesting")
		if _, err := c.SendMessage(t.Context(), rig.Message("tag refused"+strings.Repeat(" ", bodyLimit))); err == nil || !strings.Contains(err.Error(), fmt.Sprint(bodyLimit)) {
			t.Errorf("a long gRPC message: %v", err)
		}
		if n := len(h.Model.Requests("tag refused")); n != 0 {
			t.Errorf("refused requests reached the model %d times", n)
		}
	})

	t.Run("allowed origins and hosts", func(t *testing.T) {
		r := h.As("").Do(t, "OPTIONS", "/a2a", nil, "Origin", page, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "a2a-version,authorization")
		if r.Status != http.StatusNoContent || r.Header.Get("Access-Control-Allow-Origin") != page || r.Header.Get("Access-Control-Allow-Headers") != "a2a-version,authorization" {
			t.Errorf("the preflight: %d %v", r.Status, r.Header)
		}
		for _, origin := range []string{page, h.URL} {
			if r := h.Do(t, "GET", "/a2a/rest/tasks", nil, "Origin", origin); r.Status != 200 || r.Header.Get("Access-Control-Allow-Origin") != origin {
				t.Errorf("from %s: %d %v", origin, r.Status, r.Header)
			}
		}
		if r := h.Do(t, "GET", agentCardPath, nil, "Host", "Agents.test:80"); !strings.Contains(string(r.Body), `"http://Agents.test:80/a2a"`) || !strings.Contains(string(r.Body), `"basic"`) {
			t.Errorf("under an allowed name: %d %s", r.Status, r.Body)
		}
	})

	t.Run("too many streams, and a revoked credential", func(t *testing.T) {
		rig.Wait(t, "earlier streams to close", func() bool {
			var status struct{ Streams int }
			h.Owner.Get(t, "/v1/status", &status)
			return status.Streams == 0
		})
		ended := make(chan error, 8)
		for i := range cap(ended) {
			c, open := rig.Bindings[i%len(rig.Bindings)].Client(t, h.As(one)), make(chan struct{}, 1)
			go func() {
				var last error
				for _, last = range c.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: task.ID}) {
					open <- struct{}{}
				}
				ended <- last
			}()
			rig.Receive(t, "a snapshot", open)
		}
		if r := h.As(one).Do(t, "POST", "/a2a/rest/tasks/"+string(task.ID)+":subscribe", nil); r.Status != http.StatusTooManyRequests {
			t.Errorf("one stream too many: %d %s", r.Status, r.Body)
		}
		onBindings(t, rig.Bindings, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
			if err := errorOfStream(c.SendStreamingMessage(t.Context(), rig.Message("hi"))); err == nil || !strings.Contains(err.Error(), "limits.streams") {
				t.Errorf("got %v", err)
			}
		})

		h.Configure(t, rig.Map{"credentials": rig.Map{"one": rig.Map{"secret": "new-" + one}}})
		for range cap(ended) {
			wantA2AError(t, rig.Receive(t, "a revoked stream to end", ended), a2a.ErrUnauthorized, "revoked")
		}
		if r := h.As(one).Do(t, "GET", "/a2a/rest/tasks", nil); r.Status != http.StatusUnauthorized {
			t.Errorf("the old secret: %d", r.Status)
		}
		rig.WantState(t, h.As("new-"+one).Client(t).Task(t, task.ID), a2a.TaskStateWorking)
	})

	for _, secret := range []string{one, two, password, h.Token, h.Owner.Token, "private words"} {
		if strings.Contains(h.Logs(), secret) {
			t.Errorf("the log has %q", secret)
		}
	}
}
