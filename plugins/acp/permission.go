package acp

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// permit puts a permission request to the turn's caller. It never picks an option that the agent
// would remember, since a grant or a refusal ends with its turn.
func (p *prompt) permit(r *jsonrpc.Request, params permissionParams) {
	p.bind()
	call, request := p.request(params.ToolCall)
	allow, reject := params.option("allow_once"), params.option("reject_once")
	decline := func() {
		call.declined.Store(true)
		p.declined.Store(true)
		r.Reply(selecting(reject))
	}
	if allow == "" {
		p.sink.Put(executor.Item{
			ID: p.nextID(), Detail: executor.Declined{Request: request}, Status: executor.Refused,
			Text: "The agent offered no way to allow this just once.",
		})
		decline()
		return
	}
	ctx, withdraw := context.WithCancel(p.asking)
	p.withdraws[string(r.ID)] = withdraw
	p.asks.Go(func() {
		defer withdraw()
		var reply executor.Reply
		err := ctx.Err()
		if err == nil {
			reply, err = p.sink.Ask(ctx, request)
		}
		switch {
		case err != nil || ctx.Err() != nil:
			r.Reply(selecting(""))
		case reply.Decision == executor.Accept:
			r.Reply(selecting(allow))
		default:
			decline()
		}
	})
}

// withdraw takes back a request that the agent no longer needs answered.
func (p *prompt) withdraw(id json.RawMessage) {
	if withdraw := p.withdraws[string(id)]; withdraw != nil {
		withdraw()
	}
}

func (p permissionParams) option(kind string) string {
	for _, o := range p.Options {
		if o.Kind == kind {
			return o.ID
		}
	}
	return ""
}

// selecting returns the answer that picks an option, or with none, the answer "cancelled".
func selecting(option string) (r permissionResult) {
	r.Outcome.Outcome, r.Outcome.OptionID = "selected", option
	if option == "" {
		r.Outcome.Outcome = "cancelled"
	}
	return r
}

// request says what is asked about a tool call. The question's own fields win, but stay out of the
// call's item: they may be about one side of it, such as a folder that a command would enter.
func (t *transcript) request(u update) (*toolCall, executor.Request) {
	call := t.call(u.ToolCallID)
	if diffs := diffsIn(u.Content); diffs != nil {
		call.asked = diffs
	}
	if call.announced {
		t.show(call)
	}
	subject := call.facts
	subject.merge(u)

	request := executor.Request{Kind: executor.RequestTool, Title: cmp.Or(subject.title, subject.name), Reason: textIn(u.Content)}
	switch detail := subject.detail(t.cwd).(type) {
	case executor.Command:
		request.Kind, request.Title, request.Command = executor.RequestCommand, "", detail.Command
		if subject.dir != "" { // Nobody should approve on a guess: OpenCode may ask before it says where.
			request.Cwd = detail.Cwd
		}
	case executor.FileChange:
		request.Kind, request.Changes = executor.RequestFileChange, detail.Changes
	default:
		request.Details = subject.input
	}
	return call, request
}
