package executor

import (
	"encoding/json"
	"fmt"
)

// An Item is one piece of a turn's output. Clients see it as an artifact named after its kind.
type Item struct {
	ID     string // unique within the turn
	Detail Detail
	Text   string     // the part that streams; each Detail says what it holds
	Status ItemStatus // empty means Running
}

// ItemStatus says whether an item is still running, or how it ended.
type ItemStatus string

// The values of ItemStatus.
const (
	Running     ItemStatus = "running"
	Completed   ItemStatus = "completed"
	Failed      ItemStatus = "failed"
	Refused     ItemStatus = "declined"
	Interrupted ItemStatus = "interrupted"
	Background  ItemStatus = "background" // a command that goes on after its turn
)

// Kind names the kind of an item.
type Kind string

// The values of Kind, one for each Detail.
const (
	KindAnswer     Kind = "answer"
	KindReasoning  Kind = "reasoning"
	KindCommand    Kind = "command"
	KindFileChange Kind = "file_change"
	KindToolCall   Kind = "tool_call"
	KindWebSearch  Kind = "web_search"
	KindPlan       Kind = "plan"
	KindDiff       Kind = "diff"
	KindDeclined   Kind = "declined"
)

// TextKey is the key that holds an item's text in its JSON form.
func (k Kind) TextKey() string {
	switch k {
	case KindCommand, KindToolCall:
		return "output"
	case KindDiff:
		return "diff"
	default:
		return "text"
	}
}

// A Detail is a value, not a pointer, of one of the types below.
type Detail interface{ Kind() Kind }

// An Answer is what the agent says. The item's text is the answer.
type Answer struct {
	// Questions are those that the text asks without waiting; a later message answers them.
	Questions []Question `json:"questions,omitempty"`
}

// Reasoning is a summary of the model's thinking, in the item's text.
type Reasoning struct{}

// A Command is one that the agent runs. The item's text is its output.
type Command struct {
	Command  string `json:"command"`
	Cwd      string `json:"cwd,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

// A FileChange is an edit to one or more files.
type FileChange struct {
	Changes []Change `json:"changes"`
}

// A Change is an edit to one file.
type Change struct {
	Path    string `json:"path"`
	Action  string `json:"action" enum:"add,update,delete"`
	MovedTo string `json:"movedTo,omitempty"`
	Diff    string `json:"diff,omitempty" doc:"In unified form."`
}

// A ToolCall is a call of any other tool. The item's text is its result.
type ToolCall struct {
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// A WebSearch is a search of the web, or a page opened by one.
type WebSearch struct {
	Query string `json:"query"`
}

// A Plan is the agent's list of steps. The item's text explains it.
type Plan struct {
	Steps []Step `json:"steps,omitempty"`
}

// A Step is one step of a plan.
type Step struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,completed"`
}

// A Diff is all that the turn has changed so far, in unified form in the item's text.
type Diff struct{}

// Declined is a request that was refused. The item's text says why.
type Declined struct {
	Request Request `json:"request"`
}

// Kind implements Detail.
func (Answer) Kind() Kind { return KindAnswer }

// Kind implements Detail.
func (Reasoning) Kind() Kind { return KindReasoning }

// Kind implements Detail.
func (Command) Kind() Kind { return KindCommand }

// Kind implements Detail.
func (FileChange) Kind() Kind { return KindFileChange }

// Kind implements Detail.
func (ToolCall) Kind() Kind { return KindToolCall }

// Kind implements Detail.
func (WebSearch) Kind() Kind { return KindWebSearch }

// Kind implements Detail.
func (Plan) Kind() Kind { return KindPlan }

// Kind implements Detail.
func (Diff) Kind() Kind { return KindDiff }

// Kind implements Detail.
func (Declined) Kind() Kind { return KindDeclined }

// ParseDetail reads the JSON form of a detail of that kind. It ignores keys that it does not know.
func ParseDetail(kind Kind, data []byte) (Detail, error) {
	switch kind {
	case KindAnswer:
		return parse[Answer](data)
	case KindReasoning:
		return parse[Reasoning](data)
	case KindCommand:
		return parse[Command](data)
	case KindFileChange:
		return parse[FileChange](data)
	case KindToolCall:
		return parse[ToolCall](data)
	case KindWebSearch:
		return parse[WebSearch](data)
	case KindPlan:
		return parse[Plan](data)
	case KindDiff:
		return parse[Diff](data)
	case KindDeclined:
		return parse[Declined](data)
	}
	return nil, fmt.Errorf("unknown kind of item %q", kind)
}

func parse[D Detail](data []byte) (Detail, error) {
	var d D
	err := json.Unmarshal(data, &d)
	return d, err
}
