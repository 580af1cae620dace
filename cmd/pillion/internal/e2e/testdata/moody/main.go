// Moody is a plugin that misbehaves on request, as no real agent can be made to.
//
// It answers a prompt with its greeting and the prompt, except that "hang" waits for a cancel and
// "disorder" adds to an item that has ended. While the folder in $MOODS holds a file named after
// one of the moods below, it is in that mood.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

func in(mood string) bool {
	_, err := os.Stat(filepath.Join(os.Getenv("MOODS"), mood))
	return err == nil
}

type moody struct{ Greeting string }

func (m *moody) Start(_ context.Context, c executor.Config) error {
	if len(c.Settings) == 0 {
		return nil
	}
	return json.Unmarshal(c.Settings, m)
}

func (*moody) Check(ctx context.Context) (executor.Status, error) {
	if in("crashing") {
		os.Exit(7)
	}
	for in("stalling") && ctx.Err() == nil {
		_ = os.WriteFile(filepath.Join(os.Getenv("MOODS"), "stalled"), nil, 0o600)
		time.Sleep(20 * time.Millisecond)
	}
	if in("failing") {
		return executor.Status{}, fmt.Errorf("the list of models is out of reach")
	}
	return executor.Status{Models: []catalog.Model{{ID: "plain"}}}, nil
}

func (m *moody) Run(ctx context.Context, t *executor.Turn) error {
	t.Put(executor.Item{ID: "a", Detail: executor.Answer{}, Text: m.Greeting + t.Prompt()})
	switch t.Prompt() {
	case "hang":
		<-ctx.Done()
	case "disorder":
		t.End("a", executor.Completed, nil)
		t.Append("a", " and an afterthought")
	}
	return ctx.Err()
}

func main() {
	if in("babbling") {
		fmt.Println("Welcome to \x1b[31mjunk")
	}
	settings := `{"type": "object", "additionalProperties": false, "properties": {"greeting": {"type": "string"}}}`
	executor.Serve(executor.Info{Name: "moody", Settings: []byte(settings)}, &moody{})
}
