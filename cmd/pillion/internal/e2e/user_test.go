package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// alongside runs a subtest in parallel with its siblings.
func alongside(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func wantSame[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.2000s, want %.2000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %.3000s", word, text)
		}
	}
}

func wantNoWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%q should not be in: %.600s", word, text[max(0, at-300):])
		}
	}
}

// wantSole returns the one value that there should be.
func wantSole[V any](t *testing.T, what string, values []V) V {
	t.Helper()
	if len(values) != 1 {
		t.Fatalf("want one %s, got %d: %.3000s", what, len(values), fmt.Sprintf("%+v", values))
	}
	return values[0]
}

// wantRefusal sends a message that must be refused with that kind of error, in those words.
func wantRefusal(t *testing.T, c rig.Client, message *a2a.SendMessageRequest, kind error, words ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	result, err := c.SendMessage(ctx, message)
	if !errors.Is(err, kind) {
		t.Fatalf("got %v and %.2000s, want the error %q", err, fmt.Sprintf("%+v", result), kind)
	}
	wantWords(t, err.Error(), words...)
}

// wantFailure checks a failed task's code, and what it tells a client that reads only text.
func wantFailure(t *testing.T, task *a2a.Task, code string, words ...string) {
	t.Helper()
	rig.WantState(t, task, a2a.TaskStateFailed)
	if failure := rig.Meta(t, task).Error; failure.Code != code || failure.Message == "" {
		t.Errorf("the task failed with %+v, want the code %s", failure, code)
	}
	wantWords(t, rig.StatusText(task), words...)
}

// wantHistory takes another turn in a task's conversation, in which the model must see those prompts.
func wantHistory(t *testing.T, h *rig.Host, task *a2a.Task, prompts ...string) *a2a.Task {
	t.Helper()
	prompt := "what came before " + string(task.ID)
	next := h.Client(t).Ask(t, prompt, rig.After(task))
	seen := h.Model.Last(prompt).Users
	for _, earlier := range prompts {
		if !slices.Contains(seen, earlier) {
			t.Errorf("the model saw %q, without %q", seen, earlier)
		}
	}
	return next
}

func onDisk(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func wantOnDisk(t *testing.T, path string, want bool) {
	t.Helper()
	if onDisk(path) != want {
		t.Errorf("%s exists: %v, want %v", path, !want, want)
	}
}

// subfolder returns a new folder in the host's workspace.
func subfolder(t *testing.T, h *rig.Host) string {
	t.Helper()
	dir, err := os.MkdirTemp(h.Workspace, "project")
	rig.Check(t, err)
	return dir
}

// runIn runs a program that must succeed, and returns its output.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := rig.Command(t, program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func onExecutor(id string) rig.Option { return rig.Pick(rig.Map{"executor": id}) }

func inSandbox(mode, cwd string) rig.Option { return rig.Pick(rig.Map{"sandbox": mode, "cwd": cwd}) }

func withMessageID(id string) rig.Option {
	return func(r *a2a.SendMessageRequest) { r.Message.ID = id }
}

// lingering is the step that starts a command and goes on without waiting for its end.
func lingering(command string) string {
	arguments, _ := json.Marshal(rig.Map{"cmd": command, "yield_time_ms": 250})
	return "call exec_command " + string(arguments)
}

// reachGate waits until a turn is held at the model's gate, and returns what lets it go on.
func reachGate(t *testing.T, h *rig.Host, name string) (open func()) {
	t.Helper()
	rig.Receive(t, "a turn to reach the gate "+name, h.Model.Gate(name).Reached())
	return h.Model.Gate(name).Open
}

// untilEnded returns a task once it has ended.
func untilEnded(t *testing.T, c rig.Client, id a2a.TaskID) (task *a2a.Task) {
	t.Helper()
	rig.Wait(t, "the task to end", func() bool {
		task = c.Task(t, id)
		return task.Status.State.Terminal()
	})
	return task
}

// listing returns an executor's entry in the catalog, or the zero value.
func listing(t *testing.T, a rig.API, id string) catalog.Executor {
	t.Helper()
	var all catalog.Catalog
	a.Get(t, "/v1/catalog", &all)
	entry, _ := all.Executor(id)
	return entry
}

func untilListed(t *testing.T, a rig.API, id string, want catalog.Readiness) (entry catalog.Executor) {
	t.Helper()
	defer func() {
		if entry.Readiness != want {
			t.Logf("%s is %s: %s", id, entry.Readiness, entry.Reason)
		}
	}()
	rig.Wait(t, fmt.Sprint(id, " to be ", want), func() bool {
		entry = listing(t, a, id)
		return entry.Readiness == want
	})
	return entry
}

func ownerStatus(t *testing.T, h *rig.Host) (status api.HostStatus) {
	t.Helper()
	h.Owner.Get(t, "/v1/status", &status)
	return status
}

// pluginProcess returns the plugin of one executor among several.
func pluginProcess(t *testing.T, h *rig.Host, id string) rig.Process {
	t.Helper()
	untilListed(t, h.API, id, catalog.Ready)
	plugins := h.Processes(rig.RolePlugin)
	for _, e := range ownerStatus(t, h).Executors {
		for _, listed := range e.Processes {
			if i := slices.IndexFunc(plugins, func(p rig.Process) bool { return p.Pid == listed.PID }); i >= 0 && e.ID == id {
				return plugins[i]
			}
		}
	}
	t.Fatalf("/v1/status lists none of %v under %s", plugins, id)
	return rig.Process{}
}

// commandsWith returns the agents' live commands whose line holds that text.
func commandsWith(h *rig.Host, text string) []rig.Process {
	return slices.DeleteFunc(h.Processes(rig.RoleCommand), func(p rig.Process) bool { return !strings.Contains(p.Line, text) })
}

// listenForChanges opens /v1/events, and returns what waits for the next change of a type.
func listenForChanges(t *testing.T, a rig.API) (next func(api.ChangeType) api.Change) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+"/v1/events", nil)
	rig.Check(t, err)
	response, err := a.HTTP().Do(request)
	rig.Check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	next = func(want api.ChangeType) api.Change {
		t.Helper()
		for lines.Scan() {
			var change api.Change
			if data, ok := strings.CutPrefix(lines.Text(), "data:"); ok && json.Unmarshal([]byte(data), &change) == nil && change.Type == want {
				return change
			}
		}
		t.Fatalf("/v1/events ended without a change of the type %s: %v", want, lines.Err())
		return api.Change{}
	}
	next(api.Reset)
	return next
}

// anotherCodex returns the entry for a further Codex executor, with a home of its own.
func anotherCodex(t *testing.T, h *rig.Host, keys rig.Map, settings ...string) rig.Map {
	t.Helper()
	entry := rig.CodexExecutor(t, rig.CodexHome(t, h.Model, settings...))
	entry["plugin"] = rig.CodexID
	maps.Copy(entry, keys)
	return entry
}

// deskSettings give Codex the MCP server in testdata/desk.mjs.
func deskSettings(t *testing.T) []string {
	return []string{
		`mcp_servers.desk.command = "node"`,
		fmt.Sprintf(`mcp_servers.desk.args = [%q]`, rig.Root(t, "cmd/pillion/internal/e2e/testdata/desk.mjs")),
		`mcp_servers.desk.required = true`,
		`mcp_servers.desk.startup_timeout_sec = 100`,
	}
}

// moodyPlugin returns an entry for the plugin in testdata/moody, and the folder of its moods.
func moodyPlugin(t *testing.T) (entry rig.Map, moods string) {
	t.Helper()
	moods = rig.Dir(t)
	return rig.Map{"plugin": rig.Build(t, "./cmd/pillion/internal/e2e/testdata/moody"), "env": rig.Map{"MOODS": moods}}, moods
}
