package rig

import (
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Text joins the text of parts.
func Text(parts []*a2a.Part) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text())
	}
	return text.String()
}

// Answer joins all text in a task's artifacts, as a plain client would.
func Answer(task *a2a.Task) string {
	var text strings.Builder
	for _, a := range task.Artifacts {
		text.WriteString(Text(a.Parts))
	}
	return text.String()
}

// StatusText returns the text of a task's status message, if it has one.
func StatusText(task *a2a.Task) string {
	if task.Status.Message == nil {
		return ""
	}
	return Text(task.Status.Message.Parts)
}

// Artifacts returns a task's artifacts of one kind, such as "command".
func Artifacts(task *a2a.Task, kind string) []*a2a.Artifact {
	return slices.DeleteFunc(slices.Clone(task.Artifacts), func(a *a2a.Artifact) bool { return a.Name != kind })
}

// Data returns the data parts of a task's artifacts of one kind, each decoded into a V.
func Data[V any](t T, task *a2a.Task, kind string) []V {
	t.Helper()
	var all []V
	for _, a := range Artifacts(task, kind) {
		for _, p := range a.Parts {
			if p.Data() != nil {
				all = append(all, Convert[V](t, p.Data()))
			}
		}
	}
	return all
}

// Ran is a task's metadata.pillion. Error is zero unless the task failed.
type Ran struct {
	Executor, Model, Effort, Cwd, Sandbox string

	Usage Map
	Error struct {
		Code, Message string
		Retryable     bool
	}
}

// Meta returns a task's metadata.pillion.
func Meta(t T, task *a2a.Task) Ran {
	t.Helper()
	return Convert[Ran](t, task.Metadata["pillion"])
}

// WantState fails at once, showing the task, unless it is in that state.
func WantState(t T, task *a2a.Task, want a2a.TaskState) {
	t.Helper()
	if task.Status.State != want {
		t.Fatalf("the task is %s (%q), want %s: %.4000s", task.Status.State, StatusText(task), want, encode(t, task))
	}
}
