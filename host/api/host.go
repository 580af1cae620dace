package api

import (
	"slices"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/sandbox"
)

// DefaultPrincipal owns what the owner and the default token create.
const DefaultPrincipal = "default"

// A Caller is who asks, with its rights.
type Caller struct {
	Principal  string
	Credential string       // its id among the configured credentials, if it came with one
	Owner      bool         // bound by none of the limits below, nor by the configuration's
	Executors  []string     // empty allows all
	MaxSandbox sandbox.Mode // empty leaves each executor's limit
	MayApprove bool
	MayOperate bool
}

// Owner returns the caller that runs the host.
func Owner() Caller {
	return Caller{Principal: DefaultPrincipal, Owner: true, MayApprove: true, MayOperate: true}
}

// MayUse reports whether the caller may use that executor.
func (c Caller) MayUse(executor string) bool {
	return len(c.Executors) == 0 || slices.Contains(c.Executors, executor)
}

// A Change says what to read again. It is an event of /v1/events.
type Change struct {
	ID        string     `json:"id" doc:"Resumes the stream after this change."`
	Type      ChangeType `json:"type" enum:"reset,catalog,context,task,executor"`
	Executor  string     `json:"executor,omitempty"`
	ContextID string     `json:"contextId,omitempty"`
	TaskID    string     `json:"taskId,omitempty"`
	State     State      `json:"state,omitempty"`
	Deleted   bool       `json:"deleted,omitempty"`
	Topic     string     `json:"topic,omitempty"`
}

// ChangeType says what changed.
type ChangeType string

// The values of ChangeType.
const (
	Reset           ChangeType = "reset" // anything may have: the stream is new, or could not resume
	CatalogChanged  ChangeType = "catalog"
	ContextChanged  ChangeType = "context"
	TaskChanged     ChangeType = "task"
	ExecutorChanged ChangeType = "executor" // something of its own, named by Topic
)

// HostStatus is what a host is doing now.
type HostStatus struct {
	PID         int              `json:"pid"`
	StartedAt   time.Time        `json:"startedAt"`
	Draining    bool             `json:"draining"`
	Streams     int              `json:"streams"`
	ConfigError string           `json:"configError,omitempty" doc:"Why the last reload changed nothing. For the owner."`
	Executors   []ExecutorStatus `json:"executors"`
}

// ExecutorStatus is what one executor is doing now.
type ExecutorStatus struct {
	ID        string            `json:"id"`
	Readiness catalog.Readiness `json:"readiness"`
	Reason    string            `json:"reason,omitempty"`
	Remedy    string            `json:"remedy,omitempty"`
	Restarts  int               `json:"restarts"`
	Tasks     map[State]int     `json:"tasks" doc:"Unfinished tasks by state, and finished ones since the host started."`
	Processes []sandbox.Process `json:"processes"`
}

// HostFile is state_dir/host.json, through which the owner finds a running host.
type HostFile struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}
