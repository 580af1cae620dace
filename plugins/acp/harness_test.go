package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// TestMain makes the test binary the keeper, the plugin and the fake agent too.
func TestMain(m *testing.M) {
	sandbox.Main()
	switch os.Args[min(1, len(os.Args)-1)] {
	case "plugin":
		executor.Serve(Info(), New())
	case "fake-agent":
		runFake(os.Args[2:])
	default:
		m.Run()
	}
}

// A setup is how a test runs the plugin.
type setup struct {
	agent    rig.Agent
	settings rig.Map
	config   executor.Config
}

func (s setup) complete(t *testing.T) (executor.Process, executor.Config) {
	settings := rig.Map{"command": s.agent.Command, "rpc_timeout": rig.Patience.String()}
	maps.Copy(settings, s.settings)
	c := s.config
	c.Settings, _ = json.Marshal(settings)
	c.Sandbox, c.Grace = cmp.Or(c.Sandbox, sandbox.ReadOnly), cmp.Or(c.Grace, 30*time.Second)
	if c.Workspace == "" {
		c.Workspace = rig.Dir(t)
	}
	env := rig.Env(t, append([]string{"TMPDIR=" + rig.Dir(t), "GORACE=atexit_sleep_ms=0"}, s.agent.Environ()...)...)
	return executor.Process{Path: self(t), Args: []string{"plugin"}, Env: env, Grace: rig.Patience}, c
}

func self(t *testing.T) string {
	path, err := os.Executable()
	rig.Check(t, err)
	return path
}

// A host drives the plugin, in a process of its own.
type host struct {
	*executor.Client
	workspace string
}

func launch(t *testing.T, s setup) host {
	t.Helper()
	process, config := s.complete(t)
	client, err := executor.Launch(t.Context(), process)
	rig.Check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	rig.Check(t, client.Start(t.Context(), config))
	return host{client, config.Workspace}
}

func (h host) status(t *testing.T) executor.Status {
	t.Helper()
	status, err := h.Check(t.Context())
	rig.Check(t, err)
	return status
}

// forever is how long the commands that must be stopped would sleep.
const forever = "86400"

// A census counts the plugin's agents, and the sleeping commands below them.
type census struct{ Agents, Sleeps int }

func (h host) census(t *testing.T) (c census) {
	t.Helper()
	processes, err := h.Tree().Processes(t.Context())
	rig.Check(t, err)
	plugin := processes[1] // after its keeper
	for _, p := range processes {
		if p.Name == "sleep" {
			c.Sleeps++
		} else if p.Parent == plugin.PID {
			c.Agents++
		}
	}
	return c
}

// A chat is one conversation. Its Turn holds the choices for the next turns.
type chat struct {
	executor.Turn
	host  host
	onAsk func(context.Context, executor.Request) (executor.Reply, error)
}

func (h host) chat(mode sandbox.Mode) *chat {
	return &chat{host: h, Turn: executor.Turn{Sandbox: mode, Conversation: executor.Conversation{ID: rand.Text(), Cwd: h.workspace}}}
}

func (c *chat) answer(decision executor.Decision) {
	c.onAsk = func(context.Context, executor.Request) (executor.Reply, error) {
		return executor.Reply{Decision: decision}, nil
	}
}

type running struct {
	*executortest.Recorder
	live   context.Context
	cancel context.CancelFunc
	err    error
}

func (c *chat) begin(t *testing.T, prompt string, more ...executor.Part) *running {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	live, end := context.WithCancel(context.Background())
	r := &running{Recorder: &executortest.Recorder{OnAsk: c.onAsk}, live: live, cancel: cancel}
	turn := c.Turn
	turn.ID, turn.Sink, turn.Input = rand.Text(), r.Recorder, append([]executor.Part{{Text: prompt}}, more...)
	go func() {
		defer end()
		defer cancel()
		r.err = c.host.Run(ctx, &turn)
		c.Conversation.Thread = cmp.Or(r.Thread(), c.Conversation.Thread)
	}()
	return r
}

// shows waits for an item.
func (r *running) shows(t *testing.T, kind executor.Kind, text string) {
	t.Helper()
	if _, err := r.Wait(r.live, executortest.Match(kind, text)); err != nil {
		t.Fatalf("%v; the turn ended with %v", err, r.err)
	}
}

func (r *running) succeeds(t *testing.T) *running {
	t.Helper()
	if <-r.live.Done(); r.err != nil {
		t.Fatalf("the turn failed: %v; items: %+v", r.err, r.Items())
	}
	return r
}

func (r *running) fails(t *testing.T, code executor.Code, text string) {
	t.Helper()
	if <-r.live.Done(); r.err == nil || executor.AsError(r.err).Code != code || !strings.Contains(r.err.Error(), text) {
		t.Errorf("want %s with %q, got %#v", code, text, r.err)
	}
}

func (r *running) stop(t *testing.T) {
	t.Helper()
	r.cancel()
	if <-r.live.Done(); !errors.Is(r.err, context.Canceled) {
		t.Fatalf("a cancelled turn ended with %v", r.err)
	}
}

func (c *chat) say(t *testing.T, prompt string, more ...executor.Part) *running {
	t.Helper()
	return c.begin(t, prompt, more...).succeeds(t)
}

// only returns the turn's one item of that kind.
func (r *running) only(t *testing.T, kind executor.Kind) executor.Item {
	t.Helper()
	items := r.Of(kind)
	if len(items) != 1 {
		t.Fatalf("want one %s among %+v", kind, r.Items())
	}
	return items[0]
}

// outline names each item's kind and status.
func (r *running) outline() string {
	var words []string
	for _, item := range r.Items() {
		words = append(words, string(item.Detail.Kind())+":"+string(item.Status))
	}
	return strings.Join(words, " ")
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	if i := slices.IndexFunc(wants, func(want string) bool { return !strings.Contains(text, want) }); i >= 0 {
		t.Errorf("no %q in %q", wants[i], text)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
