package host_test

import (
	"context"
	"encoding/json"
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
