package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

const paragraph = "\n\n"

// translate returns one of Codex's items as one of ours, with the status that it has if it is
// finished. A kind that is not shown has no detail.
func translate(raw json.RawMessage) (head itemHead, item executor.Item, err error) {
	if err := jsonrpc.Raw(raw).Decode(&head); err != nil {
		return head, item, err
	}
	switch head.Type {
	case string(agentMessage):
		item, err = convert(agentMessage, raw)
	case string(reasoning):
		item, err = convert(reasoning, raw)
	case string(proposedPlan):
		item, err = convert(proposedPlan, raw)
	case string(commandExecution):
		item, err = convert(commandExecution, raw)
	case string(fileChange):
		item, err = convert(fileChange, raw)
	case string(mcpToolCall):
		item, err = convert(mcpToolCall, raw)
	case string(dynamicToolCall):
		item, err = convert(dynamicToolCall, raw)
	case string(webSearch):
		item, err = convert(webSearch, raw)
	case string(imageView):
		item, err = convert(imageView, raw)
	case string(imageGeneration):
		item, err = convert(imageGeneration, raw)
	case string(contextCompaction):
		item.Detail = executor.ToolCall{Tool: "compact"}
	}
	item.Status = cmp.Or(item.Status, executor.Completed)
	return head, item, err
}

func convert[T interface{ item() executor.Item }](_ itemType[T], raw json.RawMessage) (executor.Item, error) {
	var variant T
	err := jsonrpc.Raw(raw).Decode(&variant)
	return variant.item(), err
}

func statusOf(status string) executor.ItemStatus {
	switch status {
	case "completed":
		return executor.Completed
	case "declined":
		return executor.Refused
	}
	return executor.Failed
}

func (m messageItem) item() executor.Item {
	var answer executor.Answer
	for i, q := range m.Questions {
		question := executor.Question{ID: strconv.Itoa(i + 1), Text: q.Title}
		for _, label := range q.Options {
			question.Choices = append(question.Choices, executor.Choice{Label: label})
		}
		answer.Questions = append(answer.Questions, question)
	}
	return executor.Item{Detail: answer, Text: m.Text}
}

func (r reasoningItem) item() executor.Item {
	return executor.Item{Detail: executor.Reasoning{}, Text: cmp.Or(strings.Join(r.Summary, paragraph), strings.Join(r.Content, paragraph))}
}

func (p planItem) item() executor.Item { return executor.Item{Detail: executor.Plan{}, Text: p.Text} }

func planOf(p turnPlan) (plan executor.Plan) {
	for _, s := range p.Plan {
		step := executor.Step{Text: s.Step, Status: "pending"}
		switch s.Status {
		case "inProgress":
			step.Status = "in_progress"
		case "completed":
			step.Status = "completed"
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan
}

func (c commandItem) item() executor.Item {
	return executor.Item{Detail: executor.Command{Command: c.Command, Cwd: c.Cwd, ExitCode: c.ExitCode}, Text: c.Output, Status: statusOf(c.Status)}
}

func (f fileChangeItem) item() executor.Item {
	changes := make([]executor.Change, len(f.Changes))
	for i, c := range f.Changes {
		change := executor.Change{Path: c.Path, Action: c.Kind.Type, MovedTo: c.Kind.MovePath}
		switch c.Kind.Type {
		case "add":
			change.Diff = hunk("@@ -0,0 +1,%d @@\n", "+", c.Diff)
		case "delete":
			change.Diff = hunk("@@ -1,%d +0,0 @@\n", "-", c.Diff)
		default:
			change.Action, change.Diff = "update", strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MovePath)
		}
		changes[i] = change
	}
	return executor.Item{Detail: executor.FileChange{Changes: changes}, Status: statusOf(f.Status)}
}

// hunk returns the unified diff that adds or deletes a whole file.
func hunk(header, sign, content string) string {
	if content == "" {
		return ""
	}
	var body strings.Builder
	count := 0
	for line := range strings.Lines(content) {
		count++
		body.WriteString(sign + line)
	}
	if !strings.HasSuffix(content, "\n") {
		body.WriteString("\n\\ No newline at end of file\n")
	}
	return fmt.Sprintf(header, count) + body.String()
}

func (c mcpCallItem) item() executor.Item {
	return executor.Item{
		Detail: executor.ToolCall{Server: c.Server, Tool: c.Tool, Arguments: present(c.Arguments)},
		Text:   cmp.Or(c.Error.Message, textOf(c.Result.Content), string(present(c.Result.Structured))),
		Status: statusOf(c.Status),
	}
}

func (c dynamicCallItem) item() executor.Item {
	return executor.Item{Detail: executor.ToolCall{Tool: c.Tool, Arguments: present(c.Arguments)}, Text: textOf(c.Content), Status: statusOf(c.Status)}
}

func (s searchItem) item() executor.Item {
	return executor.Item{Detail: executor.WebSearch{Query: s.Query}}
}

func (v imageViewItem) item() executor.Item {
	return executor.Item{Detail: executor.ToolCall{Tool: "view_image"}, Text: v.Path}
}

func (m imageMadeItem) item() executor.Item {
	status := statusOf(m.Status)
	if m.Failure != nil {
		status = executor.Failed
	} else if m.SavedPath != "" {
		status = executor.Completed
	}
	return executor.Item{Detail: executor.ToolCall{Tool: "generate_image"}, Text: m.SavedPath, Status: status}
}

// textOf returns a tool's result, with each part that is not text named by its type.
func textOf(parts []content) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		if texts[i] = p.Text; p.Type != "text" && p.Type != "inputText" {
			texts[i] = "[" + p.Type + "]"
		}
	}
	return strings.Join(texts, "\n")
}

// present returns nil for a JSON null.
func present(raw json.RawMessage) json.RawMessage {
	if string(raw) == "null" {
		return nil
	}
	return raw
}
