// Package executor is the contract between a Pillion host and the plugins that run its agents.
//
// A plugin implements [Executor] and calls [Serve]. A host calls [Launch], and gets a [Client]
// that implements the same interfaces across gRPC. Plugins in other languages start from
// executor.proto.
package executor

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/sandbox"
)

// An Executor runs turns. It may also be a [Starter], [Checker], [Steerer], [Releaser], [Forker],
// [ThreadLister], [Operator] or io.Closer; the host learns which.
type Executor interface {
	// Run runs one turn and reports its progress to t. Turns of different conversations run
	// concurrently, those of one conversation never.
	//
	// Run returns only once the turn's commands have stopped: nil if the turn completed,
	// ctx.Err() if it gave up because ctx ended, and otherwise an error, best an [*Error].
	// It must not use t afterwards.
	Run(ctx context.Context, t *Turn) error
}

// Info is what a plugin says of itself before it is configured.
type Info struct {
	Name        string
	DisplayName string // defaults to Name
	Version     string

	// Settings is the JSON Schema of the executor's settings. Without one it takes none.
	Settings json.RawMessage

	// Aliases maps dotted paths in a message's metadata to keys of metadata.pillion, such as
	// "acme.dir" to "cwd" or "acme.style" to "options.style". The host applies them before its
	// checks, and refuses other keys under the same first word.
	Aliases map[string]string
}

// A Starter needs its configuration. If Start fails, the executor is unavailable and the host
// tries again in a new process. It need not wait for its agent: Check can.
type Starter interface {
	// Start is called once, before any other method. Its ctx lasts until the executor stops.
	Start(ctx context.Context, c Config) error
}

// Config is one executor's configuration. Its environment is the process's, already filtered.
type Config struct {
	ID        string
	Settings  json.RawMessage // an object that fits Info.Settings
	Dir       string          // what relative paths in Settings start from
	Workspace string          // the default cwd; may be empty
	Model     string          // the configured model; may be empty
	Sandbox   sandbox.Mode    // the configured mode
	Grace     time.Duration   // how long a process may take to end before it is killed

	HiddenEnv []string // variables that the agent may see and its commands may not
	Hidden    []string // paths that a sandboxed turn may neither read nor write
	Protected []string // paths that a sandboxed turn may not write

	// These widen workspace-write.
	Network       bool
	WritableRoots []string
	GitWrite      bool

	// KeepCommands lets a command outlive its turn, until the conversation is released or a turn
	// runs with narrower rights.
	KeepCommands bool

	// Log writes to the host's log. Keep prompts, answers and secrets out of it.
	Log hclog.Logger

	// Changed tells the host that something changed: [TopicStatus] makes it call Check again, and
	// any other topic is passed on to clients.
	Changed func(topic string)

	// Fail reports that the executor cannot go on, say because its agent died. The host kills
	// every process of the plugin, then fails its running turns, then starts it afresh.
	Fail func(err error)
}

// TopicStatus is the topic for a change in what Check would return.
const TopicStatus = "status"

// A Checker has more to say than "ready". The host calls Check after Start, every minute or so,
// and on request. If it fails, the host keeps the last models and marks them stale.
type Checker interface {
	Check(ctx context.Context) (Status, error)
}

// Status is an executor's readiness and what it offers now.
type Status struct {
	Readiness      catalog.Readiness // empty means ready
	Reason, Remedy string
	DisplayName    string // the agent's, if it is more exact than Info's
	Version        string // likewise

	// Capabilities are what Run can do. Steer, Fork and Threads follow from the interfaces that
	// the executor implements, unless the matching No takes one back for this agent.
	Capabilities               catalog.Capabilities
	NoSteer, NoFork, NoThreads bool

	Sandboxes       []sandbox.Mode // those really enforced here; none if it runs no local commands
	Models          []catalog.Model
	DefaultModel    string // the agent's own
	PreferredEffort string // the agent's own
	TextLimit       int    // the most characters in a message; zero for no limit of its own

	Operations     []catalog.Operation
	LoginOperation string
}

// A Steerer takes more input for a running turn.
type Steerer interface {
	// Steer is called while Run runs t, one call at a time, possibly before the agent has begun.
	// It returns nil only if the input reached the turn, and [ErrTurnEnded] if it came too late.
	// Its ctx ends when the turn is cancelled, or shortly after Run returns.
	Steer(ctx context.Context, t *Turn, input []Part) error
}

// A Releaser holds something for a conversation between its turns.
type Releaser interface {
	// Release frees it, commands included. No turn of c is running, and c may be unknown.
	Release(ctx context.Context, c Conversation) error
}

// A Forker can copy a conversation.
type Forker interface {
	// Fork returns a new thread with the history of c. No turn of c is running.
	Fork(ctx context.Context, c Conversation) (thread string, err error)
}

// A ThreadLister knows threads that began outside Pillion, which the owner may adopt.
type ThreadLister interface {
	Threads(ctx context.Context, q ThreadQuery) (ThreadPage, error)
}

// A ThreadQuery asks for one page of threads, newest first, or for the one thread with that ID.
type ThreadQuery struct {
	ID     string
	Search string
	Cursor string
	Limit  int
}

// A ThreadPage answers a ThreadQuery. It is empty if an ID is unknown.
type ThreadPage struct {
	Threads []Thread `json:"threads"`
	Next    string   `json:"next,omitempty"`
}

// A Thread is a conversation in the agent's own store.
type Thread struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Cwd       string    `json:"cwd"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// An Operator performs the short operations that its Status declares. Long ones come to Run, as
// a Turn with an Operation. The host has checked the parameters and the caller's rights.
type Operator interface {
	Operate(ctx context.Context, c Call) (result json.RawMessage, err error)
}

// A Call is one short operation.
type Call struct {
	Operation
	Conversation Conversation // only Cwd is set for an operation on the executor
	Turn         string       // the running turn's ID, for an operation on a task
}

// An Operation names a declared operation and its parameters.
type Operation struct {
	Name   string          `json:"name"`
	Params json.RawMessage `json:"params,omitempty"`
}
