package executor_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
)

var info = executor.Info{
	Name:     "deploy",
	Settings: []byte(`{"type": "object", "properties": {"target": {"type": "string"}}, "required": ["target"]}`),
}

type deployer struct {
	Target string `json:"target"`
}

func (d *deployer) Start(_ context.Context, c executor.Config) error {
	return json.Unmarshal(c.Settings, d)
}

func (d *deployer) Check(context.Context) (executor.Status, error) {
	return executor.Status{Capabilities: catalog.Capabilities{Approvals: true}}, nil
}

func (d *deployer) Run(ctx context.Context, t *executor.Turn) error {
	reply, err := t.Ask(ctx, executor.Request{Kind: executor.RequestTool, Title: "Deploy to " + d.Target + "?"})
	if err != nil {
		return err
	}
	if reply.Decision != executor.Accept {
		return t.Say(ctx, "Nothing was deployed.")
	}
	t.Put(executor.Item{ID: "deploy", Detail: executor.ToolCall{Tool: "deploy"}})
	t.Append("deploy", "uploading\n")
	t.End("deploy", executor.Completed, nil)
	return t.Say(ctx, "Deployed to "+d.Target+".")
}

// An executor with settings, a request and two items, run across the wire.
func Example() {
	ctx := context.Background()
	client, err := executor.Connect(ctx, info, new(deployer), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	r := executortest.Recorder{OnAsk: func(_ context.Context, r executor.Request) (executor.Reply, error) {
		fmt.Println(r.Title)
		return executor.Reply{Decision: executor.Accept}, nil
	}}
	if err = client.Start(ctx, executor.Config{Settings: []byte(`{"target": "staging"}`)}); err == nil {
		err = client.Run(ctx, r.Turn(executor.Conversation{ID: "c"}, "Ship it"))
	}
	fmt.Println(r.Answer(), err)
	// Output:
	// Deploy to staging?
	// Deployed to staging. <nil>
}
