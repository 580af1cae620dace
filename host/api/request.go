package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pillion-dev/pillion/executor"
)

// RequestMessage is how a task puts a request to its caller: as text for people, then as the data
// {"request": …} for programs.
func RequestMessage(taskID, contextID string, r executor.Request) Message {
	data, _ := json.Marshal(struct {
		Request executor.Request `json:"request"`
	}{r})
	text := Describe(r) + "\n" + howToAnswer(r)
	return Message{ID: taskID + "-" + r.ID, TaskID: taskID, ContextID: contextID, Role: Agent, Parts: []Part{{Text: text}, {Data: data}}}
}

// Describe says what a request asks for, in lines of plain text that quote the agent.
func Describe(r executor.Request) string {
	var b strings.Builder
	line := func(format, value string) {
		if value != "" {
			fmt.Fprintf(&b, format+"\n", value)
		}
	}
	line("%s", cmp.Or(r.Title, map[executor.RequestKind]string{
		executor.RequestCommand:     "The agent asks to run a command.",
		executor.RequestFileChange:  "The agent asks to change files.",
		executor.RequestPermissions: "The agent asks for more permissions in this turn.",
		executor.RequestTool:        "The agent asks to use a tool.",
	}[r.Kind], "The agent asks:"))
	line("Command: %s", r.Command)
	line("In: %s", r.Cwd)
	for _, c := range r.Changes {
		line("%s", c.Action+" "+c.Path)
		line("and move it to %s", c.MovedTo)
		line("%s", strings.TrimSuffix(c.Diff, "\n"))
	}
	for _, q := range r.Questions {
		line("%s", q.Text)
		for _, c := range q.Choices {
			line("  - %s", strings.TrimSuffix(c.Label+": "+c.Description, ": "))
		}
	}
	line("Details: %s", string(r.Details))
	line("Schema: %s", string(r.Schema))
	line("Reason: %s", r.Reason)
	if r.Unsandboxed {
		b.WriteString("If you accept, it may reach outside the sandbox.\n")
	}
	return b.String()
}

func howToAnswer(r executor.Request) string {
	switch {
	case len(r.Questions) > 1:
		return `Reply with one line for each question, or "decline".`
	case len(r.Questions) == 1:
		return `Reply with your answer, or "decline".`
	case NeedsContent(r):
		return `Reply with a JSON object that fits the schema (or just the value, if it has one field), or "decline".`
	default:
		return fmt.Sprintf(`Reply "yes %s" or "no %[1]s".`, r.ID)
	}
}

// NeedsContent reports whether r is an elicitation with fields to fill in.
func NeedsContent(r executor.Request) bool {
	var schema struct{ Properties map[string]json.RawMessage }
	return json.Unmarshal(r.Schema, &schema) == nil && len(schema.Properties) > 0
}
