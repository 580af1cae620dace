package codex

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// TestMain lets the test binary be the plugin, a fake Codex and an MCP server.
func TestMain(m *testing.M) {
	sandbox.Main()
	switch append(os.Args, "")[1] {
	case "plugin":
		e := New()
		if records := os.Args[2]; records != "" {
			e.config.tap = recordInto(records)
		}
		executor.Serve(Info(), e)
	case "app-server":
		serveFake()
	case "mcp":
		serveMCP()
	default:
		os.Exit(m.Run())
	}
}

// A setup is what a test changes of the usual plugin.
type setup struct {
	executor.Config
	settings map[string]any
	toml     []string // lines of Codex's config.toml
	env      []string
	home     string // CODEX_HOME, if it is not to be a new one
	model    *model.Server
	codex    string // the binary, if it is not the one under test
}

// An agent is the plugin in a process of its own, on the real Codex and the scripted model.
type agent struct {
	setup
	*executor.Client
	topics  chan string
	records string // the folder that holds what it said to a real Codex
}

func start(t *testing.T, s setup) *agent {
	t.Helper()
	if s.model == nil {
		s.model = rig.Model(t)
	}
	if s.home == "" {
		s.home = rig.CodexHome(t, s.model, s.toml...)
	}
	if s.codex == "" {
		s.codex = rig.Codex(t)
	}
	settings := map[string]any{"codex_path": s.codex}
	maps.Copy(settings, s.settings)
	a := &agent{setup: s, topics: make(chan string, 1000)}
	a.Settings, a.Grace, a.Sandbox = encode(settings), 3*time.Second, cmp.Or(s.Sandbox, sandbox.ReadOnly)
	a.Changed = func(topic string) { a.topics <- topic }
	if s.codex != self(t) {
		a.records = validated(t, s.codex)
	}

	var err error
	a.Client, err = executor.Launch(t.Context(), plugin(t, s.home, a.records, s.env...))
	rig.Check(t, err)
	t.Cleanup(func() { a.Close() })
	rig.Check(t, a.Start(t.Context(), a.Config))
	return a
}

func plugin(t *testing.T, home, records string, env ...string) executor.Process {
	return executor.Process{
		Path: self(t), Args: []string{"plugin", records}, Grace: 3 * time.Second,
		Env: rig.Env(t, append([]string{"CODEX_HOME=" + home, "GORACE=atexit_sleep_ms=0"}, env...)...),
	}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	rig.Check(t, err)
	return path
}

func (a *agent) status(t *testing.T, want catalog.Readiness) executor.Status {
	t.Helper()
	status, err := a.Check(t.Context())
	if err != nil || status.Readiness != want {
		t.Fatalf("Codex is %s (%s, %v), want %s", status.Readiness, status.Reason, err, want)
	}
	return status
}

func (a *agent) hear(t *testing.T, topic string) {
	t.Helper()
	for rig.Receive(t, "the topic "+topic, a.topics) != topic {
	}
}

// operate performs a short operation, and returns its result or its error as text.
func (a *agent) operate(t *testing.T, call executor.Call, name, params string) string {
	call.Operation = executor.Operation{Name: name, Params: json.RawMessage(params)}
	result, err := a.Operate(t.Context(), call)
	if err != nil {
		return string(executor.AsError(err).Code) + ": " + err.Error()
	}
	return string(result)
}

// A chat is one conversation, in a folder of its own.
type chat struct {
	executor.Conversation
	t     *testing.T
	agent *agent
}

func (a *agent) chat(t *testing.T) *chat {
	return &chat{executor.Conversation{ID: rand.Text(), Cwd: rig.Dir(t)}, t, a}
}

func (c *chat) path(name string) string { return filepath.Join(c.Cwd, name) }

func (c *chat) release() { rig.Check(c.t, c.agent.Release(c.t.Context(), c.Conversation)) }

// A turn is one that a chat has sent.
type turn struct {
	*executortest.Recorder
	sent   *executor.Turn
	chat   *chat
	cancel func()
	done   chan error
}

type option func(*turn)

func in(mode sandbox.Mode) option { return func(t *turn) { t.sent.Sandbox = mode } }

func with(change func(*executor.Turn)) option { return func(t *turn) { change(t.sent) } }

func replying(reply executor.Reply) option {
	return func(t *turn) {
		t.sent.Approvals = true
		t.OnAsk = func(context.Context, executor.Request) (executor.Reply, error) { return reply, nil }
	}
}

func running(operation, params string) option {
	return with(func(t *executor.Turn) {
		t.Input, t.Operation = nil, &executor.Operation{Name: operation, Params: json.RawMessage(params)}
	})
}

var (
	writing   = in(sandbox.WorkspaceWrite)
	unbounded = in(sandbox.FullAccess)
	accepting = replying(executor.Reply{Decision: executor.Accept})
)

// send begins a turn, and returns once it can be steered.
func (c *chat) send(prompt string, options ...option) *turn {
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	t := &turn{Recorder: new(executortest.Recorder), chat: c, cancel: cancel, done: make(chan error, 1)}
	t.sent = t.Turn(c.Conversation, prompt)
	t.sent.Sandbox = sandbox.ReadOnly
	for _, change := range options {
		change(t)
	}
	sent := make(chan struct{}, 2)
	go func() {
		t.done <- c.agent.RunThen(ctx, t.sent, func() { sent <- struct{}{} })
		sent <- struct{}{}
	}()
	<-sent
	return t
}

// end waits for the turn's outcome.
func (t *turn) end() error {
	err := rig.Receive(t.chat.t, "the end of the turn", t.done)
	t.chat.Thread = cmp.Or(t.Thread(), t.chat.Thread)
	return err
}

func (t *turn) await(kind executor.Kind, text string) {
	t.chat.t.Helper()
	ctx, cancel := context.WithTimeout(t.chat.t.Context(), rig.Patience)
	defer cancel()
	_, err := t.Wait(ctx, executortest.Match(kind, text))
	rig.Check(t.chat.t, err)
}

// only returns the turn's one item of a kind.
func (t *turn) only(kind executor.Kind) executor.Item {
	t.chat.t.Helper()
	items := t.Of(kind)
	if len(items) != 1 {
		t.chat.t.Fatalf("want one %s among %+v", kind, t.Items())
	}
	return items[0]
}

// say runs a turn that must complete.
func (c *chat) say(prompt string, options ...option) *turn {
	c.t.Helper()
	t := c.send(prompt, options...)
	rig.Check(c.t, t.end())
	return t
}

// fails runs a turn that must fail with that code.
func (c *chat) fails(code executor.Code, prompt string, options ...option) executor.Error {
	c.t.Helper()
	err := c.send(prompt, options...).end()
	if err == nil || executor.AsError(err).Code != code {
		c.t.Fatalf("%q ended with %#v, want the code %s", prompt, err, code)
	}
	return *executor.AsError(err)
}

// can reports whether a command succeeds when the agent runs it.
func (c *chat) can(command string, options ...option) bool {
	c.t.Helper()
	answer := c.say("exec if ("+command+") >/dev/null 2>&1; then echo it-could; else echo it-failed; fi", options...).Answer()
	if !strings.Contains(answer, "\nit-") {
		c.t.Fatalf("%q did not run: %s", command, answer)
	}
	return strings.Contains(answer, "\nit-could")
}

func (c *chat) must(command string, options ...option) {
	c.t.Helper()
	if !c.can(command, options...) {
		c.t.Errorf("the agent cannot run %q", command)
	}
}

// mustNot checks that each of the commands fails.
func (c *chat) mustNot(commands []string, options ...option) {
	c.t.Helper()
	if !c.can("{ "+strings.Join(commands, "; } || { ")+"; }", options...) {
		return
	}
	c.t.Errorf("the agent can run one of %q", commands)
}

// background is the step that leaves a command running.
func background(command string) string {
	return "call exec_command " + string(encode(map[string]any{"cmd": command, "yield_time_ms": 250}))
}

func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in %.3000q", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("found %q in %.3000q", s, text)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if g, w := string(encode(got)), string(encode(want)); g != w {
		t.Errorf("got %s, want %s", g, w)
	}
}
