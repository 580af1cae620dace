package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

type v1Conversation struct {
	api.Context
	api.TaskPage
}

// found returns the ids that a query lists, read one page at a time.
func (h v1Host) found(t *testing.T, query string) (ids []string) {
	t.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		page := v1Get[api.ContextPage](t, h.API, "/v1/contexts?limit=2&"+query+"&cursor="+url.QueryEscape(cursor))
		for _, c := range page.Contexts {
			ids = append(ids, c.ID)
		}
		cursor = page.Next
	}
	return ids
}

func (h v1Host) wantFound(t *testing.T, query string, want ...string) {
	t.Helper()
	if got := h.found(t, query); !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", query, got, want)
	}
}

func (h v1Host) listing(t *testing.T) {
	// A client may choose any id.
	a := h.client.Ask(t, "say walrus one", func(r *a2a.SendMessageRequest) { r.Message.ContextID = "team/a b?" })
	b, c := h.client.Ask(t, "say walrus two"), h.client.Ask(t, "say walrus three")
	h.client.Ask(t, "say narwhal", rig.After(a))
	h.client.Ask(t, "say last", rig.After(a))
	h.wantFound(t, "search=WALR", a.ContextID, c.ContextID, b.ContextID)
	h.wantFound(t, "search=narwhal&cwd="+url.QueryEscape(h.Workspace), a.ContextID)
	h.wantFound(t, "search=narwhal&under=/nowhere")
	h.wantFound(t, "search=narwhal&executor=other")

	path := "/v1/contexts/" + url.PathEscape(a.ContextID) + "?limit=2"
	newest := v1Get[v1Conversation](t, h.API, path)
	older := v1Get[v1Conversation](t, h.API, path+"&cursor="+url.QueryEscape(newest.Next))
	var transcript []string
	for _, task := range slices.Concat(newest.Tasks, older.Tasks) {
		transcript = append(transcript, task.History[0].Parts[0].Text, task.Answer())
	}
	if want := []string{"say last", "last", "say narwhal", "narwhal", "say walrus one", "walrus one"}; !slices.Equal(transcript, want) || older.Next != "" {
		t.Errorf("the transcript is %q, then %q", transcript, older.Next)
	}
	tasks := v1Get[api.TaskPage](t, h.API, "/v1/tasks?state=completed&items=true&contextId="+b.ContextID)
	if tasks.Total != 1 || tasks.Tasks[0].Answer() != "walrus two" || tasks.Tasks[0].History != nil {
		t.Errorf("the tasks: %+v", tasks)
	}
}

func (h v1Host) life(t *testing.T) {
	first := h.client.Ask(t, "remember the quokka")
	id, path := first.ContextID, "/v1/contexts/"+first.ContextID
	wantUsers := func(contextID string, want ...string) {
		t.Helper()
		prompt := want[len(want)-1]
		h.client.Ask(t, prompt, rig.After(&a2a.Task{ContextID: contextID}))
		if got := h.Model.Last(prompt).Users; !slices.Equal(got, want) {
			t.Errorf("the model saw %q, want %q", got, want)
		}
	}

	var fork api.Context
	h.Post(t, path+"/fork", nil, &fork)
	wantUsers(fork.ID, "remember the quokka", "in the fork")
	if got := v1Get[v1Conversation](t, h.API, "/v1/contexts/"+fork.ID); got.ForkedFrom != id || len(got.Tasks) != 2 {
		t.Errorf("the fork: %+v", got)
	}
	h.Post(t, path+"/release", nil, nil)
	wantUsers(id, "remember the quokka", "after its release")

	h.Call(t, http.MethodPatch, path, rig.Map{"title": "Marsupials"}, nil)
	h.wantFound(t, "search=marsup", id)
	h.Call(t, http.MethodPatch, path, rig.Map{"archived": true}, nil)
	h.wantFound(t, "search=marsup")
	h.wantFound(t, "archived=true", id)
	h.Call(t, http.MethodPatch, path, rig.Map{"archived": false}, nil)
	h.wantFound(t, "search=marsup", id)

	running := h.client.Stream(t, "hang", rig.After(first)).UntilText(t, "hanging")
	v1Refused(t, h.Do(t, http.MethodDelete, path, nil), 409, api.Conflict, string(running.ID))
	h.client.Cancel(t, running.ID)
	until := v1Follow(t, h.API, "")
	until(v1Any)
	h.Call(t, http.MethodDelete, path, nil, nil)
	until(func(c api.Change) bool { return c.ContextID == id && c.Deleted })
	v1Refused(t, h.Do(t, http.MethodGet, path, nil), 404, api.NotFound, id)
	v1Refused(t, h.Do(t, http.MethodGet, "/v1/tasks/"+string(first.ID), nil), 404, api.TaskNotFound, "")
	h.wantFound(t, "search=quokka", fork.ID)
}

func (h v1Host) notes(t *testing.T) {
	path := "/v1/contexts/" + h.client.Ask(t, "hi").ContextID + "/notes"
	h.Call(t, http.MethodPut, path, api.Notes{Text: "mine"}, nil)
	v1Refused(t, h.Do(t, http.MethodPut, path, api.Notes{Text: "stale"}), 409, api.Conflict, "version 1")
	if got := v1Get[api.Notes](t, h.API, path); got != (api.Notes{Text: "mine", Version: 1}) {
		t.Errorf("the notes: %+v", got)
	}
}

func (h v1Host) adopt(t *testing.T) {
	const prompt, path = "begun in a terminal", "/v1/executors/" + rig.CodexID + "/threads"
	cli := rig.Command(t, rig.Codex(t), "exec", "--skip-git-repo-check", prompt)
	cli.Dir, cli.Env = h.Workspace, append(cli.Env, "CODEX_HOME="+h.CodexHome)
	if out, err := cli.CombinedOutput(); err != nil {
		t.Fatalf("codex exec: %v\n%s", err, out)
	}
	free := func() []executor.Thread {
		return v1Get[executor.ThreadPage](t, h.Owner, path+"?search=terminal").Threads
	}
	threads := free()
	if len(threads) != 1 || threads[0].Title != prompt || threads[0].Cwd != h.Workspace {
		t.Fatalf("the threads: %+v", threads)
	}
	var adopted api.Context
	h.Owner.Post(t, path+"/"+threads[0].ID+"/adopt", nil, &adopted)
	h.client.Ask(t, "going on here", rig.After(&a2a.Task{ContextID: adopted.ID}))
	if got := h.Model.Last("going on here").Users; !slices.Equal(got, []string{prompt, "going on here"}) {
		t.Errorf("the model saw %q", got)
	}
	v1Refused(t, h.Owner.Do(t, http.MethodPost, path+"/"+threads[0].ID+"/adopt", nil), 404, api.NotFound, "free to adopt")
	if left := free(); len(left) > 0 {
		t.Errorf("still listed: %+v", left)
	}
}

// withLargeContent returns a task whose item 1 and file 1 are both served by URL.
func (h v1Host) withLargeContent(t *testing.T) (task *a2a.Task, output, file string) {
	t.Helper()
	var numbers strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&numbers, i+1)
	}
	file = "<script>alert(1)</script>" + numbers.String()
	part := a2a.NewRawPart([]byte(file))
	part.Filename, part.MediaType = `pä"ge.html`, "text/html"
	return h.client.Ask(t, "exec seq 20000", rig.With(part)), numbers.String(), file
}

func (h v1Host) large(t *testing.T) {
	task, output, file := h.withLargeContent(t)
	id := string(task.ID)
	if item := v1Get[api.Item](t, h.API, api.ItemPath(id, 1)); item.Size != len(output) || item.Text != output[:api.InlineLimit] {
		t.Errorf("the item has %d of %d bytes, of %d printed", len(item.Text), item.Size, len(output))
	}
	text := api.TextPath(id, 1)
	for path, want := range map[string]string{
		text: output, text + "?length=5": output[:5], text + "?offset=70000&length=9": output[70000:70009],
		text + "?offset=70000&length=999999": output[70000:], text + "?offset=999999": "", api.FilePath(id, 1): file,
	} {
		r := h.Do(t, http.MethodGet, path, nil)
		if r.Status != http.StatusOK || string(r.Body) != want {
			t.Errorf("%s gives %d with %d bytes, want %d: %.80q", path, r.Status, len(r.Body), len(want), r.Body)
		}
		if strings.Contains(r.Header.Get("Content-Type"), "html") || !strings.HasPrefix(r.Header.Get("Content-Disposition"), "attachment") ||
			!strings.HasPrefix(r.Header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("a browser might show %s: %v", path, r.Header)
		}
	}
	for _, path := range []string{api.ItemPath(id, 0), api.ItemPath(id, 9), api.TextPath(id, 9), api.FilePath(id, 9)} {
		v1Refused(t, h.Do(t, http.MethodGet, path, nil), 404, api.NotFound, "has no")
	}
}

func (h v1Host) isolation(t *testing.T) {
	until := v1Follow(t, h.stranger, "")
	until(v1Any)
	task, _, _ := h.withLargeContent(t)
	id, path := string(task.ID), "/v1/contexts/"+task.ContextID
	for request, body := range map[string]any{
		"GET " + path: nil, "PATCH " + path: rig.Map{"title": "x"}, "DELETE " + path: nil,
		"POST " + path + "/fork": nil, "POST " + path + "/release": nil, "GET " + path + "/notes": nil, "PUT " + path + "/notes": api.Notes{},
		"POST /v1/executors/" + rig.CodexID + "/operations/compact": api.OperationCall{ContextID: task.ContextID},
	} {
		method, path, _ := strings.Cut(request, " ")
		v1Refused(t, h.stranger.Do(t, method, path, body), 404, api.NotFound, task.ContextID)
	}
	for _, path := range []string{"/v1/tasks/" + id, api.ItemPath(id, 1), api.TextPath(id, 1), api.FilePath(id, 1)} {
		v1Refused(t, h.stranger.Do(t, http.MethodGet, path, nil), 404, api.TaskNotFound, id)
	}
	for _, path := range []string{"/v1/contexts", "/v1/contexts?search=seq", "/v1/tasks", "/v1/tasks?contextId=" + task.ContextID} {
		if r := h.stranger.Do(t, http.MethodGet, path, nil); !strings.Contains(string(r.Body), `s":[]`) {
			t.Errorf("%s gives %d %.300s", path, r.Status, r.Body)
		}
	}
	own := h.stranger.Client(t).Ask(t, "hi")
	for _, change := range until(func(c api.Change) bool { return c.TaskID == string(own.ID) }) {
		if change.ContextID != "" && change.ContextID != own.ContextID {
			t.Errorf("another principal hears %+v", change)
		}
	}
}
