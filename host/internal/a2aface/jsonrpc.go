package a2aface

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/host/api"
)

// serveJSONRPC goes by the method's name, as no name is in both versions and many clients send no
// A2A-Version.
func (f *Face) serveJSONRPC(c *call, w http.ResponseWriter, r *http.Request) {
	var head bytes.Buffer
	method := readMethod(io.TeeReader(r.Body, &head))
	r.Body = io.NopCloser(io.MultiReader(&head, r.Body))
	if strings.Contains(method, "/") {
		c.version = a2av0.Version
	}
	w.Header().Set("Content-Type", jsonType)

	if slices.Contains([]string{"SendMessage", "SendStreamingMessage", "message/send", "message/stream"}, method) {
		c.mendSend(r)
	} else {
		mendBody(r, func(request map[string]json.RawMessage) { request["params"] = c.mendParams(request["params"]) })
	}
	if method == "SubscribeToTask" { // clients look for its refusal in the response, not in a stream
		r.Header.Add("Accept", jsonType)
	}
	if method == "DeleteTaskPushNotificationConfig" || strings.HasPrefix(method, "tasks/pushNotificationConfig/") {
		w = &resultWriter{w, c.version}
	}
	f.rpc[c.version].ServeHTTP(w, r)
}

// readMethod reads no further than the method's name, which as a rule comes before a large message.
func readMethod(body io.Reader) (method string) {
	decoder := json.NewDecoder(body)
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ""
	}
	for decoder.More() {
		if key, _ := decoder.Token(); key == "method" {
			_ = decoder.Decode(&method) // the transport reports a malformed request
			break
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return method
}

// mendBody edits a request that is a JSON object, and leaves any other for the transport to refuse.
func mendBody(r *http.Request, edit func(map[string]json.RawMessage)) {
	data, _ := io.ReadAll(r.Body) // the guard holds it in memory
	var request map[string]json.RawMessage
	if json.Unmarshal(data, &request) == nil && request != nil {
		edit(request)
		data, _ = json.Marshal(request)
	}
	r.Body = io.NopCloser(bytes.NewReader(data))
}

// mendParams makes up for the SDK, which needs params even where there are none, and would ignore
// a filter that is named as in the .proto file or holds an unknown state.
func (c *call) mendParams(raw json.RawMessage) json.RawMessage {
	var params map[string]json.RawMessage
	if raw != nil && json.Unmarshal(raw, &params) != nil {
		return raw
	}
	mended := map[string]json.RawMessage{}
	for name, value := range params {
		mended[camelCase(name)] = value
	}
	var state string
	if json.Unmarshal(mended["status"], &state) == nil {
		c.checkState(state)
	}
	raw, _ = json.Marshal(mended)
	return raw
}

func (c *call) checkState(state string) {
	if state == "" || a2a.TaskStateFromString(state).String() == state {
		return
	}
	var valid []string
	for _, known := range states {
		valid = append(valid, string(known))
	}
	slices.Sort(valid)
	c.invalid = api.Errorf(api.Invalid, "status %.80q is unknown; valid: %s", state, strings.Join(valid, ", "))
}

// A resultWriter fills in an empty result. The SDK leaves it out, which JSON-RPC forbids, and
// writes an empty 0.3 list as null.
type resultWriter struct {
	http.ResponseWriter
	version a2a.ProtocolVersion
}

func (w *resultWriter) Write(p []byte) (int, error) {
	var response map[string]json.RawMessage
	if json.Unmarshal(p, &response) != nil || response["error"] != nil {
		return w.ResponseWriter.Write(p)
	}
	switch result := response["result"]; {
	case string(result) == "null":
		response["result"] = json.RawMessage("[]")
	case result == nil && w.version == a2av0.Version:
		response["result"] = json.RawMessage("null")
	case result == nil:
		response["result"] = json.RawMessage("{}")
	}
	return len(p), json.NewEncoder(w.ResponseWriter).Encode(response)
}
