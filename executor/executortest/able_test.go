package executortest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
)

// able has every capability, and keeps every promise.
type able struct{}

var prompts = executortest.Prompts{Long: "wait", Ask: "ask", Structured: `{"ok":true}`, Instructions: "tell", Tool: "call", Env: "tell"}

func (able) Check(context.Context) (executor.Status, error) {
	return executor.Status{
		Capabilities: catalog.Capabilities{Approvals: true, Resume: true, OutputSchema: true, Instructions: true, Tools: true, Env: true},
		Operations: []catalog.Operation{
			{Name: "count", Risk: catalog.RiskRead, Scope: catalog.ScopeExecutor, Result: []byte(`{"type":"integer"}`)},
			{Name: "logout", Risk: catalog.RiskAccount, Scope: catalog.ScopeExecutor},
		},
	}, nil
}

func (able) Run(ctx context.Context, t *executor.Turn) (err error) {
	switch thread := t.Conversation.Thread; {
	case thread == "":
		t.Bind("thread-" + t.Conversation.ID)
	case !strings.HasPrefix(thread, "thread-"):
		return executor.Errorf(executor.ContextLost, "no such thread")
	}
	answer := t.Prompt()
	switch answer {
	case "wait":
		_ = t.Say(ctx, "waiting")
		<-ctx.Done()
	case "ask":
		_, err = t.Ask(ctx, executor.Request{Kind: executor.RequestCommand})
	case "tell":
		answer = fmt.Sprint(t.Instructions, t.Env)
	case "call":
		answer, err = t.CallTool(ctx, t.Tools[0].Name, []byte("{}"))
	}
	if err != nil {
		return err
	}
	return t.Say(ctx, answer)
}

func (able) Steer(context.Context, *executor.Turn, []executor.Part) error { return nil }

func (able) Fork(_ context.Context, c executor.Conversation) (string, error) {
	return c.Thread + "-fork", nil
}

func (able) Threads(_ context.Context, q executor.ThreadQuery) (page executor.ThreadPage, _ error) {
	if q.ID == "" || q.ID == "thread-old" {
		page.Threads = []executor.Thread{{ID: "thread-old"}}
	}
	return page, nil
}

func (able) Operate(context.Context, executor.Call) (json.RawMessage, error) { return []byte("1"), nil }
