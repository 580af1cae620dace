// Package catalog describes what a composer can pick (executors, their models, efforts and
// options) and resolves a pick into the concrete values that a turn runs with.
//
// The JSON form of [Catalog] is the body of GET /v1/catalog.
package catalog

import (
	"encoding/json"
	"slices"
	"time"
)

// A Catalog lists the executors that one caller may use.
type Catalog struct {
	DefaultExecutor string     `json:"defaultExecutor"`
	Executors       []Executor `json:"executors"`
}

// Readiness says whether an executor can run a turn now.
type Readiness string

// The values of Readiness.
const (
	Starting     Readiness = "starting"
	Ready        Readiness = "ready"
	AuthRequired Readiness = "auth_required"
	Unavailable  Readiness = "unavailable"
)

// The ways to treat an agent's requests.
const (
	Decline = "decline" // refuse each at once
	Ask     = "ask"     // wait for the caller's answer
)

// An Executor is one agent, as configured, with what the caller may pick on it.
type Executor struct {
	ID          string    `json:"id"`
	DisplayName string    `json:"displayName"`
	Version     string    `json:"version"`
	Readiness   Readiness `json:"readiness" enum:"starting,ready,auth_required,unavailable"`
	Reason      string    `json:"reason" doc:"Why it is not ready, or why its models are stale."`
	Remedy      string    `json:"remedy" doc:"What to do about the reason."`
	Stale       bool      `json:"stale" doc:"The last refresh failed; the models are the last good ones."`
	CheckedAt   time.Time `json:"checkedAt,omitzero"`

	Capabilities     Capabilities `json:"capabilities"`
	Sandboxes        []string     `json:"sandboxes" doc:"Narrowest first. Empty if it runs no local commands."`
	DefaultSandbox   string       `json:"defaultSandbox"`
	Approvals        []string     `json:"approvals"`
	DefaultApprovals string       `json:"defaultApprovals"`
	DefaultModel     string       `json:"defaultModel"`
	PreferredEffort  string       `json:"preferredEffort,omitempty" doc:"The agent's own setting, used where the model offers it."`
	Models           []Model      `json:"models"`
	TextLimit        int          `json:"textLimit,omitempty" doc:"The most characters of text in one message."`

	Operations     []Operation `json:"operations,omitempty"`
	LoginOperation string      `json:"loginOperation,omitempty" doc:"The operation that logs this executor in."`
}

// Capabilities say what an executor can do beyond answering a prompt.
type Capabilities struct {
	Approvals    bool `json:"approvals,omitempty" doc:"It can wait for answers to its requests."`
	Steer        bool `json:"steer,omitempty" doc:"A running turn takes more input."`
	Resume       bool `json:"resume,omitempty" doc:"A conversation outlives its release and a restart."`
	Fork         bool `json:"fork,omitempty" doc:"A conversation can be copied."`
	Threads      bool `json:"threads,omitempty" doc:"The agent's own threads can be listed and adopted."`
	OutputSchema bool `json:"outputSchema,omitempty" doc:"An answer can be held to a JSON Schema."`
	Instructions bool `json:"instructions,omitempty" doc:"A conversation can carry standing instructions."`
	Tools        bool `json:"tools,omitempty" doc:"The host can lend it tools, such as delegate."`
	Env          bool `json:"env,omitempty" doc:"A turn can set the environment of its commands."`
	Remote       bool `json:"remote,omitempty" doc:"It works on another machine, so a local cwd means nothing to it."`
	FixedCwd     bool `json:"fixedCwd,omitempty" doc:"A conversation stays in the folder where it began."`
	LooseSandbox bool `json:"looseSandbox,omitempty" doc:"Its sandbox leaves the network open and .git writable, whatever is configured."`
}

// A Model is one model of an executor. A hidden one is valid, but a picker leaves it out.
type Model struct {
	ID            string   `json:"id"`
	DisplayName   string   `json:"displayName"`
	Description   string   `json:"description"`
	Hidden        bool     `json:"hidden,omitempty"`
	InputModes    []string `json:"inputModes" doc:"Media types: text/plain, and the image types that it takes."`
	Efforts       []Value  `json:"efforts"`
	DefaultEffort string   `json:"defaultEffort"`
	Options       []Option `json:"options,omitempty"`
}

// A Value is one effort, or one value of an option.
type Value struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

// An Option is a choice beyond effort, described so that a composer can draw it without knowing
// the agent.
type Option struct {
	ID          string  `json:"id"`
	DisplayName string  `json:"displayName"`
	Description string  `json:"description"`
	Values      []Value `json:"values"`
	Default     string  `json:"default"`
}

// An Operation is something that only this executor can do.
type Operation struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Risk        Risk            `json:"risk" enum:"read,write,execute,account"`
	Scope       Scope           `json:"scope" enum:"executor,context,task"`
	Long        bool            `json:"long,omitempty" doc:"It runs as a task, to be followed and cancelled like a turn."`
	Params      json.RawMessage `json:"params,omitempty" doc:"The JSON Schema of its parameters."`
	Result      json.RawMessage `json:"result,omitempty" doc:"The JSON Schema of its result."`
}

// Risk decides who may run an operation.
type Risk string

// The values of Risk.
const (
	RiskRead    Risk = "read"    // changes nothing: any caller of the executor
	RiskWrite   Risk = "write"   // changes a conversation: callers that may run operations
	RiskExecute Risk = "execute" // runs the caller's own commands: likewise, and within its sandbox
	RiskAccount Risk = "account" // changes the agent's login: the owner
)

// Scope says what an operation acts on. The host checks that the caller owns it.
type Scope string

// The values of Scope.
const (
	ScopeExecutor Scope = "executor"
	ScopeContext  Scope = "context"
	ScopeTask     Scope = "task" // a running task
)

// Executor returns the executor with that id, or the default one if id is empty.
func (c Catalog) Executor(id string) (Executor, error) {
	if id == "" {
		id = c.DefaultExecutor
	}
	return find("executor", id, "", c.Executors, func(e Executor) string { return e.ID })
}

// Model returns the model with that id. Its error lists the models that a picker would show.
func (e Executor) Model(id string) (Model, error) {
	if i := slices.IndexFunc(e.Models, func(m Model) bool { return m.ID == id }); i >= 0 {
		return e.Models[i], nil
	}
	shown := slices.DeleteFunc(slices.Clone(e.Models), func(m Model) bool { return m.Hidden })
	return find("model", id, e.ID, shown, func(m Model) string { return m.ID })
}

// Operation returns the operation with that name.
func (e Executor) Operation(name string) (Operation, error) {
	return find("operation", name, e.ID, e.Operations, func(o Operation) string { return o.Name })
}
