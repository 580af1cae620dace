package host_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

// A stateful agent works only between its Start and its Close.
type stateful struct {
	*agent
	open     atomic.Bool
	closings atomic.Int32
}

func (s *stateful) Start(context.Context, executor.Config) error {
	s.open.Store(true)
	return nil
}

func (s *stateful) Close() error {
	s.open.Store(false)
	s.closings.Add(1)
	return nil
}

func (s *stateful) Run(ctx context.Context, t *executor.Turn) error {
	if !s.open.Load() {
		return errors.New("it is closed")
	}
	return s.agent.Run(ctx, t)
}

func TestALocalExecutorIsClosedBeforeItIsStartedAgain(t *testing.T) {
	s := &stateful{agent: newAgent("agent")}
	cfg := only(config.Executor{})
	cfg.Workspaces = []string{t.TempDir()}
	h := start(t, cfg, host.Options{Local: []host.Local{{Info: executor.Info{Name: "agent"}, Executor: s}}})
	running := until(t, h, send(t, h, api.Text("hang")), speaking)

	cfg.Executors = only(config.Executor{Model: "blind"}).Executors
	must(t, h.Reload(t.Context(), cfg))
	run(t, start(t, host.Config{}, host.Options{}, newAgent("other")), api.Text("time enough to start too early"))
	_, err := h.Cancel(t.Context(), running.ID)
	must(t, err)
	eventually(t, "the closing", func() bool { return s.closings.Load() == 1 })
	run(t, h, api.Text("hello"))

	cfg.Executors["twin"] = config.Executor{Plugin: "agent"}
	cfg.DefaultExecutor = "agent"
	if err := h.Reload(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "executors.twin.plugin") {
		t.Errorf("two executors may start and close one value: %v", err)
	}
}
