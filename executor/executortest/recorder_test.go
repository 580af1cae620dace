package executortest_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
)

type hi struct{}

func (hi) Run(ctx context.Context, t *executor.Turn) error { return t.Say(ctx, t.Prompt()) }

func TestMain(m *testing.M) {
	sandbox.Main()
	if os.Getenv("PILLION_PLUGIN") != "" {
		executor.Serve(executor.Info{Name: "hi"}, hi{})
	}
	os.Exit(m.Run())
}

func TestRecorder(t *testing.T) {
	launched, err := executor.Launch(t.Context(), executor.Process{Path: os.Args[0], Grace: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer launched.Close()
	if err := launched.Start(t.Context(), executor.Config{}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []*executor.Client{launched, executortest.Start(t, executor.Info{Name: "hi"}, hi{}, executor.Config{})} {
		var r executortest.Recorder
		if err := c.Run(t.Context(), r.Turn(executor.Conversation{ID: "c"}, "hello")); err != nil || r.Answer() != "hello" {
			t.Errorf("got %q, %v", r.Answer(), err)
		}
	}
}
