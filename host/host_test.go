package host_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

func TestTwoHostsShareAProcessAndNothingElse(t *testing.T) {
	one, two := start(t, host.Config{}, host.Options{}, newAgent("agent")), start(t, host.Config{}, host.Options{}, newAgent("agent"))
	task := run(t, one, api.Text("hello"))
	if task.Answer() != "echo: hello" || task.Turn.Sandbox != "read-only" || task.Turn.Approvals != catalog.Decline {
		t.Errorf("got %+v", task)
	}
	_, err := two.Task(t.Context(), task.ID)
	refused(t, err, api.TaskNotFound)
	must(t, one.Close())
	run(t, two, api.Text("still here"))
	_, err = one.Send(t.Context(), api.Text("too late"))
	refused(t, err, api.Unavailable)
}

func TestPluginsNeedTheCallInMain(t *testing.T) {
	_, err := host.New(host.Config{}, host.Options{Bundled: []executor.Bundled{{Info: executor.Info{Name: "some"}, Default: true}}})
	if err == nil || !strings.Contains(err.Error(), "plugins.Main()") {
		t.Fatalf("got %v", err)
	}
}

func get(t *testing.T, client *http.Client, url, token string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

func TestHandlerMountsBesideAnAppsRoutes(t *testing.T) {
	h := start(t, host.Config{}, host.Options{Card: func(c *a2a.AgentCard) { c.Name = "My app" }}, newAgent("agent"))
	mux := http.NewServeMux()
	mux.Handle("/", h.Handler())
	mux.HandleFunc("GET /mine", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "mine") })
	app := httptest.NewServer(mux)
	defer app.Close()
	for path, want := range map[string]string{"/mine": "mine", "/.well-known/agent-card.json": "My app", "/v1/catalog": `"agent"`} {
		if status, body := get(t, app.Client(), app.URL+path, h.Token()); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
	if status, _ := get(t, app.Client(), app.URL+"/v1/catalog", "wrong"); status != http.StatusUnauthorized {
		t.Errorf("a wrong token got %d", status)
	}
}

func TestServeOnAUnixSocketEndsWithItsContext(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	stale, err := net.Listen("unix", socket)
	must(t, err)
	stale.(*net.UnixListener).SetUnlinkOnClose(false)
	must(t, stale.Close())

	h := start(t, host.Config{Listen: "unix:" + socket}, host.Options{}, newAgent("agent"))
	ln, err := h.Listen()
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- h.Serve(ctx, ln) }()
	client := &http.Client{Transport: &http.Transport{Dial: func(string, string) (net.Conn, error) { return net.Dial("unix", socket) }}}
	if status, body := get(t, client, "http://localhost/v1/catalog", h.OwnerToken()); status != http.StatusOK {
		t.Errorf("got %d %s", status, body)
	}
	stop()
	must(t, <-served)
}

func TestDefaultsHook(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	h := start(t, host.Config{}, host.Options{Defaults: func(_ context.Context, _ api.Caller, id string) (api.Choices, error) {
		if id == "banned" {
			return api.Choices{}, errors.New("not this one")
		}
		return api.Choices{Executor: "second", Cwd: folder, Request: catalog.Request{Effort: catalog.Pick("high"), Sandbox: "workspace-write"}}, nil
	}}, newAgent("first"), newAgent("second"))

	turn := run(t, h, in("c", "one")).Turn
	if turn.Executor != "second" || turn.Cwd != folder || turn.Effort != "high" || turn.Sandbox != "workspace-write" {
		t.Errorf("a new context ran with %+v", turn)
	}
	m := picking(t, "two", `{"effort": "low"}`)
	m.ContextID = "c"
	run(t, h, m)
	if turn := run(t, h, in("c", "three")).Turn; turn.Effort != "low" || turn.Sandbox != "workspace-write" {
		t.Errorf("the hook overrode what the context had picked, or lost its sandbox: %+v", turn)
	}
	_, err = h.Send(t.Context(), in("banned", "hello"))
	refused(t, err, api.Invalid, "not this one")
}

func TestRunCancelsItsTaskWhenItsContextEnds(t *testing.T) {
	h := start(t, host.Config{}, host.Options{}, newAgent("agent"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	task, err := h.Run(ctx, api.Text("hang"), func(e api.Event) {
		if e.Item != nil {
			stop()
		}
	})
	if !errors.Is(err, context.Canceled) || task.State != api.Canceled || task.Items[0].Status != executor.Interrupted {
		t.Fatalf("got %+v, %v", task, err)
	}
}

func TestCatalogsFollowAReload(t *testing.T) {
	cfg := only(config.Executor{})
	cfg.Workspaces = []string{t.TempDir()}
	h := start(t, cfg, host.Options{}, newAgent("agent"))
	for c := range h.Catalogs(t.Context()) {
		if c.Executors[0].DefaultModel == "blind" && c.Executors[0].Readiness == catalog.Ready {
			return
		}
		cfg.Executors = only(config.Executor{Model: "blind"}).Executors
		must(t, h.Reload(t.Context(), cfg))
	}
	t.Fatal("the catalogs ended")
}

func TestAQueuedTurnLosesTheRightsThatAReloadTakes(t *testing.T) {
	a := newAgent("agent")
	cfg := only(config.Executor{Models: []config.Model{{ID: "extra"}}})
	cfg.Workspaces = []string{t.TempDir()}
	h := start(t, cfg, host.Options{}, a)
	running := until(t, h, send(t, h, in("c", "hang")), speaking)
	m := picking(t, "queued", `{"model": "extra"}`)
	m.ContextID = "c"
	queued := send(t, h, m)

	cfg.Executors = only(config.Executor{}).Executors
	must(t, h.Reload(t.Context(), cfg))
	if task, _ := h.Task(t.Context(), running.ID); task.State != api.Working {
		t.Fatalf("the reload left the running task %s", task.State)
	}
	_, err := h.Cancel(t.Context(), running.ID)
	must(t, err)
	failedWith(t, until(t, h, queued, ended), executor.NotStarted)

	cfg.Listen = "127.0.0.1:1"
	if err := h.Reload(t.Context(), cfg); err == nil || !strings.Contains(h.Status(t.Context()).ConfigError, "listen") {
		t.Errorf("a new address was taken: %v", err)
	}
}

func TestCloseEndsTasksTruthfullyAndKeepsThem(t *testing.T) {
	cfg := host.Config{StateDir: t.TempDir(), Workspaces: []string{t.TempDir()}}
	h := start(t, cfg, host.Options{}, newAgent("agent"))
	running := until(t, h, send(t, h, in("c", "hang")), speaking)
	queued := send(t, h, in("c", "never"))
	token := h.Token()
	must(t, h.Close())

	a := newAgent("agent")
	h = start(t, cfg, host.Options{}, a)
	if running = until(t, h, running, ended); running.Answer() != "hanging" || h.Token() != token {
		t.Errorf("the answer is %q, the token kept: %v", running.Answer(), h.Token() == token)
	}
	failedWith(t, running, executor.OutcomeUnknown)
	failedWith(t, until(t, h, queued, ended), executor.NotStarted)
	if run(t, h, in("c", "again")); a.lastTurn().Conversation.Thread == "" {
		t.Error("the conversation lost its thread")
	}
}

func TestIdleConversationsAreReleasedOnce(t *testing.T) {
	a := newAgent("agent")
	h := start(t, only(config.Executor{IdleTimeout: 20 * time.Millisecond}), host.Options{}, a)
	for n := 1; n <= 2; n++ {
		run(t, h, in("c", "hello"))
		eventually(t, "the release", func() bool {
			_, _, released := a.seen()
			return slices.Equal(released, slices.Repeat([]string{"thread-1"}, n))
		})
	}
}

func TestRetentionDeletesAndLeavesNoBlankConversation(t *testing.T) {
	h := start(t, host.Config{Retention: time.Millisecond}, host.Options{}, newAgent("agent"))
	busy := send(t, h, in("busy", "hang"))
	task := run(t, h, in("old", "hello"))
	eventually(t, "the deletion", func() bool {
		_, err := h.Task(t.Context(), task.ID)
		return api.CodeOf(err) == api.TaskNotFound
	})
	_, err := h.Send(t.Context(), in("old", "are you there?"))
	refused(t, err, api.NotFound, "was deleted")
	until(t, h, busy, speaking)
}

func TestAClosedHostAnnouncesNothing(t *testing.T) {
	cfg := host.Config{StateDir: t.TempDir(), Listen: "127.0.0.1:0"}
	h := start(t, cfg, host.Options{}, newAgent("agent"))
	ln, err := h.Listen()
	must(t, err)
	defer ln.Close()
	must(t, h.Close())
	if _, err := h.Announce(ln); err == nil {
		t.Error("it wrote host.json in a state_dir that may be another host's by now")
	}
}

func TestTheTokenOfStateDirServesOnceAReloadRemovesTheConfiguredOne(t *testing.T) {
	cfg := host.Config{StateDir: t.TempDir(), Workspaces: []string{t.TempDir()}, Token: "a-configured-token-of-some-length"}
	h := start(t, cfg, host.Options{}, newAgent("agent"))
	cfg.Token = ""
	must(t, h.Reload(t.Context(), cfg))
	if kept, err := config.ReadSecret(filepath.Join(cfg.StateDir, "token")); err != nil || kept != h.Token() {
		t.Errorf("no client can learn the token: %v", err)
	}
}

func TestAnEmptyBindKeepsTheThread(t *testing.T) {
	a := newAgent("agent")
	a.scripts["unbind"] = func(ctx context.Context, t *executor.Turn) error {
		t.Bind("")
		return t.Say(ctx, "done")
	}
	h := start(t, host.Config{}, host.Options{}, a)
	run(t, h, in("c", "unbind"))
	if run(t, h, in("c", "again")); a.lastTurn().Conversation.Thread == "" {
		t.Error("the conversation went on in a blank thread")
	}
}

// A clinging agent cannot let go of its first conversation.
type clinging struct{ *agent }

func (clinging) Release(_ context.Context, c executor.Conversation) error {
	if c.ID == "1" {
		return errors.New("not this one")
	}
	return nil
}

func TestOneStuckConversationStopsNoOthersRetention(t *testing.T) {
	h := start(t, host.Config{Retention: time.Millisecond}, host.Options{Local: []host.Local{{Info: executor.Info{Name: "agent"}, Executor: clinging{newAgent("agent")}}}})
	run(t, h, in("a", "hello"))
	task := run(t, h, in("b", "hello"))
	eventually(t, "the deletion", func() bool {
		_, err := h.Task(t.Context(), task.ID)
		return api.CodeOf(err) == api.TaskNotFound
	})
}

func TestAFolderInOtherUseIsNoStateDir(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(os.Mkdir(filepath.Join(dir, "src"), 0o755), os.Chmod(dir, 0o755)))
	_, err := host.New(host.Config{StateDir: dir}, host.Options{Local: []host.Local{newAgent("agent").local()}})
	if info, _ := os.Stat(dir); err == nil || !strings.Contains(err.Error(), "name a new folder") || info.Mode().Perm() != 0o755 {
		t.Errorf("got %v, and the mode %v", err, info.Mode())
	}
}

func TestASecretFileInAPluginsSettingsIsHidden(t *testing.T) {
	workspace := t.TempDir()
	secret := writeFile(t, filepath.Join(workspace, "remote.token"), []byte("secret"))
	local := newAgent("agent").local()
	local.Info.Settings = []byte(`{"type": "object", "properties": {"token_file": {"type": "string"}}}`)
	cfg := only(config.Executor{Settings: []byte(`{"token_file": "remote.token"}`), Source: config.Source{Dir: workspace}})
	cfg.Workspaces = []string{workspace}
	h := start(t, cfg, host.Options{Local: []host.Local{local}})
	_, err := h.Send(t.Context(), api.Message{Parts: []api.Part{{URL: "file://" + secret}}})
	refused(t, err, api.UnsupportedContent, "no agent may see")
}
