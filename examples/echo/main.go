// Echo is a complete Pillion plugin: it says each message back, word by word.
package main

import (
	"context"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

type echo struct{}

func (echo) Run(ctx context.Context, t *executor.Turn) error {
	for word := range strings.SplitAfterSeq(t.Prompt(), " ") {
		// Say fails once the turn is cancelled.
		if err := t.Say(ctx, word); err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond) // A real agent would be thinking.
	}
	return nil
}

func main() {
	executor.Serve(executor.Info{Name: "echo", DisplayName: "Echo", Version: "1.0.0"}, echo{})
}
