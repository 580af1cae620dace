package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func (h v1Host) catalog(t *testing.T) {
	h.client.Ask(t, "hi") // so that Codex has started
	var fresh catalog.Catalog
	h.Post(t, "/v1/catalog/refresh", nil, &fresh)
	codex, err := fresh.Executor("")
	if err != nil || codex.Readiness != catalog.Ready || len(codex.Models) < 2 || !slices.Equal(codex.Sandboxes, []string{"read-only"}) {
		t.Errorf("the catalog: %+v (%v)", fresh, err)
	}
	var tag string
	rig.Wait(t, "a 304", func() bool { // a periodic check may come between the two
		tag = h.Do(t, http.MethodGet, "/v1/catalog", nil).Header.Get("ETag")
		return h.Do(t, http.MethodGet, "/v1/catalog", nil, "If-None-Match", tag).Status == http.StatusNotModified
	})
	if r := h.Owner.Do(t, http.MethodGet, "/v1/catalog", nil, "If-None-Match", tag); !strings.Contains(string(r.Body), "danger-full-access") {
		t.Errorf("with a client's ETag the owner gets %d %.200s", r.Status, r.Body)
	}
}

func (h v1Host) events(t *testing.T) {
	until := v1Follow(t, h.API, "")
	start := until(v1Any)[0]
	if start.Type != api.Reset {
		t.Errorf("a new stream begins with %+v", start)
	}
	task := h.client.Ask(t, "hi")
	completed := func(c api.Change) bool {
		return c.Type == api.TaskChanged && c.TaskID == string(task.ID) && c.ContextID == task.ContextID && c.State == api.Completed
	}
	seen := until(completed)
	if !slices.ContainsFunc(seen, func(c api.Change) bool { return c.Type == api.ContextChanged && c.ContextID == task.ContextID }) {
		t.Errorf("no news of the conversation in %+v", seen)
	}
	if diff := cmp.Diff(seen, v1Follow(t, h.API, start.ID)(completed)); diff != "" {
		t.Errorf("a resumed stream differs: %s", diff)
	}
	if first := v1Follow(t, h.API, "from-another-launch")(v1Any)[0]; first.Type != api.Reset {
		t.Errorf("a stream that cannot resume begins with %+v", first)
	}
}

func (h v1Host) status(t *testing.T) {
	streams := func(want int) func() bool {
		return func() bool { return v1Get[api.HostStatus](t, h.API, "/v1/status").Streams == want }
	}
	rig.Wait(t, "earlier streams to be let go", streams(0))
	v1Follow(t, h.API, "")
	running := h.client.Stream(t, "hang")
	running.UntilText(t, "hanging")
	defer h.client.Cancel(t, running.Task.ID)
	rig.Wait(t, "both streams to count", streams(2))

	codex := v1Get[api.HostStatus](t, h.API, "/v1/status").Executors[0]
	if codex.Tasks[api.Working] != 1 || !slices.ContainsFunc(codex.Processes, func(p sandbox.Process) bool { return p.Name == "codex" && p.MemoryBytes > 1e6 }) {
		t.Errorf("the status: %+v", codex)
	}
	metrics := string(h.Do(t, http.MethodGet, "/metrics", nil).Body)
	for _, line := range []string{
		`pillion_tasks{ID,state="working"} 1`, `pillion_tasks_ended_total{ID,state="completed"} [1-9]\d*`,
		`pillion_executor_readiness{ID,readiness="ready"} 1`, `pillion_executor_restarts_total{ID} 0`,
		`pillion_executor_memory_bytes{ID} [1-9].+`, `pillion_executor_cpu_seconds{ID} [\d.]*[1-9].*`,
		`pillion_streams 2`, `go_goroutines \d+`, `process_open_fds \d+`,
	} {
		if !regexp.MustCompile(`(?m)^` + strings.Replace(line, "ID", `executor="codex.app-server"`, 1) + `$`).MatchString(metrics) {
			t.Errorf("no metric like %s", line)
		}
	}
}

// openAPI holds real responses to their schemas, and asks every listed route for its credential.
func (h v1Host) openAPI(t *testing.T) {
	text := strings.ReplaceAll(string(h.Do(t, http.MethodGet, "/openapi.json", nil).Body), "#/components/schemas/", "#/$defs/")
	var doc struct {
		Paths      map[string]map[string]json.RawMessage
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	rig.Check(t, json.Unmarshal([]byte(text), &doc))
	fits := func(name string, value any) error {
		schema, err := (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: doc.Components.Schemas}).Resolve(nil)
		rig.Check(t, err)
		return schema.Validate(value)
	}
	task := h.Owner.Client(t).Ask(t, model.Steps("think", "search x", "exec true", "patch schema.txt"), rig.Pick(rig.Map{"sandbox": "workspace-write"}))
	for name, path := range map[string]string{"Catalog": "/v1/catalog", "HostStatus": "/v1/status", "HostInfo": "/v1/host", "Conversation": "/v1/contexts/" + task.ContextID} {
		if err := fits(name, v1Get[any](t, h.API, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for kind, name := range map[string]string{"reasoning": "Reasoning", "web_search": "WebSearch", "command": "Command", "file_change": "FileChange", "diff": "Diff"} {
		data := rig.Data[any](t, task, kind)
		if len(data) != 1 || fits(name+"Item", data[0]) != nil || fits("PlanItem", data[0]) == nil {
			t.Errorf("the artifact %s does not fit just its own schema: %v", kind, data)
		}
	}

	doc.Paths["/openapi.json"] = map[string]json.RawMessage{"get": nil}
	for path, methods := range doc.Paths {
		for method := range methods {
			r := h.As("").Do(t, strings.ToUpper(method), regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "1"), nil)
			if public := path == "/healthz" || path == "/v1/signin"; (r.Status == http.StatusUnauthorized) == public {
				t.Errorf("%s %s without a token: %d %s", method, path, r.Status, r.Body)
			}
		}
	}
}

func (h v1Host) refusals(t *testing.T) {
	for _, c := range []struct {
		request, body string
		status        int
		code          api.Code
		text          string
	}{
		{"GET /v1/nothing", "", 404, api.NotFound, "/openapi.json"},
		{"GET /v1/contexts?limit=101", "", 422, api.Invalid, "limit"},
		{"GET /v1/contexts?serch=x", "", 422, api.Invalid, "serch"},
		{"GET /v1/contexts?cursor=x", "", 400, api.Invalid, "page"},
		{"GET /v1/tasks?state=done", "", 422, api.Invalid, "completed"},
		{"GET /v1/tasks/x/items/1/text?offset=-1", "", 400, api.Invalid, "offset"},
		{"PATCH /v1/contexts/x", `{"titel": "x"}`, 422, api.Invalid, "titel"},
		{"PATCH /v1/contexts/x", `{`, 400, api.Invalid, "JSON"},
		{"POST /v1/executors/x/operations/y", "", 404, api.NotFound, rig.CodexID},
		{"POST /v1/markdown", `{"texts": ["` + strings.Repeat("x", 64<<10+1) + `"]}`, 400, api.Invalid, "limit"},
		{"POST /v1/signin/codes", "", 403, api.Forbidden, "owner"},
		{"GET /v1/executors/codex.app-server/threads", "", 403, api.Forbidden, "owner"},
		{"POST /v1/executors/codex.app-server/threads/x/adopt", "", 403, api.Forbidden, "owner"},
	} {
		t.Run(c.request, func(t *testing.T) {
			method, path, _ := strings.Cut(c.request, " ")
			v1Refused(t, h.Do(t, method, path, c.body), c.status, c.code, c.text)
		})
	}
}

func (h v1Host) signIn(t *testing.T) {
	anyone := h.As("")
	public, private, err := ed25519.GenerateKey(nil)
	rig.Check(t, err)
	var got struct{ Code, Challenge, Token string }
	admitted := func(proof rig.Map) {
		t.Helper()
		anyone.Post(t, "/v1/signin", proof, &got)
		if who := v1Get[struct{ Owner bool }](t, h.As(got.Token), "/v1/host"); !who.Owner {
			t.Errorf("%v does not make its holder the owner", proof)
		}
	}
	refused := func(proof rig.Map) {
		t.Helper()
		v1Refused(t, anyone.Do(t, http.MethodPost, "/v1/signin", proof), 403, api.Forbidden, "pillion open")
	}
	anyone.Get(t, "/v1/signin", &got)
	signed := rig.Map{"key": public, "signature": ed25519.Sign(private, []byte(got.Challenge))}
	refused(rig.Map{})
	refused(rig.Map{"code": "guess", "key": public})
	refused(signed)

	h.Owner.Post(t, "/v1/signin/codes", nil, &got)
	admitted(rig.Map{"code": got.Code, "key": public})
	refused(rig.Map{"code": got.Code})
	refused(rig.Map{"key": public, "signature": ed25519.Sign(private, []byte("another launch's"))})
	admitted(signed)

	files, _ := filepath.Glob(filepath.Join(h.StateDir, "browsers", "*"))
	if len(files) != 1 {
		t.Fatalf("the host remembers %q", files)
	}
	rig.Check(t, os.Chtimes(files[0], time.Time{}, time.Now().AddDate(0, 0, -31)))
	refused(signed)

	// Another program has taken the host's address, and passes on what a browser signs for it.
	rig.Check(t, os.Chtimes(files[0], time.Time{}, time.Now()))
	h.Stop(t)
	if taken, err := net.Listen("tcp", strings.TrimPrefix(h.URL, "http://")); err == nil { // or else someone has it already
		defer taken.Close()
	}
	h.Start(t)
	anyone = h.As("")
	anyone.Get(t, "/v1/signin", &got)
	refused(rig.Map{"key": public, "signature": ed25519.Sign(private, []byte(got.Challenge))})
}

func (h v1Host) operations(t *testing.T) {
	const path = "/v1/executors/" + rig.CodexID + "/operations/"
	var short, long api.OperationResult
	h.Post(t, path+"skills.list", nil, &short)
	if !json.Valid(short.Result) || short.Task != nil {
		t.Errorf("a short operation gives %+v", short)
	}
	h.Post(t, path+"compact", api.OperationCall{ContextID: h.client.Ask(t, "hi").ContextID}, &long)
	if long.Task == nil {
		t.Fatalf("a long operation gives %+v", long)
	}
	rig.Wait(t, fmt.Sprint("A2A to show the end of ", long.Task.ID), func() bool { return h.client.Task(t, a2a.TaskID(long.Task.ID)).Status.State.Terminal() })
	rig.WantState(t, h.client.Task(t, a2a.TaskID(long.Task.ID)), a2a.TaskStateCompleted)
}
