package a2aface

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/host/api"
)

// A receiver keeps the send that a transport has parsed.
type receiver struct {
	a2asrv.RequestHandler
	got *a2a.SendMessageRequest
}

func (r *receiver) SendMessage(_ context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	r.got = req
	return &a2a.Task{}, nil
}

// parseSend posts to a REST path, or with none, to JSON-RPC.
func parseSend(path, body string) (*a2a.SendMessageRequest, error) {
	h, c := new(receiver), &call{version: a2a.Version}
	f := &Face{
		rpc:  map[a2a.ProtocolVersion]http.Handler{a2a.Version: a2asrv.NewJSONRPCHandler(h), a2av0.Version: a2av0.NewJSONRPCHandler(h)},
		rest: map[a2a.ProtocolVersion]http.Handler{a2a.Version: a2asrv.NewRESTHandler(h), a2av0.Version: a2av0.NewRESTHandler(h)},
	}
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	if r.SetPathValue("path", path); path == "" {
		f.serveJSONRPC(c, httptest.NewRecorder(), r)
	} else {
		f.serveREST(c, httptest.NewRecorder(), r)
	}
	return h.got, c.invalid
}

func TestASendMayUseProtoNames(t *testing.T) {
	const (
		ids    = `"messageId": "m", "contextId": "c", "taskId": "t", "metadata": {"context_id": "own"}, `
		modern = `{"message": {` + ids + `"role": "ROLE_USER", "parts": [{"data": {"task_id": 1}}, {"raw": "eA==", "mediaType": "image/png"}]},
			"configuration": {"returnImmediately": true, "historyLength": 1, "acceptedOutputModes": ["text/plain"], "taskPushNotificationConfig": {"url": "u"}}}`
		oldRPC = `{"message": {` + ids + `"role": "user", "parts": [{"kind": "file", "file": {"bytes": "eA==", "mimeType": "image/png"}}]},
			"configuration": {"pushNotificationConfig": {"url": "u"}}}`
		oldREST = `{"message": {` + ids + `"role": "ROLE_USER", "content": [{"file": {"fileWithUri": "file:///a", "mimeType": "image/png"}}, {"file": {"fileWithBytes": "ZUE9PQ=="}}]},
			"configuration": {"pushNotification": {"url": "u"}}}`
	)
	for _, c := range []struct{ path, body string }{
		{"", `{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": ` + modern + `}`},
		{"", `{"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": ` + oldRPC + `}`},
		{"message:send", modern},
		{"v1/message:send", oldREST},
	} {
		want, _ := parseSend(c.path, c.body)
		if want == nil || want.Message.ContextID != "c" || want.Config.PushConfig == nil {
			t.Fatalf("%s was read as %+v", c.body, want)
		}
		body := regexp.MustCompile(`"\w+":`).ReplaceAllStringFunc(c.body, func(key string) string {
			return strings.ToLower(regexp.MustCompile(`[A-Z]`).ReplaceAllString(key, "_$0"))
		})
		got, err := parseSend(c.path, body)
		if diff := cmp.Diff(want, got); diff != "" || err != nil || got.Message.Metadata["context_id"] != "own" {
			t.Errorf("%s: %v\n%s", body, err, diff)
		}
	}

	got, _ := parseSend("message:send", modern)
	if data, _ := got.Message.Parts[0].Data().(object); data["task_id"] == nil {
		t.Errorf("the data became %v", data)
	}
	if _, err := parseSend("message:send", `{"message": {"contextId": "a", "context_id": "b"}}`); api.CodeOf(err) != api.Invalid {
		t.Errorf("two contexts gave %v", err)
	}
}
