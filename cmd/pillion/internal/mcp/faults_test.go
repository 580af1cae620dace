package mcp

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// lossy puts a proxy before a host. Once armed, it delivers the next write and drops the reply.
func lossy(t *testing.T, h *rig.Host) (armed *atomic.Bool) {
	h.Get(t, "/healthz", nil) // by then it has written host.json for the last time
	armed = new(atomic.Bool)
	target, err := url.Parse(h.URL)
	rig.Check(t, err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ErrorLog: log.New(io.Discard, "", 0)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && armed.Swap(false) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	rig.WriteFile(t, filepath.Join(h.StateDir, "host.json"), string(encode(api.HostFile{URL: proxy.URL, Token: h.Owner.Token})))
	return armed
}

func TestLostRepliesAndRestarts(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	armed := lossy(t, h)
	s := supervise(t, h, h.Workspace, "--approve")
	lose := func(tool string, in args) failure {
		t.Helper()
		armed.Store(true)
		return s.refuses(t, tool, in, api.OutcomeUnknown, retry, "outcome is unknown")
	}
	// The failure gives a key to a call that had none.
	loseAndKey := func(tool string, in args) {
		t.Helper()
		in["idempotencyKey"] = strings.Split(lose(tool, in).Next, `"`)[1]
	}

	order := args{"prompt": "escalate echo approved"}
	loseAndKey("turn", order)
	rig.Check(t, s.Close())
	s = supervise(t, h, h.Workspace, "--approve")
	turn := s.start(t, order)
	same(t, len(use[threadsResult](t, s, "threads", nil).Conversations), 1)
	s.refuses(t, "turn", args{"prompt": "other", "idempotencyKey": order["idempotencyKey"]}, api.Invalid, fixInput, "use a new key")

	reply := args{"taskId": turn.TaskID, "requestId": s.attend(t, turn.TaskID).Request.ID, "decision": "accept"}
	steer := args{"taskId": turn.TaskID, "prompt": model.Steps("say seen", "next", "gate seen", "say unseen", "next", "hang")}
	loseAndKey("steer", steer)
	use[receipt](t, s, "steer", steer)
	lose("respond", reply)
	use[receipt](t, s, "respond", reply)

	observeUntil := func(text string) (o observation) {
		rig.Wait(t, text, func() bool {
			o = use[observation](t, s, "observe", args{"taskId": turn.TaskID, "waitSeconds": 50})
			return len(o.Items) > 0 && o.Items[len(o.Items)-1].Text == text
		})
		return o
	}
	place := observeUntil("seen").Cursor
	same(t, len(h.Model.Last("gate seen").Users), 2)
	h.Model.Gate("seen").Open()
	observeUntil("unseen")
	lose("checkpoint_update", args{"contextId": turn.ContextID, "version": 0, "text": place})
	lose("interrupt", args{"taskId": turn.TaskID})
	same(t, use[receipt](t, s, "interrupt", args{"taskId": turn.TaskID}).State, api.Canceled)

	before := use[observation](t, s, "observe", args{"taskId": turn.TaskID, "cursor": place})
	cut := s.start(t, args{"prompt": "hang"}).TaskID
	waited := make(chan struct{})
	go func() {
		defer close(waited)
		s.refuses(t, "observe", args{"taskId": cut, "waitSeconds": 50}, api.Unavailable, retry)
	}()
	rig.Wait(t, "the bridge to wait", func() bool {
		var status api.HostStatus
		h.Get(t, "/v1/status", &status)
		return status.Streams > 0
	})
	h.Kill(t)
	<-waited
	h.Start(t)
	same(t, s.attend(t, cut).State, api.Failed)
	same(t, use[api.Notes](t, s, "checkpoint_read", args{"contextId": turn.ContextID}).Text, place)
	after := string(encode(use[observation](t, s, "observe", args{"taskId": turn.TaskID, "cursor": place})))
	same(t, after, string(encode(before)))
	same(t, strings.Contains(after, `"unseen"`) && !strings.Contains(after, `"seen"`), true)
	same(t, s.start(t, order).TaskID, turn.TaskID)
}
