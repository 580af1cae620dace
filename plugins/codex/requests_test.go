package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// serveMCP offers one tool that Codex asks about, and one that asks by itself.
func serveMCP() {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	text := func(s string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
	}
	mcp.AddTool(server, &mcp.Tool{Name: "change"}, func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
		return text("changed"), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "ask", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, r *mcp.CallToolRequest, _ map[string]any) (*mcp.CallToolResult, any, error) {
			if reply, ok := r.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
				return text(fmt.Sprint(reply.Action, " ", reply.Content["colour"])), nil, nil
			}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{
				Message: "Colour?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"colour":{"type":"string"}}}`),
			}}}, nil, nil
		})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func TestRequests(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: []string{
		`approvals_reviewer = "auto_review"`, "features.request_permissions_tool = true", "features.default_mode_request_user_input = true",
		fmt.Sprintf(`mcp_servers.test = {command = %q, args = ["mcp"], required = true}`, self(t)),
	}})
	c := a.chat(t)
	declining := replying(executor.Reply{Decision: executor.Decline})
	asked := func(turn *turn, kind executor.RequestKind) executor.Request {
		t.Helper()
		if requests := turn.Requests(); len(requests) != 1 || requests[0].Kind != kind {
			t.Fatalf("want one request for a %s, got %+v; the answer: %s", kind, requests, turn.Answer())
		}
		return turn.Requests()[0]
	}

	// A command.
	equal(t, len(c.say("escalate touch a").Requests()), 0)
	equal(t, c.say("escalate touch a", declining).only(executor.KindCommand).Status, executor.Refused)
	equal(t, exists(c.path("a")), false)
	request := asked(c.say("escalate touch a", accepting), executor.RequestCommand)
	contains(t, request.Command, "touch a")
	equal(t, []any{request.Cwd, request.Reason, request.Unsandboxed, exists(c.path("a"))}, []any{c.Cwd, "scripted reason", true, true})
	asked(c.say("escalate touch a", declining), executor.RequestCommand) // It is not remembered.
	equal(t, len(c.say(model.Together("escalate touch b", "escalate touch c"), accepting).Requests()), 2)

	// A file change.
	c.say("patch p", declining)
	equal(t, exists(c.path("p")), false)
	contains(t, asked(c.say("patch p", accepting), executor.RequestFileChange).Changes[0].Diff, "+patched")
	equal(t, rig.ReadFile(t, c.path("p")), "patched\n")

	// Permissions, for one turn.
	widen := model.Steps(fmt.Sprintf(`call request_permissions {"permissions":{"file_system":{"write":[%q]}}}`, c.Cwd), "exec touch granted")
	c.say(widen, declining)
	equal(t, exists(c.path("granted")), false)
	contains(t, string(asked(c.say(widen, accepting), executor.RequestPermissions).Details), c.Cwd)
	rig.Check(t, os.Remove(c.path("granted")))
	c.mustNot([]string{"touch granted"}, declining)

	// A question, which comes even when the agent is told not to ask.
	const question = `call request_user_input {"questions":[{"id":"q","header":"H","question":"Which?","options":[{"label":"A","description":"first"}]}]}`
	contains(t, c.say(question).Answer(), `{"answers":{}}`)
	got := c.say(question, replying(executor.Reply{Decision: executor.Accept, Answers: map[string][]string{"q": {"A"}}}))
	equal(t, asked(got, executor.RequestQuestion).Questions, []executor.Question{{ID: "q", Text: "Which?", Choices: []executor.Choice{{Label: "A", Description: "first"}}}})
	contains(t, got.Answer(), `["A"]`)

	// An MCP tool, and its own question.
	lacks(t, c.say(`call mcp__test/change {"n":1}`, declining).Answer(), "changed")
	got = c.say(`call mcp__test/change {"n":1}`, accepting)
	equal(t, string(asked(got, executor.RequestTool).Details), `{"n":1}`)
	call := got.only(executor.KindToolCall)
	equal(t, []any{call.Detail, call.Text}, []any{executor.ToolCall{Server: "test", Tool: "change", Arguments: []byte(`{"n":1}`)}, "changed"})
	got = c.say("call mcp__test/ask {}", replying(executor.Reply{Decision: executor.Accept, Content: []byte(`{"colour":"red"}`)}))
	contains(t, string(asked(got, executor.RequestElicitation).Schema), "colour")
	contains(t, got.Answer(), "accept red")

	// A cancel withdraws a request.
	waiting := make(chan struct{})
	got = c.send("escalate touch never", accepting, func(t *turn) {
		t.OnAsk = func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
			close(waiting)
			<-ctx.Done()
			return executor.Reply{}, ctx.Err()
		}
	})
	rig.Receive(t, "the request", waiting)
	got.canceled()
	c.say("after")
	equal(t, exists(c.path("never")), false)
}
