package codex

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// decline gives a request the refusal that lets its turn go on, unless it has been answered.
func decline(req *jsonrpc.Request) {
	switch req.Method {
	case string(commandApproval), string(fileApproval):
		req.Reply(decision{"decline"})
	case string(permissionsApproval):
		req.Reply(grant{json.RawMessage("{}"), "turn"})
	case string(questionRequest):
		req.Reply(questionReply{map[string]answers{}})
	case string(elicitation):
		req.Reply(elicitationReply{Action: "decline"})
	case string(toolRequest):
		req.Reply(toolReply{Content: []content{}})
	case string(legacyCommandApproval), string(legacyPatchApproval):
		req.Reply(legacyDecision{})
	default:
		req.Refuse(jsonrpc.MethodNotFound, "Pillion does not answer "+req.Method)
	}
}

// answer hands a request to a worker, so that the turn's events flow while it waits.
func (r *run) answer(req *jsonrpc.Request) {
	switch req.Method {
	case string(commandApproval):
		serve(r, commandApproval, req, r.askCommand)
	case string(fileApproval):
		var p fileApprovalParams
		_ = req.Params.Decode(&p) // serve declines it then
		changes := r.items.changes(p.ItemID)
		serve(r, fileApproval, req, func(ctx context.Context, p fileApprovalParams) (decision, bool) {
			if p.GrantRoot != "" { // No grant may outlive its turn.
				return decision{}, false
			}
			_, ok := r.ask(ctx, executor.Request{Kind: executor.RequestFileChange, Reason: p.Reason, Changes: changes, Unsandboxed: true})
			return decision{"accept"}, ok
		})
	case string(permissionsApproval):
		serve(r, permissionsApproval, req, r.askPermissions)
	case string(questionRequest):
		serve(r, questionRequest, req, r.askQuestions)
	case string(elicitation):
		serve(r, elicitation, req, r.elicit)
	case string(toolRequest):
		serve(r, toolRequest, req, r.callTool)
	default:
		decline(req)
	}
}

// serve replies with what respond returns, or declines if that is not ok.
func serve[P, R any](r *run, _ request[P, R], req *jsonrpc.Request, respond func(context.Context, P) (reply R, ok bool)) {
	var params P
	if r.end != nil || req.Params.Decode(&params) != nil {
		decline(req)
		return
	}
	ctx, withdraw := context.WithCancel(r.life)
	r.requests[string(req.ID)] = withdraw
	r.workers.Go(func() {
		defer decline(req)
		if reply, ok := respond(ctx, params); ok {
			req.Reply(reply)
		}
	})
}

func (r *run) ask(ctx context.Context, request executor.Request) (reply executor.Reply, accepted bool) {
	reply, err := r.turn.Ask(ctx, request)
	accepted = err == nil && reply.Decision == executor.Accept
	if accepted && (request.Kind == executor.RequestCommand || request.Kind == executor.RequestPermissions) {
		r.granted.Store(true)
	}
	return reply, accepted
}

func (r *run) askCommand(ctx context.Context, p commandApprovalParams) (decision, bool) {
	request := executor.Request{
		Kind: executor.RequestCommand, Command: p.Command, Cwd: p.Cwd, Reason: p.Reason, Details: present(p.Permissions), Unsandboxed: true,
	}
	if p.Network.Host != "" {
		request.Title = "Connect to " + p.Network.Host
	} else if p.Kind == "writeStdin" {
		request.Title = "Send input to a running command"
	}
	_, ok := r.ask(ctx, request)
	return decision{"accept"}, ok
}

func (r *run) askPermissions(ctx context.Context, p permissionsParams) (grant, bool) {
	_, ok := r.ask(ctx, executor.Request{
		Kind: executor.RequestPermissions, Title: "Widen the sandbox for the rest of this turn",
		Cwd: p.Cwd, Reason: p.Reason, Details: p.Permissions, Unsandboxed: true,
	})
	return grant{p.Permissions, "turn"}, ok
}

func (r *run) askQuestions(ctx context.Context, p questionParams) (questionReply, bool) {
	request := executor.Request{Kind: executor.RequestQuestion}
	for _, q := range p.Questions {
		question := executor.Question{ID: q.ID, Text: q.Question, Secret: q.IsSecret}
		for _, o := range q.Options {
			question.Choices = append(question.Choices, executor.Choice(o))
		}
		request.Questions = append(request.Questions, question)
	}
	reply, ok := r.ask(ctx, request)
	result := questionReply{map[string]answers{}}
	for id, given := range reply.Answers {
		result.Answers[id] = answers{append([]string{}, given...)}
	}
	return result, ok
}

// elicit relays an MCP server's question, or Codex's own about calling one of its tools.
func (r *run) elicit(ctx context.Context, p elicitationParams) (elicitationReply, bool) {
	if p.Mode == "openai/userVerification" { // It has no message, and takes a proof from the user's device.
		return elicitationReply{}, false
	}
	request := executor.Request{
		Kind: executor.RequestElicitation, Title: strings.TrimSpace(p.Server + ": " + p.Message + " " + p.URL), Schema: present(p.Schema),
	}
	if p.Meta.ApprovalKind == "mcp_tool_call" {
		request = executor.Request{Kind: executor.RequestTool, Title: p.Message, Details: present(p.Meta.ToolParams), Unsandboxed: true}
	}
	reply, ok := r.ask(ctx, request)
	return elicitationReply{"accept", reply.Content}, ok
}

func (r *run) callTool(ctx context.Context, p toolParams) (toolReply, bool) {
	text, err := r.turn.CallTool(ctx, p.Tool, p.Arguments)
	if err != nil {
		text = err.Error()
	}
	return toolReply{err == nil, []content{{"inputText", text}}}, true
}
