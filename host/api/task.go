package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// InlineLimit is the most bytes of an attachment, or of an item other than an answer, that a Task
// and its events carry. The rest is stored, and served by URL.
const InlineLimit = 64 << 10

// A Task is one turn, or one long operation.
type Task struct {
	ID        string    `json:"id"`
	ContextID string    `json:"contextId"`
	CreatedAt time.Time `json:"createdAt"`
	TextOnly  bool      `json:"textOnly,omitempty"`
	Status
	Items   []Item    `json:"items,omitempty"`
	History []Message `json:"history,omitempty"`
}

// Answer returns what the agent said, with an empty line between its messages.
func (t Task) Answer() string {
	var texts []string
	for _, item := range t.Items {
		if item.Kind == executor.KindAnswer && item.Text != "" {
			texts = append(texts, item.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Status is where a task stands.
type Status struct {
	State     State             `json:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
	UpdatedAt time.Time         `json:"updatedAt"`
	Turn      Turn              `json:"turn"`
	Request   *executor.Request `json:"request,omitempty"` // while input is required; see [RequestMessage]
}

// State is a task's state, in the words of A2A.
type State string

// The values of State.
const (
	Submitted     State = "submitted"
	Working       State = "working"
	InputRequired State = "input-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Canceled      State = "canceled"
)

// Final reports whether the task has ended.
func (s State) Final() bool { return s == Completed || s == Failed || s == Canceled }

// Turn is a task's metadata.pillion: what it runs with, and what came of it.
type Turn struct {
	Executor string `json:"executor"`
	catalog.Selection
	Cwd       string          `json:"cwd,omitempty"`
	Operation string          `json:"operation,omitempty"`
	Parent    string          `json:"parent,omitempty"` // the task that delegated this one
	Usage     *executor.Usage `json:"usage,omitempty"`
	Error     *executor.Error `json:"error,omitempty"`
}

// An Item is one piece of a task's output: an A2A artifact.
type Item struct {
	ID     int // its position in the task, from 1
	Kind   executor.Kind
	Status executor.ItemStatus
	Detail executor.Detail
	Text   string // an answer's is whole; any other stops at InlineLimit
	Size   int    // of the whole text, in bytes
}

// itemHead is what the JSON forms of all items share.
type itemHead struct {
	ID     int                 `json:"id"`
	Kind   executor.Kind       `json:"kind"`
	Status executor.ItemStatus `json:"status"`
	Size   int                 `json:"size"`
}

// MarshalJSON writes one flat object: id, kind, status and size, the fields of the detail, and the
// text under its kind's key.
func (i Item) MarshalJSON() ([]byte, error) {
	flat, err := json.Marshal(itemHead{i.ID, i.Kind, i.Status, i.Size})
	if err != nil {
		return nil, err
	}
	for _, more := range []any{i.Detail, map[string]string{i.Kind.TextKey(): i.Text}} {
		object, err := json.Marshal(more)
		if err != nil {
			return nil, err
		}
		if object[0] == '{' && len(object) > len("{}") {
			flat[len(flat)-1] = ','
			flat = append(flat, object[1:]...)
		}
	}
	return flat, nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (i *Item) UnmarshalJSON(data []byte) error {
	var flat struct {
		itemHead
		Text, Output, Diff string
	}
	if err := json.Unmarshal(data, &flat); err != nil {
		return err
	}
	detail, err := executor.ParseDetail(flat.Kind, data)
	*i = Item{flat.ID, flat.Kind, flat.Status, detail, flat.Text + flat.Output + flat.Diff, flat.Size}
	return err
}

// An Event is one change to a task: a new Status, or news of an Item.
type Event struct {
	Status *Status
	Item   *Item

	// Append says that Item.Text follows the text so far, and that Item.Detail is nil unless it has
	// changed, which only an answer's can. Otherwise Item is new, or replaces the one with its ID.
	// An event's text is at most 256 KiB, and an item's last event has a Status other than running.
	Append bool
}

// Apply brings t up to date with an event that followed it.
func (t *Task) Apply(e Event) {
	switch {
	case e.Status != nil:
		t.Status = *e.Status
	case e.Item.ID > len(t.Items):
		t.Items = append(t.Items, *e.Item)
	case e.Append:
		item := &t.Items[e.Item.ID-1]
		item.Text, item.Status, item.Size = item.Text+e.Item.Text, e.Item.Status, e.Item.Size
		if e.Item.Detail != nil {
			item.Detail = e.Item.Detail
		}
	default:
		t.Items[e.Item.ID-1] = *e.Item
	}
}

// A TaskQuery asks for one page of a caller's tasks, the most recently updated first.
type TaskQuery struct {
	ContextID    string
	Executor     string
	State        State
	UpdatedSince time.Time
	Cursor       string
	Limit        int  // at most MaxPage; zero means 50
	ByCreation   bool // the most recently created first, for a transcript
	Items        bool // include each task's items; a page of large tasks may then be short
	History      bool // likewise its messages
}

// MaxPage is the most entries in one page of any list.
const MaxPage = 100

// A TaskPage answers a TaskQuery.
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty"` // the cursor of the next page, if there is one
	Total int    `json:"total"`
}

// ItemPath is the route that serves an item as JSON.
func ItemPath(taskID string, item int) string {
	return fmt.Sprintf("/v1/tasks/%s/items/%d", taskID, item)
}

// TextPath is the route that serves an item's whole text, or with ?length=N its first N bytes.
func TextPath(taskID string, item int) string { return ItemPath(taskID, item) + "/text" }

// FilePath is the route that serves a large part of a task's history.
func FilePath(taskID string, file int) string {
	return fmt.Sprintf("/v1/tasks/%s/files/%d", taskID, file)
}
