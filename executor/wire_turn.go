package executor

import (
	"github.com/pillion-dev/pillion/executor/internal/pb"
	"github.com/pillion-dev/pillion/sandbox"
)

func turnToWire(t *Turn) *pb.Turn {
	w := &pb.Turn{
		Id: t.ID, Conversation: conversationToWire(t.Conversation), Input: each(t.Input, partToWire),
		Model: t.Model, Effort: t.Effort, Options: t.Options, Sandbox: string(t.Sandbox), Approvals: t.Approvals,
		OutputSchemaJson: string(t.OutputSchema), Instructions: t.Instructions, Env: each(t.Env, valid),
		Tools: each(t.Tools, func(t Tool) *pb.Tool {
			return &pb.Tool{Name: t.Name, Description: t.Description, SchemaJson: string(t.Schema)}
		}),
	}
	if t.Operation != nil {
		w.Operation = operationToWire(*t.Operation)
	}
	return w
}

func turnFromWire(w *pb.Turn) *Turn {
	t := &Turn{
		ID: w.Id, Conversation: conversationFromWire(w.Conversation), Input: each(w.Input, partFromWire),
		Model: w.Model, Effort: w.Effort, Options: w.Options, Sandbox: sandbox.Mode(w.Sandbox), Approvals: w.Approvals,
		OutputSchema: raw(w.OutputSchemaJson), Instructions: w.Instructions, Env: w.Env,
		Tools: each(w.Tools, func(t *pb.Tool) Tool {
			return Tool{Name: t.Name, Description: t.Description, Schema: raw(t.SchemaJson)}
		}),
	}
	if w.Operation != nil {
		t.Operation = new(operationFromWire(w.Operation))
	}
	return t
}

func conversationToWire(c Conversation) *pb.Conversation {
	return &pb.Conversation{Id: c.ID, Thread: c.Thread, Cwd: c.Cwd}
}

func conversationFromWire(c *pb.Conversation) Conversation {
	return Conversation{ID: c.GetId(), Thread: c.GetThread(), Cwd: c.GetCwd()}
}

func operationToWire(o Operation) *pb.Operation {
	return &pb.Operation{Name: o.Name, ParamsJson: string(o.Params)}
}

func operationFromWire(o *pb.Operation) Operation {
	return Operation{Name: o.GetName(), Params: raw(o.GetParamsJson())}
}

func partToWire(p Part) *pb.Part {
	return &pb.Part{Text: valid(p.Text), DataJson: valid(string(p.Data)), Image: p.Image, MediaType: p.MediaType, Name: valid(p.Name)}
}

func partFromWire(p *pb.Part) Part {
	return Part{Text: p.Text, Data: raw(p.DataJson), Image: p.Image, MediaType: p.MediaType, Name: p.Name}
}

func itemToWire(item Item) *pb.Item {
	w := &pb.Item{Id: item.ID, Status: string(item.Status), Text: item.Text}
	switch d := item.Detail.(type) {
	case Answer:
		w.Detail = &pb.Item_Answer{Answer: &pb.Answer{Questions: each(d.Questions, questionToWire)}}
	case Reasoning:
		w.Detail = &pb.Item_Reasoning{Reasoning: &pb.Empty{}}
	case Command:
		c := &pb.Command{Command: d.Command, Cwd: d.Cwd}
		if d.ExitCode != nil {
			c.ExitCode = new(int32(*d.ExitCode))
		}
		w.Detail = &pb.Item_Command{Command: c}
	case FileChange:
		w.Detail = &pb.Item_FileChange{FileChange: &pb.FileChange{Changes: each(d.Changes, changeToWire)}}
	case ToolCall:
		w.Detail = &pb.Item_ToolCall{ToolCall: &pb.ToolCall{Server: d.Server, Tool: d.Tool, ArgumentsJson: string(d.Arguments)}}
	case WebSearch:
		w.Detail = &pb.Item_WebSearch{WebSearch: &pb.WebSearch{Query: d.Query}}
	case Plan:
		steps := each(d.Steps, func(s Step) *pb.Step { return &pb.Step{Text: s.Text, Status: s.Status} })
		w.Detail = &pb.Item_Plan{Plan: &pb.Plan{Steps: steps}}
	case Diff:
		w.Detail = &pb.Item_Diff{Diff: &pb.Empty{}}
	case Declined:
		w.Detail = &pb.Item_Declined{Declined: requestToWire(d.Request)}
	}
	return w
}

func itemFromWire(w *pb.Item) Item {
	item := Item{ID: w.GetId(), Status: ItemStatus(w.GetStatus()), Text: w.GetText()}
	switch d := w.GetDetail().(type) {
	case *pb.Item_Answer:
		item.Detail = Answer{Questions: each(d.Answer.Questions, questionFromWire)}
	case *pb.Item_Reasoning:
		item.Detail = Reasoning{}
	case *pb.Item_Command:
		c := Command{Command: d.Command.Command, Cwd: d.Command.Cwd}
		if d.Command.ExitCode != nil {
			c.ExitCode = new(int(*d.Command.ExitCode))
		}
		item.Detail = c
	case *pb.Item_FileChange:
		item.Detail = FileChange{Changes: each(d.FileChange.Changes, changeFromWire)}
	case *pb.Item_ToolCall:
		item.Detail = ToolCall{Server: d.ToolCall.Server, Tool: d.ToolCall.Tool, Arguments: raw(d.ToolCall.ArgumentsJson)}
	case *pb.Item_WebSearch:
		item.Detail = WebSearch{Query: d.WebSearch.Query}
	case *pb.Item_Plan:
		item.Detail = Plan{Steps: each(d.Plan.Steps, func(s *pb.Step) Step { return Step{Text: s.Text, Status: s.Status} })}
	case *pb.Item_Diff:
		item.Detail = Diff{}
	case *pb.Item_Declined:
		item.Detail = Declined{Request: requestFromWire(d.Declined)}
	}
	return item
}

func changeToWire(c Change) *pb.Change {
	return &pb.Change{Path: c.Path, Action: c.Action, MovedTo: c.MovedTo, Diff: c.Diff}
}

func changeFromWire(c *pb.Change) Change {
	return Change{Path: c.Path, Action: c.Action, MovedTo: c.MovedTo, Diff: c.Diff}
}

func usageToWire(u Usage) *pb.Usage {
	return &pb.Usage{
		InputTokens: u.InputTokens, CachedInputTokens: u.CachedInputTokens,
		OutputTokens: u.OutputTokens, ReasoningTokens: u.ReasoningTokens, TotalTokens: u.TotalTokens,
	}
}

func usageFromWire(u *pb.Usage) Usage {
	return Usage{
		InputTokens: u.InputTokens, CachedInputTokens: u.CachedInputTokens,
		OutputTokens: u.OutputTokens, ReasoningTokens: u.ReasoningTokens, TotalTokens: u.TotalTokens,
	}
}

func requestToWire(r Request) *pb.Request {
	return &pb.Request{
		Kind: string(r.Kind), Title: r.Title, Reason: r.Reason, Command: r.Command, Cwd: r.Cwd,
		Changes: each(r.Changes, changeToWire), Unsandboxed: r.Unsandboxed, Questions: each(r.Questions, questionToWire),
		SchemaJson: string(r.Schema), DetailsJson: string(r.Details),
	}
}

func requestFromWire(r *pb.Request) Request {
	return Request{
		Kind: RequestKind(r.Kind), Title: r.Title, Reason: r.Reason, Command: r.Command, Cwd: r.Cwd,
		Changes: each(r.Changes, changeFromWire), Unsandboxed: r.Unsandboxed, Questions: each(r.Questions, questionFromWire),
		Schema: raw(r.SchemaJson), Details: raw(r.DetailsJson),
	}
}

func questionToWire(q Question) *pb.Question {
	choices := each(q.Choices, func(c Choice) *pb.Choice { return &pb.Choice{Label: c.Label, Description: c.Description} })
	return &pb.Question{Id: q.ID, Text: q.Text, Choices: choices, Secret: q.Secret}
}

func questionFromWire(q *pb.Question) Question {
	choices := each(q.Choices, func(c *pb.Choice) Choice { return Choice{Label: c.Label, Description: c.Description} })
	return Question{ID: q.Id, Text: q.Text, Choices: choices, Secret: q.Secret}
}

func replyToWire(call uint32, r Reply) *pb.Reply {
	w := &pb.Reply{Call: call, Accepted: r.Decision == Accept, ContentJson: string(r.Content), Answers: map[string]*pb.Answers{}}
	for id, values := range r.Answers {
		w.Answers[id] = &pb.Answers{Values: values}
	}
	return w
}

func replyFromWire(w *pb.Reply) Reply {
	r := Reply{Decision: Decline, Content: raw(w.GetContentJson())}
	if w.GetAccepted() {
		r.Decision = Accept
	}
	for id, answers := range w.GetAnswers() {
		if r.Answers == nil {
			r.Answers = map[string][]string{}
		}
		r.Answers[id] = answers.GetValues()
	}
	return r
}
