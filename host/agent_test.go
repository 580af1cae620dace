package host_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// An agent is an in-process executor whose turns are functions of the test, picked by the prompt's
// first word. Any other prompt is echoed.
type agent struct {
	name    string
	scripts map[string]func(context.Context, *executor.Turn) error

	mu       sync.Mutex
	turns    []executor.Turn
	steers   []string
	released []string
}

func newAgent(name string) *agent {
	return &agent{name: name, scripts: map[string]func(context.Context, *executor.Turn) error{
		"hang": func(ctx context.Context, t *executor.Turn) error {
			_ = t.Say(ctx, "hanging")
			<-ctx.Done()
			return ctx.Err()
		},
	}}
}

func (a *agent) Check(context.Context) (executor.Status, error) {
	efforts := []catalog.Value{{ID: "low"}, {ID: "high"}}
	return executor.Status{
		Capabilities: catalog.Capabilities{Approvals: true, Resume: true, Tools: true, Instructions: true, OutputSchema: true, Env: true, FixedCwd: a.name == "rooted", LooseSandbox: a.name == "loose"},
		Sandboxes:    sandbox.Modes(),
		TextLimit:    1000,
		Models: []catalog.Model{
			{ID: "seeing", InputModes: []string{"text/plain", "image/png"}, Efforts: efforts, DefaultEffort: "low", Options: []catalog.Option{
				{ID: "tone", Values: []catalog.Value{{ID: "dry"}, {ID: "warm"}}, Default: "dry"},
			}},
			{ID: "blind", Efforts: efforts, DefaultEffort: "low"},
		},
	}, nil
}

func (a *agent) Run(ctx context.Context, t *executor.Turn) error {
	a.mu.Lock()
	a.turns = append(a.turns, *t)
	a.mu.Unlock()
	t.Bind("thread-" + t.Conversation.ID)
	word, _, _ := strings.Cut(t.Prompt(), " ")
	if script, ok := a.scripts[word]; ok {
		return script(ctx, t)
	}
	return t.Say(ctx, "echo: "+t.Prompt())
}

func (a *agent) Steer(_ context.Context, _ *executor.Turn, input []executor.Part) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.steers = append(a.steers, input[0].Text)
	return nil
}

func (a *agent) Release(_ context.Context, c executor.Conversation) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.released = append(a.released, c.Thread)
	return nil
}

func (a *agent) seen() (turns []executor.Turn, steers, released []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.turns, a.steers, a.released
}

func (a *agent) lastTurn() executor.Turn {
	turns, _, _ := a.seen()
	return turns[len(turns)-1]
}

func (a *agent) local() host.Local {
	return host.Local{Executor: a, Info: executor.Info{
		Name: a.name, Aliases: map[string]string{"acme.effort": "effort", "acme.look.tone": "options.tone", "acme.dir": "cwd"},
	}}
}

// start returns a host on a new workspace, unless cfg names one, that is closed at cleanup.
func start(t *testing.T, cfg host.Config, o host.Options, agents ...*agent) *host.Host {
	t.Helper()
	if cfg.Workspaces == nil {
		cfg.Workspaces = []string{t.TempDir()}
	}
	for _, a := range agents {
		o.Local = append(o.Local, a.local())
	}
	h, err := host.New(cfg, o)
	must(t, err)
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

func only(e config.Executor) host.Config {
	return host.Config{Executors: map[string]config.Executor{"agent": e}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, code api.Code, words ...string) {
	t.Helper()
	if err == nil || api.CodeOf(err) != code {
		t.Fatalf("got %v (%s), want a refusal as %s", err, api.CodeOf(err), code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

// run runs a turn that must complete.
func run(t *testing.T, h *host.Host, m api.Message) api.Task {
	t.Helper()
	task, err := h.Run(t.Context(), m, nil)
	must(t, err)
	if task.State != api.Completed {
		t.Fatalf("the task is %s: %v", task.State, task.Turn.Error)
	}
	return task
}

func send(t *testing.T, h *host.Host, m api.Message) api.Task {
	t.Helper()
	task, err := h.Send(t.Context(), m)
	must(t, err)
	return task
}

func in(contextID, text string) api.Message {
	m := api.Text(text)
	m.ContextID = contextID
	return m
}

func on(task api.Task, text string) api.Message {
	m := api.Text(text)
	m.TaskID = task.ID
	return m
}

func picking(t *testing.T, text, choices string) api.Message {
	t.Helper()
	m := api.Text(text)
	var err error
	m.Choices, err = api.ParseChoices(json.RawMessage(choices))
	must(t, err)
	return m
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// until returns the task once it satisfies the condition.
func until(t *testing.T, h *host.Host, task api.Task, holds func(api.Task) bool) api.Task {
	t.Helper()
	eventually(t, "a change of task "+task.ID, func() bool {
		var err error
		task, err = h.Task(t.Context(), task.ID)
		must(t, err)
		return holds(task)
	})
	return task
}

func ended(task api.Task) bool    { return task.State.Final() }
func speaking(task api.Task) bool { return task.Answer() != "" }
func asking(task api.Task) bool   { return task.State == api.InputRequired }

func failedWith(t *testing.T, task api.Task, code executor.Code) {
	t.Helper()
	if task.State != api.Failed || task.Turn.Error.Code != code {
		t.Fatalf("the task is %s with %+v, want it failed with %s", task.State, task.Turn.Error, code)
	}
}

func writeFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	must(t, os.WriteFile(path, content, 0o600))
	return path
}
