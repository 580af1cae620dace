// Command instant is a plugin that answers at once, so that a turn's time is all Pillion's.
package main

import (
	"context"

	"github.com/pillion-dev/pillion/executor"
)

type instant struct{}

func (instant) Run(ctx context.Context, t *executor.Turn) error {
	return t.Say(ctx, "echo: "+t.Prompt())
}

func main() { executor.Serve(executor.Info{Name: "instant"}, instant{}) }
