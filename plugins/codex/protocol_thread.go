package codex

import "encoding/json"

// Threads, turns and the commands that run outside them.

type threadRef struct {
	ThreadID string `json:"threadId"`
}

// A scope names a turn.
type scope struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

// threadSetup is what a thread is loaded with, and keeps until it is unloaded.
type threadSetup struct {
	Cwd          string       `json:"cwd,omitempty"`
	Model        string       `json:"model,omitempty"`
	Permissions  string       `json:"permissions,omitempty"`
	Sandbox      string       `json:"sandbox,omitempty" enum:"read-only"`
	Instructions string       `json:"developerInstructions,omitempty"`
	Config       threadConfig `json:"config" schema:"open"`
}

// threadConfig overrides keys of config.toml, which the schema leaves open. A dotted key keeps
// its siblings.
type threadConfig struct {
	Agents           *bool       `json:"agents.enabled,omitempty"`
	MultiAgent       bool        `json:"features.multi_agent"`
	Goals            bool        `json:"features.goals"`
	UnboundedRetries bool        `json:"features.unbounded_connection_retries"`
	ShellSnapshot    bool        `json:"features.shell_snapshot"`
	LoginShell       bool        `json:"allow_login_shell"`
	WebSearch        string      `json:"web_search,omitempty"`
	GuideBytes       *int        `json:"project_doc_max_bytes,omitempty"`
	RootMarkers      []string    `json:"project_root_markers,omitempty"`
	Shell            shellPolicy `json:"shell_environment_policy"`
	Profile          *profile    `json:"permissions.pillion-thread,omitempty"`
}

type shellPolicy struct {
	Inherit string            `json:"inherit,omitempty"`
	Exclude []string          `json:"exclude,omitempty"`
	Filters map[string]string `json:"filters,omitempty"` // the newer form of Exclude; Codex takes only one
	Set     map[string]string `json:"set,omitempty"`
}

// A profile is a named sandbox in Codex's configuration.
type profile struct {
	Extends    string          `json:"extends" toml:"extends"`
	Filesystem map[string]any  `json:"filesystem" toml:"filesystem"` // access by path; the longest match wins
	Network    map[string]bool `json:"network,omitempty" toml:"network,omitempty"`
}

type threadStartParams struct {
	threadSetup
	Ephemeral    bool          `json:"ephemeral"`
	DynamicTools []dynamicTool `json:"dynamicTools,omitempty"`
}

type dynamicTool struct {
	Type        string          `json:"type" enum:"function"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type threadLoadParams struct {
	threadRef
	threadSetup
	ExcludeTurns bool `json:"excludeTurns"`
}

type threadResult struct {
	Thread threadInfo `json:"thread"`
}

type threadInfo struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Preview   string `json:"preview"`
	Cwd       string `json:"cwd"`
	UpdatedAt int64  `json:"updatedAt"`
}

type threadListParams struct {
	pageParams
	SearchTerm     string   `json:"searchTerm,omitempty"`
	SortKey        string   `json:"sortKey" enum:"updated_at"`
	ModelProviders []string `json:"modelProviders"` // empty means all; null, the current one
	SourceKinds    []string `json:"sourceKinds" enum:"cli,vscode,exec,appServer"`
}

type unsubscribeResult struct {
	Status string `json:"status" enum:"unsubscribed"`
}

// threadSettings last until they are sent again, so every turn sends them all.
type threadSettings struct {
	threadRef
	Cwd            string         `json:"cwd,omitempty"`
	Model          string         `json:"model,omitempty"`
	Effort         string         `json:"effort,omitempty"`
	Summary        string         `json:"summary,omitempty" enum:"auto,concise,detailed,none"`
	Personality    string         `json:"personality,omitempty" enum:"none,friendly,pragmatic"`
	ServiceTier    string         `json:"serviceTier,omitempty"`
	ApprovalPolicy string         `json:"approvalPolicy,omitempty" enum:"never,on-request"`
	Reviewer       string         `json:"approvalsReviewer,omitempty" enum:"user"`
	SandboxPolicy  *sandboxPolicy `json:"sandboxPolicy,omitempty"`
	Permissions    string         `json:"permissions,omitempty"` // a profile, in place of SandboxPolicy
}

type sandboxPolicy struct {
	Type          string   `json:"type" enum:"readOnly,workspaceWrite,dangerFullAccess"`
	NetworkAccess bool     `json:"networkAccess,omitempty"`
	WritableRoots []string `json:"writableRoots,omitempty"`
}

type turnStartParams struct {
	threadSettings
	Input        []userInput     `json:"input"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

type userInput struct {
	Type string  `json:"type" enum:"text,image,skill,mention"`
	Text *string `json:"text,omitempty"`
	URL  string  `json:"url,omitempty"`
	Name string  `json:"name,omitempty"`
	Path string  `json:"path,omitempty"`
}

type steerParams struct {
	threadRef
	ExpectedTurnID string      `json:"expectedTurnId"`
	Input          []userInput `json:"input"`
}

type reviewParams struct {
	threadRef
	Target reviewTarget `json:"target"`
}

type reviewTarget struct {
	Type         string `json:"type" enum:"uncommittedChanges,baseBranch,commit,custom"`
	Branch       string `json:"branch,omitempty" jsonschema:"For baseBranch."`
	SHA          string `json:"sha,omitempty" jsonschema:"For commit."`
	Instructions string `json:"instructions,omitempty" jsonschema:"For custom."`
}

type turnResult struct {
	Turn turnInfo `json:"turn"`
}

type turnInfo struct {
	ID     string     `json:"id"`
	Status string     `json:"status" enum:"completed,failed"`
	Error  *turnError `json:"error"`
}

type turnError struct {
	Message string          `json:"message"`
	Details string          `json:"additionalDetails"`
	Info    json.RawMessage `json:"codexErrorInfo"` // any string, or any object; under a key of connectionErrors, an httpFailure
}

type httpFailure struct {
	Status int `json:"httpStatusCode"`
}

type terminalsParams struct {
	threadRef
	pageParams
}

type terminal struct {
	ItemID    string `json:"itemId"`
	ProcessID string `json:"processId"`
}

type terminalRef struct {
	threadRef
	processRef
}

type processRef struct {
	ProcessID string `json:"processId"`
}

type execParams struct {
	ProcessID        string             `json:"processId,omitempty"`
	Command          []string           `json:"command"`
	Cwd              string             `json:"cwd"`
	Env              map[string]*string `json:"env"` // null unsets a variable
	Profile          string             `json:"permissionProfile,omitempty"`
	SandboxPolicy    *sandboxPolicy     `json:"sandboxPolicy,omitempty"`
	TTY              bool               `json:"tty"`
	Size             *terminalSize      `json:"size,omitempty"`
	StreamStdin      bool               `json:"streamStdin"`
	StreamOutput     bool               `json:"streamStdoutStderr"`
	DisableOutputCap bool               `json:"disableOutputCap"`
	DisableTimeout   bool               `json:"disableTimeout"`
	TimeoutMs        int64              `json:"timeoutMs,omitempty"`
}

type terminalSize struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

type execResult struct {
	ExitCode int    `json:"exitCode"`
	Stderr   string `json:"stderr"` // unless it was streamed
}

type execWriteParams struct {
	processRef
	Delta      []byte `json:"deltaBase64,omitempty"`
	CloseStdin bool   `json:"closeStdin"`
}

type execResizeParams struct {
	processRef
	Size terminalSize `json:"size"`
}
