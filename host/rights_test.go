package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

// An altered agent lets the test change what it reports.
type altered struct {
	*agent
	alter func(*executor.Status)
}

func (a altered) Check(ctx context.Context) (executor.Status, error) {
	status, err := a.agent.Check(ctx)
	a.alter(&status)
	return status, err
}

func (a altered) options() host.Options {
	return host.Options{Local: []host.Local{{Info: executor.Info{Name: a.name}, Executor: a}}}
}

func TestAChildThatComesUpLateIsNoWiderThanItsParent(t *testing.T) {
	var checks atomic.Int32
	parent, child := newAgent("parent"), altered{newAgent("child"), func(s *executor.Status) {
		if checks.Add(1) <= 2 {
			*s = executor.Status{Readiness: catalog.Unavailable, Reason: "not yet"}
		}
	}}
	parent.scripts["go"] = func(ctx context.Context, t *executor.Turn) error {
		arguments := json.RawMessage(`{"executor": "child", "prompt": "hello"}`)
		_, _ = t.CallTool(ctx, "delegate", arguments)
		_, err := t.CallTool(ctx, "delegate", arguments)
		return err
	}
	h := start(t, host.Config{DefaultExecutor: "parent", Executors: map[string]config.Executor{
		"parent": {Delegates: []string{"child"}},
		"child":  {Sandbox: sandbox.FullAccess},
	}}, child.options(), parent)
	eventually(t, "the first check", func() bool { return h.Catalog().Executors[0].Readiness == catalog.Unavailable })

	run(t, h, api.Text("go"))
	turns, _, _ := child.seen()
	for _, turn := range turns {
		if turn.Sandbox != sandbox.ReadOnly {
			t.Errorf("the child of a read-only turn ran under %s", turn.Sandbox)
		}
	}
}

func TestAQueuedTurnNeverRunsWithoutASandboxThatIsNowOnOffer(t *testing.T) {
	var confines atomic.Bool
	a := altered{newAgent("agent"), func(s *executor.Status) {
		if !confines.Load() {
			s.Sandboxes = nil
		}
	}}
	cfg := only(config.Executor{})
	cfg.Workspaces = []string{t.TempDir()}
	h := start(t, cfg, a.options())
	running := until(t, h, send(t, h, in("c", "hang")), speaking)
	queued := send(t, h, in("c", "queued"))

	confines.Store(true)
	cfg.Executors = only(config.Executor{DisplayName: "Another"}).Executors
	must(t, h.Reload(t.Context(), cfg))
	_, err := h.Cancel(t.Context(), running.ID)
	must(t, err)
	failedWith(t, until(t, h, queued, ended), executor.NotStarted)
}

// post calls a route with a token, and returns the status and the body.
func post(t *testing.T, h *host.Host, token, path, body string) (int, string) {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "A2a-Version": {"1.0"}}
	response := httptest.NewRecorder()
	h.Handler().ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

// sendAs sends text with a token, and the message's other fields, without waiting for its task.
func sendAs(t *testing.T, h *host.Host, token, text, fields string) (int, string) {
	t.Helper()
	return post(t, h, token, "/a2a/rest/message:send", fmt.Sprintf(
		`{"configuration": {"returnImmediately": true}, "message": {"messageId": %q, "role": "ROLE_USER", "parts": [{"text": %[1]q}], %s}}`, text, fields))
}

const helperToken = "the-token-of-a-limited-caller"

func TestAQueuedTurnLosesTheRightsOfItsCredential(t *testing.T) {
	credential := config.Credential{Principal: api.DefaultPrincipal, Secret: helperToken}
	narrowed := credential
	narrowed.MaxSandbox = sandbox.ReadOnly
	for name, c := range map[string]struct {
		after map[string]config.Credential
		want  api.State
	}{
		"kept":     {map[string]config.Credential{"helper": credential}, api.Completed},
		"narrowed": {map[string]config.Credential{"helper": narrowed}, api.Failed},
		"revoked":  {nil, api.Failed},
	} {
		cfg := only(config.Executor{Sandbox: sandbox.WorkspaceWrite})
		cfg.Workspaces, cfg.Credentials = []string{t.TempDir()}, map[string]config.Credential{"helper": credential}
		h := start(t, cfg, host.Options{}, newAgent("agent"))
		running := until(t, h, send(t, h, in("c", "hang")), speaking)
		if status, body := sendAs(t, h, helperToken, "queued", `"contextId": "c"`); status != http.StatusOK {
			t.Fatalf("got %d %s", status, body)
		}
		queued, err := h.Tasks(t.Context(), api.TaskQuery{State: api.Submitted})
		must(t, err)

		cfg.Credentials = c.after
		must(t, h.Reload(t.Context(), cfg))
		_, err = h.Cancel(t.Context(), running.ID)
		must(t, err)
		if task := until(t, h, queued.Tasks[0], ended); task.State != c.want {
			t.Errorf("with its credential %s, the task is %s: %v", name, task.State, task.Turn.Error)
		}
	}
}

func TestAnOperationIsAnsweredOnlyByWhoMayRunIt(t *testing.T) {
	a := altered{newAgent("agent"), func(s *executor.Status) {
		s.Operations = []catalog.Operation{{Name: "deploy", Risk: catalog.RiskExecute, Scope: catalog.ScopeExecutor, Long: true}}
	}}
	a.scripts[""] = func(ctx context.Context, t *executor.Turn) error {
		_, err := t.Ask(ctx, executor.Request{Kind: executor.RequestCommand, Command: "a"})
		return err
	}
	cfg := only(config.Executor{Approvals: catalog.Ask})
	cfg.Credentials = map[string]config.Credential{"helper": {Principal: api.DefaultPrincipal, Secret: helperToken, MayApprove: true}}
	h := start(t, cfg, a.options())
	result, err := h.Operate(t.Context(), "agent", "deploy", api.OperationCall{})
	must(t, err)
	onTask := fmt.Sprintf(`"taskId": %q`, until(t, h, *result.Task, asking).ID)
	if _, body := sendAs(t, h, helperToken, "yes", onTask); !strings.Contains(body, "operation is beyond your rights") {
		t.Errorf("without may_operate: %s", body)
	}
	if status, body := sendAs(t, h, h.Token(), "accept", onTask); status != http.StatusOK {
		t.Errorf("with it: %d %s", status, body)
	}
}
