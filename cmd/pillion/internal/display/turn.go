package display

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// tailLines is how much of a command's output is shown.
const tailLines = 5

// A Turn shows a task as it goes: the answer on one output, and what the agent does on the other.
//
// A terminal gets the answer as it streams. A pipe gets each message once it is whole, because text
// that a retry abandons could not be taken back.
type Turn struct {
	Answer, Activity Output

	items    []shown
	begun    bool
	answered int   // the last item that wrote to Answer
	midLine  bool  // Answer's last line is open
	active   int   // the last item that wrote to Activity
	err      error // of writing to Answer
}

// shown is how much of an item has been written.
type shown struct {
	text  string
	title string
	ended bool
}

// Show writes what is new in a task since the last call. It fails if the answer cannot be written.
func (v *Turn) Show(t api.Task) error {
	if ran := t.Turn; !v.begun && ran.Executor != "" {
		v.note(Dim, "%s", joined(ran.Executor, ran.Model, ran.Effort, ran.Sandbox))
		v.begun = true
	}
	v.items = append(v.items, make([]shown, max(0, len(t.Items)-len(v.items)))...)
	newest := 0 // the last answer
	for i, item := range t.Items {
		if item.Kind == executor.KindAnswer {
			newest = i
		}
	}
	for i, item := range t.Items {
		over := item.Status != executor.Running || t.State.Final()
		if item.Kind != executor.KindAnswer {
			v.activity(item, &v.items[i], over, t.Turn.Cwd)
		} else if over = over || i < newest; over || v.Answer.Terminal {
			v.answer(item, &v.items[i], over)
		}
	}
	return v.err
}

func (v *Turn) answer(item api.Item, s *shown, over bool) {
	text := item.Text
	if !over {
		text = strings.TrimSuffix(text, "\r") // its line feed may follow
	}
	fresh, continued := strings.CutPrefix(text, s.text)
	if !continued {
		v.note(Yellow, "The agent took that back, and starts again.")
	}
	if s.text = text; fresh != "" {
		if v.answered != item.ID && (v.answered != 0 || v.Answer.Terminal && v.Activity.Terminal && v.begun) {
			v.EndLine()
			v.write("\n")
		}
		v.answered, v.active = item.ID, 0
		v.write(Clean(fresh))
	}
	if over && v.answered == item.ID {
		v.EndLine()
	}
}

func (v *Turn) write(text string) {
	if v.err == nil && text != "" {
		_, v.err = io.WriteString(v.Answer, text)
		v.midLine = !strings.HasSuffix(text, "\n")
	}
}

// EndLine ends the answer's open line, so that something else can be written.
func (v *Turn) EndLine() {
	if v.midLine {
		v.write("\n")
	}
}

func (v *Turn) note(style Style, format string, args ...any) {
	v.EndLine()
	v.Activity.Say(style, format, args...)
}

// activity gives an item a title when it starts, and an outcome when it is over.
func (v *Turn) activity(item api.Item, s *shown, over bool, cwd string) {
	if s.ended && item.Kind != executor.KindPlan {
		return
	}
	s.ended = over
	style, title := headline(item, over, cwd)
	var outcome []string
	if over {
		outcome = result(item)
	}
	// An outcome repeats its title if other items have come between.
	if title != "" && (title != s.title || len(outcome) > 0 && v.active != item.ID) {
		v.note(style, "%s", title)
		s.title, v.active = title, item.ID
	}
	for _, line := range outcome {
		v.note(Dim, "  %s", line)
	}
}

func headline(item api.Item, over bool, cwd string) (Style, string) {
	var lines []string
	switch d := item.Detail.(type) {
	case executor.Reasoning:
		if over && item.Text != "" {
			return Dim, "· " + Line(strings.ReplaceAll(item.Text, "**", ""), 160)
		}
	case executor.Command:
		return Bold, "$ " + Line(Script(d.Command), 400)
	case executor.ToolCall:
		return Bold, "> " + Line(strings.TrimPrefix(d.Server+"."+d.Tool, ".")+" "+string(d.Arguments), 160)
	case executor.WebSearch:
		if d.Query != "" {
			return Bold, "> search " + Line(d.Query, 160)
		}
	case executor.FileChange:
		for _, c := range d.Changes {
			lines = append(lines, strings.TrimSuffix("± "+c.Action+" "+relative(cwd, c.Path)+" → "+relative(cwd, c.MovedTo), " → "))
		}
		return Bold, strings.Join(lines, "\n")
	case executor.Plan:
		for _, step := range d.Steps {
			lines = append(lines, cmp.Or(map[string]string{"completed": "[x] ", "in_progress": "[>] "}[step.Status], "[ ] ")+Line(step.Text, 160))
		}
		if len(lines) == 0 && over {
			return Plain, strings.TrimSpace(item.Text)
		}
	case executor.Declined:
		return Yellow, "Declined: " + Line(subject(d.Request), 400)
	}
	return Plain, strings.Join(lines, "\n")
}

var shell = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/(?:usr/)?bin/(?:ba|z)?sh -l?c (?:'([^']*)'|(\w+))$`)
})

// Script returns what a command has the shell do, where that is plain to see.
func Script(command string) string { return shell().ReplaceAllString(command, "$1$2") }

func subject(r executor.Request) string {
	var about []string
	for _, c := range r.Changes {
		about = append(about, c.Action+" "+c.Path)
	}
	for _, q := range r.Questions {
		about = append(about, q.Text)
	}
	return cmp.Or(Script(r.Command), strings.Join(about, ", "), r.Title, r.Reason, string(r.Kind))
}

func result(item api.Item) (lines []string) {
	if text := strings.TrimSpace(item.Text); text != "" && (item.Kind == executor.KindCommand || item.Kind == executor.KindToolCall) {
		all := strings.Split(text, "\n")
		if cut := len(all) - tailLines; cut > 1 {
			lines, all = []string{fmt.Sprintf("… %d lines", cut)}, all[cut:]
		}
		for _, line := range all {
			// A progress bar redraws its line; the last drawing is the one that stayed.
			line = strings.TrimRight(line, "\r")
			lines = append(lines, clip(Clean(line[strings.LastIndex(line, "\r")+1:]), 200))
		}
		if more := item.Size - len(item.Text); more > 0 {
			lines = append(lines, fmt.Sprintf("… %d bytes", more))
		}
	}
	if c, ok := item.Detail.(executor.Command); ok && c.ExitCode != nil && *c.ExitCode != 0 {
		return append(lines, fmt.Sprintf("(exit %d)", *c.ExitCode))
	}
	if item.Status != executor.Completed && item.Kind != executor.KindDeclined && item.Kind != executor.KindReasoning && item.Kind != executor.KindPlan {
		lines = append(lines, "("+string(item.Status)+")")
	}
	return lines
}

func relative(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && sandbox.Contains(dir, path) {
		path = rel
	}
	return Line(path, 400)
}

func joined(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " · ")
}
