package api

import (
	"encoding/json"
	"time"
)

// A Context is one conversation with one executor. Its id is unique to its principal.
type Context struct {
	ID           string            `json:"id"`
	Executor     string            `json:"executor"`
	Title        string            `json:"title"`
	Cwd          string            `json:"cwd,omitempty"`
	Model        string            `json:"model,omitempty"` // this and the next two are its last turn's
	Effort       string            `json:"effort,omitempty"`
	Options      map[string]string `json:"options,omitempty"`
	Instructions string            `json:"instructions,omitempty"`
	Thread       string            `json:"thread,omitempty" doc:"The agent's own name for it."`
	ForkedFrom   string            `json:"forkedFrom,omitempty"`
	Parent       string            `json:"parent,omitempty" doc:"The task that delegated it."`
	Archived     bool              `json:"archived"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`

	ActiveTask  string `json:"activeTask,omitempty" doc:"The task that is running, if any."`
	ActiveState State  `json:"activeState,omitempty"`
}

// A ContextQuery asks for one page of a caller's conversations, the most recently used first.
type ContextQuery struct {
	Search   string // words that must all begin a word of the title, or of one turn's prompt and answer
	Executor string
	Cwd      string // exactly this folder
	Under    string // this folder or one below it
	Archived bool   // list the archived ones instead
	Cursor   string
	Limit    int // at most MaxPage; zero means 50
}

// A ContextPage answers a ContextQuery.
type ContextPage struct {
	Contexts []Context `json:"contexts"`
	Next     string    `json:"next,omitempty"`
}

// A ContextUpdate changes the fields that are set.
type ContextUpdate struct {
	Title    *string `json:"title,omitempty"`
	Archived *bool   `json:"archived,omitempty"`
}

// Notes are what a client keeps on a conversation for itself. A write names the version that it
// read, zero at first, and is refused if that is stale.
type Notes struct {
	Text    string `json:"text"`
	Version int    `json:"version"`
}

// MaxNotes is the most bytes of Notes.Text.
const MaxNotes = 64 << 10

// An OperationCall asks for one of an executor's operations.
type OperationCall struct {
	Params    json.RawMessage `json:"params,omitempty"`
	ContextID string          `json:"contextId,omitempty" doc:"For an operation on a context."`
	TaskID    string          `json:"taskId,omitempty" doc:"For an operation on a running task."`
	Cwd       string          `json:"cwd,omitempty"`
	Sandbox   string          `json:"sandbox,omitempty" doc:"For a long operation."`
}

// An OperationResult holds a short operation's result, or a long one's task.
type OperationResult struct {
	Result json.RawMessage `json:"result,omitempty"`
	Task   *Task           `json:"task,omitempty"`
}
