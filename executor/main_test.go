package executor_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/internal/faulty"
	"github.com/pillion-dev/pillion/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	faulty.Main()
	if slices.Contains(os.Args, "sound") {
		executor.Serve(executor.Info{Name: "sound"}, new(sound))
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // for the plugins and their keepers
	goleak.VerifyTestMain(m)
}

func self(args ...string) executor.Process {
	return executor.Process{Path: os.Args[0], Args: args, Env: os.Environ(), Grace: time.Minute}
}

func launch(t *testing.T, args ...string) *executor.Client {
	return launchWith(t, self(args...), executor.Config{})
}

func launchWith(t *testing.T, p executor.Process, config executor.Config) *executor.Client {
	t.Helper()
	c, err := executor.Launch(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	if err := c.Start(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return c
}

// sound is a plugin that does what its prompt names, or else echoes it.
type sound struct {
	executor.Config
	running atomic.Int32
}

func (s *sound) Start(_ context.Context, c executor.Config) error {
	s.Config = c
	return nil
}

func (s *sound) Run(ctx context.Context, t *executor.Turn) error {
	s.running.Add(1)
	defer s.running.Add(-1)
	pid := os.Getpid()
	switch t.Prompt() {
	case "env":
		return t.Say(ctx, strings.Join(os.Environ(), " "))
	case "print":
		_, err := fmt.Println("a remark")
		return err
	case "fail":
		s.Fail(executor.Errorf(executor.Unavailable, "the agent died"))
		return nil
	case "spawn":
		command := exec.Command("sleep", "600")
		if err := command.Start(); err != nil {
			return err
		}
		pid = command.Process.Pid
	case "wait", "pid":
		s.Changed("waiting")
	default:
		return echo(ctx, t)
	}
	_ = t.Say(ctx, fmt.Sprint(pid))
	<-ctx.Done()
	return ctx.Err()
}

func (s *sound) Close() error {
	if s.Dir == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(s.Dir, "running-at-close"), fmt.Append(nil, s.running.Load()), 0o600)
}
