package a2aface

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/errordetails"
	"google.golang.org/genproto/googleapis/rpc/code"
)

// serveREST goes by the path: 0.3's begin with /v1, and 1.0's may begin with a tenant.
func (f *Face) serveREST(c *call, w http.ResponseWriter, r *http.Request) {
	path := r.PathValue("path")
	switch first, rest, more := strings.Cut(path, "/"); {
	case first == "v1":
		c.version = a2av0.Version
	case more && first != "tasks":
		path = rest
		if err := c.choose(first); err != nil {
			c.invalid = err
		}
	}
	query := url.Values{}
	for name, values := range r.URL.Query() {
		query[camelCase(name)] = values
	}
	r.URL = &url.URL{Path: "/" + path, RawQuery: query.Encode()}

	if strings.HasPrefix(strings.TrimPrefix(path, "v1/"), "message:") {
		c.mendSend(r)
	}
	if c.version == a2a.Version {
		c.checkState(query.Get("status"))
	} else if r.Method == http.MethodPost && strings.HasSuffix(path, "/pushNotificationConfigs") {
		// 0.3 makes the configuration the whole body, where the SDK looks under "config".
		mendBody(r, func(request map[string]json.RawMessage) {
			if request["config"] == nil {
				request["config"], _ = json.Marshal(request)
			}
		})
	}
	out := &restWriter{ResponseWriter: w, call: c, status: http.StatusOK}
	f.rest[c.version].ServeHTTP(out, r)
	out.finish()
}

// A restWriter holds a response back until it is known not to be a refusal, and writes refusals
// itself. The SDK's have no status for "try later", and in a stream or for 0.3 they take a form
// that other SDKs' clients do not read.
type restWriter struct {
	http.ResponseWriter
	call    *call
	status  int
	started bool
}

func (w *restWriter) WriteHeader(status int) { w.status = status }

func (w *restWriter) start() bool {
	if !w.started && w.call.refusal.Load() == nil {
		w.started = true
		w.ResponseWriter.WriteHeader(w.status)
	}
	return w.started
}

func (w *restWriter) Write(p []byte) (int, error) {
	if !w.start() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *restWriter) Flush() {
	if w.started {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write fails too
	}
}

func (w *restWriter) finish() {
	r := w.call.refusal.Load()
	if r == nil {
		w.start()
		return
	}
	body := object{"error": object{
		"code":    r.http,
		"status":  code.Code(r.grpc).String(),
		"message": r.message,
		"details": []*errordetails.Typed{errordetails.NewErrorInfo(a2a.ErrorReason(r.kind), a2a.ProtocolDomain, r.metadata())},
	}}
	if w.call.version == a2av0.Version {
		body["code"], body["message"] = r.rpc, r.message
	}
	data, _ := json.Marshal(body)
	if w.started {
		_, _ = fmt.Fprintf(w.ResponseWriter, "event: error\ndata: %s\n\n", data)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	w.ResponseWriter.WriteHeader(r.http)
	_, _ = w.ResponseWriter.Write(data)
}
