package executor

import "encoding/json"

// A Request is something that the agent needs from its caller before it goes on.
type Request struct {
	ID     string      `json:"id,omitempty"` // short, and set by the host
	Kind   RequestKind `json:"kind" enum:"command,file_change,permissions,tool,question,elicitation"`
	Title  string      `json:"title,omitempty"`  // what is asked, where the other fields do not say
	Reason string      `json:"reason,omitempty"` // the agent's reason for asking

	Command string   `json:"command,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	Changes []Change `json:"changes,omitempty"`

	// Unsandboxed says that, once accepted, the action may reach beyond the turn's sandbox.
	Unsandboxed bool `json:"unsandboxed,omitempty"`

	Questions []Question      `json:"questions,omitempty"`
	Schema    json.RawMessage `json:"schema,omitempty"`  // of an elicitation's content, if it has any
	Details   json.RawMessage `json:"details,omitempty"` // the permissions asked for, or a tool's arguments
}

// RequestKind says what a Request asks for.
type RequestKind string

// The values of RequestKind. The first four are approvals, answered by a decision alone.
const (
	RequestCommand     RequestKind = "command"
	RequestFileChange  RequestKind = "file_change"
	RequestPermissions RequestKind = "permissions"
	RequestTool        RequestKind = "tool"
	RequestQuestion    RequestKind = "question"
	RequestElicitation RequestKind = "elicitation"
)

// A Question may be answered with one of its choices, or in other words.
type Question struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Choices []Choice `json:"choices,omitempty"`
	Secret  bool     `json:"secret,omitempty"` // the host does not store the answer
}

// A Choice is one suggested answer.
type Choice struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// A Reply answers a Request. Whatever it grants ends with the turn.
type Reply struct {
	ID       string              `json:"id,omitempty"`
	Decision Decision            `json:"decision,omitempty" enum:"accept,decline"` // always set when it reaches an executor
	Answers  map[string][]string `json:"answers,omitempty"`                        // by Question.ID
	Content  json.RawMessage     `json:"content,omitempty"`                        // fits Request.Schema
}

// Decision accepts or declines a request.
type Decision string

// The values of Decision.
const (
	Accept  Decision = "accept"
	Decline Decision = "decline"
)
