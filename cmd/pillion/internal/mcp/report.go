package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// The most bytes of JSON in one result.
const (
	digestRoom = 7900
	rawRoom    = 32000
)

// An excerpt is the beginning of a text.
type excerpt struct {
	Item    int    `json:"id"`
	Text    string `json:"text"`
	Omitted int    `json:"omitted,omitempty"`
}

type request struct {
	ID          string               `json:"id"`
	Kind        executor.RequestKind `json:"kind" enum:"command,file_change,permissions,tool,question,elicitation"`
	Text        string               `json:"text"`
	QuestionIDs []string             `json:"questionIds,omitempty"`
	Unsandboxed bool                 `json:"unsandboxed,omitempty"`
	Omitted     int                  `json:"omitted,omitempty"`
}

// report says what is new in a task. A digest narrows its texts until all of the news fits, and is
// split into pages only if that fails.
func report(task api.Task, since cursor, raw bool) observation {
	const widest, narrowest = 2048, 32
	reserved := reserve(task, since)
	for width := widest; ; width /= 2 {
		o := observation{receipt: receiptOf(task)}
		o.addStatus(task, since, raw, max(3*width, 1500))
		used := reserved + len(encode(o))
		view := o.digestViewer(task, width, digestRoom-used)
		if raw {
			view = o.rawViewer(rawRoom - used)
		}
		next, full := since.advance(task, view)
		if raw || width == narrowest || !full && reserved+len(encode(o)) <= digestRoom {
			o.Cursor, o.More = next.format(task.ID), full
			o.Cut, o.Next = o.whatWasCut(!full && next.count < len(task.Items)), o.whatNext()
			return o
		}
	}
}

// reserve returns enough room for the notes and the cursor, which are written last.
func reserve(task api.Task, since cursor) int {
	const notes, perMark = 450, 24
	marks := len(since.open) + 1
	for _, item := range task.Items[since.count:] {
		if running(task, item) {
			marks++
		}
	}
	return notes + perMark*min(marks, maxOpen)
}

// addStatus adds what a task waits on, and its outcome if that is news.
func (o *observation) addStatus(task api.Task, since cursor, raw bool, width int) {
	if r := task.Request; r != nil {
		whole := api.Describe(*r)
		text := head(whole, width)
		o.Request = &request{ID: r.ID, Kind: r.Kind, Text: text, Unsandboxed: r.Unsandboxed, Omitted: len(whole) - len(text)}
		for _, q := range r.Questions {
			o.Request.QuestionIDs = append(o.Request.QuestionIDs, q.ID)
		}
	}
	if e := task.Turn.Error; e != nil {
		o.Failure = &executor.Error{Code: e.Code, Message: abridge(e.Message, 1000), Retryable: e.Retryable, Remedy: abridge(e.Remedy, 300)}
	}
	if answer := lastAnswer(task); answer.ID != 0 && task.State.Final() && statusSum(task) != since.status && !raw {
		text := head(answer.Text, width)
		o.Answer = &excerpt{answer.ID, text, answer.Size - len(text)}
	}
}

func (o *observation) whatWasCut(crowded bool) string {
	var notes []string
	if o.Answer != nil && o.Answer.Omitted > 0 || slices.ContainsFunc(o.Items, func(e entry) bool { return e.Omitted > 0 }) ||
		slices.ContainsFunc(o.Events, func(e event) bool { return e.Omitted > 0 }) {
		notes = append(notes, "omitted counts the bytes left out of an item: pass its id as item to read it whole.")
	}
	if o.Request != nil && o.Request.Omitted > 0 {
		notes = append(notes, "The request is cut: before you answer, pass its id as requestId to read it whole.")
	}
	if o.More {
		notes = append(notes, "Later news did not fit: call again.")
	}
	if crowded {
		notes = append(notes, fmt.Sprintf("%d items are running: later ones follow as those end.", maxOpen))
	}
	return strings.Join(notes, " ")
}

func (o *observation) whatNext() string {
	switch {
	case o.More:
		return "Call again for the rest."
	case o.Request != nil:
		return "The task waits for pillion_respond."
	case o.State.Final():
		return "The task has ended. pillion_turn with its contextId continues the conversation."
	}
	doing := "is working"
	if o.State == api.Submitted {
		doing = "is waiting to start"
	}
	if len(o.Items)+len(o.Events) == 0 {
		return "The task " + doing + ", with nothing new to show. That is normal: call again with waitSeconds."
	}
	return "The task " + doing + ". Call again with waitSeconds."
}
