package host_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
)

// careful asks whether it may run its prompt.
type careful struct{}

func (careful) Check(context.Context) (executor.Status, error) {
	return executor.Status{Capabilities: catalog.Capabilities{Approvals: true}}, nil
}

func (careful) Run(ctx context.Context, t *executor.Turn) error {
	reply, err := t.Ask(ctx, executor.Request{Kind: executor.RequestCommand, Command: t.Prompt()})
	if err != nil {
		return err
	}
	return t.Say(ctx, t.Prompt()+": "+string(reply.Decision))
}

func ExampleOptions() {
	h, err := host.New(host.Config{}, host.Options{
		Local: []host.Local{{Info: executor.Info{Name: "careful"}, Executor: careful{}}},
		Defaults: func(context.Context, api.Caller, string) (api.Choices, error) {
			return api.Choices{Cwd: os.TempDir(), Request: catalog.Request{Approvals: catalog.Ask}}, nil
		},
		Answer: func(_ context.Context, _ api.Task, r executor.Request) (executor.Reply, error) {
			if r.Command == "git status" {
				return executor.Reply{Decision: executor.Accept}, nil
			}
			return executor.Reply{Decision: executor.Decline}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	for _, prompt := range []string{"git status", "git push"} {
		task, err := h.Run(context.Background(), api.Text(prompt), nil)
		fmt.Println(task.Answer(), err)
	}
	// Output:
	// git status: accept <nil>
	// git push: decline <nil>
}
