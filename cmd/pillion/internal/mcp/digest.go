package mcp

import (
	"path/filepath"
	"strings"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// An entry is an item in a digest.
type entry struct {
	ID       int                 `json:"id"`
	Kind     executor.Kind       `json:"kind" enum:"answer,command,file_change,tool_call,web_search,plan,diff,declined"`
	Status   executor.ItemStatus `json:"status,omitempty" enum:"running,failed,declined,interrupted,background" jsonschema:"Absent once it has completed."`
	Text     string              `json:"text,omitempty"`
	ExitCode *int                `json:"exitCode,omitempty"`
	Output   string              `json:"output,omitempty" jsonschema:"The end of the output, if it went wrong."`
	Omitted  int                 `json:"omitted,omitempty"`
}

// digested reports whether a digest shows an item as it stands. Text that is still streaming is noise.
func digested(task api.Task, item api.Item) bool {
	switch item.Kind {
	case executor.KindReasoning:
		return false
	case executor.KindAnswer, executor.KindDiff:
		return !running(task, item)
	}
	return true
}

// digestViewer adds entries, whose texts are about that wide, until the room is used up.
func (o *observation) digestViewer(task api.Task, width, room int) viewer {
	final := 0
	if task.State.Final() {
		final = lastAnswer(task).ID // it has a field of its own
	}
	return func(item api.Item, seen mark) (mark, bool) {
		if !digested(task, item) || item.ID == final || running(task, item) && headSum(item) == seen.head {
			return seen, false
		}
		e := entryOf(task, item, width)
		if room -= len(encode(e)) + 1; room < 0 && len(o.Items) > 0 {
			return seen, true
		}
		o.Items, seen.head = append(o.Items, e), headSum(item)
		return seen, false
	}
}

func entryOf(task api.Task, item api.Item, width int) entry {
	title, diffs := describe(task, item)
	e := entry{ID: item.ID, Kind: item.Kind, Text: head(title, width)}
	if item.Status != executor.Completed {
		e.Status = item.Status
	}
	if command, ok := item.Detail.(executor.Command); ok {
		e.ExitCode = command.ExitCode
	}
	wrong := item.Status == executor.Failed || item.Kind == executor.KindDeclined || e.ExitCode != nil && *e.ExitCode != 0
	switch {
	case item.Kind == executor.KindAnswer:
		e.Text = head(item.Text, 3*width)
	case wrong && item.Size == len(item.Text): // else its end is not at hand
		e.Output = tail(item.Text, max(width, 200))
	}
	e.Omitted = len(title) + len(diffs) + item.Size - len(e.Text) - len(e.Output)
	return e
}

// describe puts an item's detail into words: what it is about, and the diffs of a file change.
func describe(task api.Task, item api.Item) (title, diffs string) {
	var lines, patches []string
	switch d := item.Detail.(type) {
	case executor.Command:
		title = display.Script(d.Command)
	case executor.ToolCall:
		title = strings.TrimSpace(strings.TrimPrefix(d.Server+"/"+d.Tool, "/") + " " + string(d.Arguments))
	case executor.WebSearch:
		title = d.Query
	case executor.Declined:
		title = strings.TrimSpace(api.Describe(d.Request))
	case executor.Plan:
		for _, step := range d.Steps {
			lines = append(lines, step.Status+": "+step.Text)
		}
	case executor.FileChange:
		inside := func(path string) string {
			if task.Turn.Cwd == "" {
				return path
			}
			return strings.TrimPrefix(path, task.Turn.Cwd+string(filepath.Separator))
		}
		for _, c := range d.Changes {
			line := c.Action + " " + inside(c.Path)
			if c.MovedTo != "" {
				line += " -> " + inside(c.MovedTo)
			}
			lines, patches = append(lines, line), append(patches, c.Diff)
		}
	}
	return title + strings.Join(lines, "\n"), strings.Join(patches, "\n")
}
