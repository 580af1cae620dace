package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

const agentCardPath = "/.well-known/agent-card.json"

func TestA2ACalls(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{Codex: rig.Map{"approvals": "ask"}})
	second := rig.CodexExecutor(t, rig.CodexHome(t, h.Model))
	second["plugin"], second["display_name"] = rig.CodexID, "Second"
	h.Configure(t, rig.Map{
		"default_executor": rig.CodexID,
		"executors":        rig.Map{"second": second},
		"card":             rig.Map{"name": "Ours", "description": "For us.", "provider": rig.Map{"organization": "Us", "url": "https://example.com"}},
	})
	h.Start(t)
	for name, test := range map[string]func(*testing.T, *rig.Host){
		"cards":              testA2ACards,
		"choosing executors": testA2AExecutors,
		"history":            testA2AHistory,
		"lists":              testA2ALists,
		"output modes":       testA2AOutputModes,
		"errors":             testA2AErrors,
		"written by hand":    testA2AByHand,
		"long operation":     testA2ALongOperation,
	} {
		t.Run(name, func(t *testing.T) { test(t, h) })
	}
}

func testA2ACards(t *testing.T, h *rig.Host) {
	anyone := h.As("")
	for _, id := range []string{rig.CodexID, "second"} { // once they are ready, the card stays the same
		h.Client(t).Ask(t, "hi", rig.Pick(rig.Map{"executor": id}))
	}
	both := anyone.Do(t, "GET", agentCardPath, nil)
	var card a2a.AgentCard
	rig.Check(t, json.Unmarshal(both.Body, &card))
	if card.Name != "Ours" || card.Description != "For us." || card.Provider.Org != "Us" || len(card.Skills) != 2 || !slices.Contains(card.DefaultInputModes, "image/png") {
		t.Errorf("the card: %s", both.Body)
	}
	if old := rig.Convert[struct{ URL, ProtocolVersion string }](t, json.RawMessage(both.Body)); old.URL != h.URL+"/a2a" || old.ProtocolVersion != "0.3" {
		t.Errorf("a 0.3 client reads %+v", old)
	}
	if r := anyone.Do(t, "GET", agentCardPath, nil, "If-None-Match", both.Header.Get("ETag")); r.Status != http.StatusNotModified || !strings.Contains(both.Header.Get("Cache-Control"), "max-age") {
		t.Errorf("with its ETag: %d; headers %v", r.Status, both.Header)
	}
	strict := anyone.Do(t, "GET", agentCardPath, nil, "A2A-Version", "1.0")
	if diff := cmp.Diff(rig.Convert[any](t, card), rig.Convert[any](t, json.RawMessage(strict.Body))); diff != "" {
		t.Errorf("the card for 1.0 has more or less than 1.0's fields:\n%s", diff)
	}
	if r := anyone.Do(t, "GET", "/executors/second"+agentCardPath, nil); !strings.Contains(string(r.Body), `"Ours: Second"`) {
		t.Errorf("an executor's card: %s", r.Body)
	}
	if r := anyone.Do(t, "GET", "/executors/third"+agentCardPath, nil); r.Status != http.StatusNotFound {
		t.Errorf("an unknown executor's card: %d", r.Status)
	}

	onBindings(t, rig.Bindings, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
		card, err := c.GetExtendedAgentCard(t.Context(), &a2a.GetExtendedAgentCardRequest{})
		rig.Check(t, err)
		operations := rig.Convert[[]struct{ Executor, Name, URL string }](t, card.Capabilities.Extensions[1].Params["operations"])
		if len(operations) == 0 || operations[0].URL != h.URL+"/v1/executors/"+operations[0].Executor+"/operations/"+operations[0].Name {
			t.Errorf("the extended card's operations: %+v", operations)
		}
	})
}

func testA2AExecutors(t *testing.T, h *rig.Host) {
	onBindings(t, rig.Bindings, rig.API{URL: h.URL + "/executors/second", Token: h.Token}, func(t *testing.T, _ rig.Binding, c rig.Client) {
		if got := rig.Meta(t, c.Ask(t, "hi")).Executor; got != "second" {
			t.Errorf("its own card led to %q", got)
		}
		_, err := c.SendMessage(t.Context(), rig.Message("hi", rig.Pick(rig.Map{"executor": rig.CodexID})))
		wantA2AError(t, err, a2a.ErrInvalidParams, "second", rig.CodexID)
	})
	onBindings(t, rig.Bindings10, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
		tenant := func(id string) rig.Option { return func(r *a2a.SendMessageRequest) { r.Tenant = id } }
		task := c.Ask(t, "hi", tenant("second"))
		if got := rig.Meta(t, task).Executor; got != "second" {
			t.Errorf("the tenant led to %q", got)
		}
		for id, want := range map[string]int{"second": 1, rig.CodexID: 0} {
			list, err := c.ListTasks(t.Context(), &a2a.ListTasksRequest{Tenant: id, ContextID: task.ContextID})
			if rig.Check(t, err); len(list.Tasks) != want {
				t.Errorf("the tenant %s lists %d tasks, want %d", id, len(list.Tasks), want)
			}
		}
		_, err := c.SendMessage(t.Context(), rig.Message("hi", tenant("third")))
		wantA2AError(t, err, a2a.ErrInvalidParams, "third", "second")
	})
}

func testA2AHistory(t *testing.T, h *rig.Host) {
	onBindings(t, rig.Bindings, h.API, func(t *testing.T, b rig.Binding, c rig.Client) {
		gate := "history " + string(b)
		task := c.Send(t, model.Steps("gate "+gate, "escalate true"), rig.Immediately, rig.With(a2a.NewDataPart(rig.Map{"n": 1})), func(r *a2a.SendMessageRequest) {
			r.Message.Metadata, r.Metadata = rig.Map{"a": "message", "b": "message"}, rig.Map{"b": "request"}
		})
		if state := task.Status.State; state != a2a.TaskStateSubmitted && state != a2a.TaskStateWorking {
			t.Fatalf("returnImmediately gave a task that is %s", state)
		}
		h.Model.Gate(gate).Open()
		c.Subscribe(t, task.ID).UntilState(t, a2a.TaskStateInputRequired)
		if last := c.Ask(t, "no", rig.On(task), withSendConfig(a2a.SendMessageConfig{HistoryLength: new(1)})).History; len(last) != 1 || rig.Text(last[0].Parts) != "no" {
			t.Errorf("historyLength 1 gave %+v", last)
		}

		history := c.Task(t, task.ID).History
		if len(history) != 3 || history[1].Role != a2a.MessageRoleAgent || !cmp.Equal(history[0].Metadata, rig.Map{"a": "message", "b": "request"}) ||
			!cmp.Equal(history[0].Parts[1].Data(), rig.Map{"n": 1.0}) {
			t.Errorf("the whole history: %v", rig.Convert[any](t, history))
		}
		for _, length := range []int{0, 2} {
			got, err := c.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID, HistoryLength: &length})
			if rig.Check(t, err); len(got.History) != length {
				t.Errorf("historyLength %d gave %d messages", length, len(got.History))
			}
		}
	})
}

func testA2ALists(t *testing.T, h *rig.Host) {
	c := h.Client(t)
	first := c.Ask(t, "say 1")
	second := c.Ask(t, "say 2", rig.After(first))
	failed := c.Send(t, "status 400", rig.After(first))
	if text := rig.StatusText(failed); text == "" || text != rig.Meta(t, failed).Error.Message {
		t.Errorf("a failed task's status says %q", text)
	}
	onBindings(t, rig.Bindings10, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
		list := func(r a2a.ListTasksRequest, want ...*a2a.Task) *a2a.ListTasksResponse {
			t.Helper()
			r.ContextID = first.ContextID
			page, err := c.ListTasks(t.Context(), &r)
			if rig.Check(t, err); !slices.EqualFunc(page.Tasks, want, func(a, b *a2a.Task) bool { return a.ID == b.ID }) {
				t.Fatalf("%+v gave %v", r, rig.Convert[any](t, page))
			}
			return page
		}
		page := list(a2a.ListTasksRequest{PageSize: 2}, failed, second)
		if page.TotalSize != 3 || len(page.Tasks[1].Artifacts) != 0 || len(page.Tasks[1].History) != 1 {
			t.Errorf("the first page: %v", rig.Convert[any](t, page))
		}
		page = list(a2a.ListTasksRequest{PageSize: 2, PageToken: page.NextPageToken, IncludeArtifacts: true, HistoryLength: new(0)}, first)
		if page.NextPageToken != "" || rig.Answer(page.Tasks[0]) != "1" || len(page.Tasks[0].History) != 0 {
			t.Errorf("the last page: %v", rig.Convert[any](t, page))
		}
		list(a2a.ListTasksRequest{Status: a2a.TaskStateFailed}, failed)
		list(a2a.ListTasksRequest{Status: a2a.TaskStateRejected})
		list(a2a.ListTasksRequest{StatusTimestampAfter: second.Status.Timestamp}, failed, second)
		list(a2a.ListTasksRequest{StatusTimestampAfter: new(time.Now().Add(time.Hour))})
		for _, wrong := range []a2a.ListTasksRequest{{PageSize: 101}, {PageSize: -1}, {PageToken: "nonsense"}} {
			_, err := c.ListTasks(t.Context(), &wrong)
			wantA2AError(t, err, a2a.ErrInvalidParams)
		}
	})
}

func testA2AOutputModes(t *testing.T, h *rig.Host) {
	onBindings(t, rig.Bindings, h.API, func(t *testing.T, b rig.Binding, c rig.Client) {
		textOnly := withSendConfig(a2a.SendMessageConfig{AcceptedOutputModes: []string{"text/plain"}})
		stream := c.Stream(t, model.Steps("think", "exec echo out", "escalate true", "say done"), textOnly)
		asking := stream.Finish(t)
		if parts := asking.Status.Message.Parts; len(parts) != 1 || parts[0].Text() == "" {
			t.Errorf("the request has the parts %v", rig.Convert[any](t, parts))
		}
		watching := c.Subscribe(t, asking.ID)
		seen := map[string]*a2a.Task{"send": c.Ask(t, "no", rig.On(asking)), "subscribe": watching.Finish(t), "get": c.Task(t, asking.ID)}
		if slices.Contains(rig.Bindings10, b) {
			list, err := c.ListTasks(t.Context(), &a2a.ListTasksRequest{ContextID: asking.ContextID, IncludeArtifacts: true})
			rig.Check(t, err)
			seen["list"] = list.Tasks[0]
		}
		for how, task := range seen {
			if len(task.Artifacts) != 1 || rig.Answer(task) != "done" || len(asking.Artifacts) != 0 {
				t.Errorf("%s gave %v after %v", how, rig.Convert[any](t, task.Artifacts), rig.Convert[any](t, asking.Artifacts))
			}
		}

		_, err := c.SendMessage(t.Context(), rig.Message("tag never", withSendConfig(a2a.SendMessageConfig{AcceptedOutputModes: []string{"image/png"}})))
		wantA2AError(t, err, a2a.ErrUnsupportedContentType, "text/plain")
	})
	if n := len(h.Model.Requests("tag never")); n != 0 {
		t.Errorf("a refused message reached the model %d times", n)
	}
}

func testA2AErrors(t *testing.T, h *rig.Host) {
	done := h.Client(t).Ask(t, "hi")
	onBindings(t, rig.Bindings, h.API, func(t *testing.T, b rig.Binding, c rig.Client) {
		ctx := t.Context()
		for valid, pick := range map[string]rig.Map{
			rig.Meta(t, done).Model: {"model": "none"},
			"medium":                {"effort": "none at all"},
			"read-only":             {"sandbox": "danger-full-access"},
			"outputSchema":          {"folder": "x"},
		} {
			_, err := c.SendMessage(ctx, rig.Message("hi", rig.Pick(pick)))
			wantA2AError(t, err, a2a.ErrInvalidParams, valid)
			wantA2AError(t, errorOfStream(c.SendStreamingMessage(ctx, rig.Message("hi", rig.Pick(pick)))), a2a.ErrInvalidParams, valid)
		}
		_, err := c.GetTask(ctx, &a2a.GetTaskRequest{ID: "missing"})
		wantA2AError(t, err, a2a.ErrTaskNotFound)
		_, err = c.CancelTask(ctx, &a2a.CancelTaskRequest{ID: done.ID})
		wantA2AError(t, err, a2a.ErrTaskNotCancelable)
		_, err = c.SendMessage(ctx, rig.Message("more", rig.On(done)))
		wantA2AError(t, err, a2a.ErrUnsupportedOperation, "contextId")
		if slices.Contains(rig.Bindings10, b) {
			wantA2AError(t, errorOfStream(c.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: done.ID})), a2a.ErrUnsupportedOperation, "GetTask")
		} else {
			rig.WantState(t, c.Subscribe(t, done.ID).Finish(t), a2a.TaskStateCompleted)
		}
	})

	// gRPC carries only objects as data, and must still show a task that was sent something else.
	task := h.Client(t).Ask(t, "hi", rig.With(a2a.NewDataPart([]int{1})))
	if got := rig.GRPC.Client(t, h.API).Task(t, task.ID).History[0].Parts[1].Data(); !cmp.Equal(got, rig.Map{"value": []any{1.0}}) {
		t.Errorf("over gRPC a list came back as %v", got)
	}
}

func testA2AByHand(t *testing.T, h *rig.Host) {
	done := h.Client(t).Ask(t, "hi")
	id := string(done.ID)
	rpc := func(method, params string) string {
		return `{"jsonrpc": "2.0", "id": 1, "params": ` + params + `, "method": "` + method + `"}`
	}
	send := func(message string) string { return rpc("SendMessage", `{"message": `+message+`}`) }
	for _, c := range []struct {
		path, body, version string
		status              int
		want                string
	}{
		{"/a2a", rpc("GetTask", `{"id": "`+id+`"}`), "", 200, `"TASK_STATE_COMPLETED"`},
		{"/a2a/", rpc("GetTask", `{"id": "`+id+`"}`), "1.0.0", 200, `"TASK_STATE_COMPLETED"`},
		{"/a2a", "\uFEFF" + rpc("tasks/get", `{"id": "`+id+`"}`), "", 200, `"completed"`},
		{"/a2a", rpc("GetTask", `{"id": "`+id+`"}`), "2.0", 200, `-32009`},
		{"/a2a?A2A-Version=2.0", rpc("GetTask", `{"id": "`+id+`"}`), "", 200, `-32009`},
		{"/a2a", rpc("GetTask", `{"id": "`+id+`", "historyLength": -1}`), "", 200, `-32602`},
		{"/a2a", `{"jsonrpc": "2.0", "id": 1, "method": "GetExtendedAgentCard"}`, "", 200, `"skills"`},
		{"/a2a", rpc("ListTasks", `{"context_id": "none"}`), "", 200, `"tasks":[]`},
		{"/a2a", rpc("ListTasks", `{"status": "working"}`), "", 200, `valid: TASK_STATE_CANCELED`},
		{"/a2a", rpc("DeleteTaskPushNotificationConfig", `{"taskId": "`+id+`", "id": "x"}`), "", 200, `"result":{}`},
		{"/a2a", send(`{"messageId": "m", "role": "ROLE_USER", "parts": [null]}`), "", 200, `part 1 of the message`},
		{"/a2a", send(`{"messageId": "m", "role": "ROLE_USER", "parts": []}`), "", 200, `no parts`},
		{"/a2a", send(`{"role": "ROLE_USER", "parts": [{"text": "hi"}]}`), "", 200, `no messageId`},
		{"/a2a", send(`null`), "", 200, `no message`},
		{"/a2a", rpc("SubscribeToTask", `{"id": "`+id+`"}`), "", 200, `-32004`},
		{"/a2a", rpc("Nothing", `{}`), "", 200, `-32601`},
		{"/a2a", `{"jsonrpc"`, "", 200, `-32700`},
		{"/a2a/rest/tasks?context_id=none", "", "", 200, `"tasks":[]`},
		{"/a2a/rest/tasks?status=working", "", "", 400, `valid: TASK_STATE_CANCELED`},
		{"/a2a/rest/tasks/" + id + ":subscribe", "{}", "", 400, `UNSUPPORTED_OPERATION`},
		{"/a2a/rest/tasks/" + id + ":cancel", "{}", "", 400, `TASK_NOT_CANCELABLE`},
		{"/a2a/rest/v1/tasks/missing", "", "", 404, `"code":-32001`},
	} {
		method := map[bool]string{true: "GET", false: "POST"}[c.body == ""]
		r := h.Do(t, method, c.path, c.body, "A2A-Version", c.version, "A2A-Extensions", "urn:other, urn:pillion:turn:v1")
		if r.Status != c.status || !strings.Contains(string(r.Body), c.want) || r.Header.Get("Content-Type") != "application/json" || r.Header.Get("A2A-Extensions") != "urn:pillion:turn:v1" {
			t.Errorf("%s %s: got %d %.300s %v, want %d with %s", c.path, c.body, r.Status, r.Body, r.Header, c.status, c.want)
		}
	}
}

func testA2ALongOperation(t *testing.T, h *rig.Host) {
	c := h.Client(t)
	first := c.Ask(t, "hi")
	var started struct{ Task struct{ ID a2a.TaskID } }
	h.Post(t, "/v1/executors/"+rig.CodexID+"/operations/compact", rig.Map{"contextId": first.ContextID}, &started)
	task := rig.JSONRPC03.Client(t, h.API).Subscribe(t, started.Task.ID).Finish(t) // 0.3 can also join it too late
	rig.WantState(t, task, a2a.TaskStateCompleted)
	if got := rig.Convert[struct{ Operation string }](t, c.Task(t, task.ID).Metadata["pillion"]).Operation; got != "compact" {
		t.Errorf("the task's operation is %q", got)
	}
}
