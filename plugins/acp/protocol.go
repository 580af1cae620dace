package acp

import (
	"encoding/json"

	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// The parts of the protocol that Pillion uses: https://agentclientprotocol.com/protocol/schema

const protocolVersion = 1

const codeAuthRequired = -32000

type initializeParams struct {
	ProtocolVersion int `json:"protocolVersion"`
	// None: files and terminals of ours would be outside the agent's confinement.
	ClientCapabilities struct{} `json:"clientCapabilities"`
}

// greeting answers initialize. A capability that is an object is there if it is not nil.
type greeting struct {
	ProtocolVersion int `json:"protocolVersion"`
	Info            struct {
		Name    string `json:"name"`
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"agentInfo"`
	Can struct {
		Load   bool `json:"loadSession"`
		Prompt struct {
			Image bool `json:"image"`
		} `json:"promptCapabilities"`
		Session struct {
			Resume *struct{} `json:"resume"`
			Fork   *struct{} `json:"fork"`
			List   *struct{} `json:"list"`
			Delete *struct{} `json:"delete"`
		} `json:"sessionCapabilities"`
		Auth struct {
			Status *struct{} `json:"status"`
		} `json:"auth"`
	} `json:"agentCapabilities"`
}

func (g greeting) resumes() bool { return g.Can.Load || g.Can.Session.Resume != nil }

type openParams struct {
	SessionID  string      `json:"sessionId,omitempty"`
	Cwd        string      `json:"cwd"`
	MCPServers [0]struct{} `json:"mcpServers"`
}

// sessionParams serve every other method on a session.
type sessionParams struct {
	SessionID string  `json:"sessionId"`
	ConfigID  string  `json:"configId,omitempty"`
	Value     string  `json:"value,omitempty"`
	ModelID   string  `json:"modelId,omitempty"`
	ModeID    string  `json:"modeId,omitempty"`
	Prompt    []block `json:"prompt,omitempty"`
}

// sessionState answers the methods that open or configure a session. Models and Modes are the
// older form of two config options.
type sessionState struct {
	SessionID string         `json:"sessionId"`
	Options   []configOption `json:"configOptions"`
	Models    struct {
		Current   string   `json:"currentModelId"`
		Available []choice `json:"availableModels"`
	} `json:"models"`
	Modes struct {
		Current   string   `json:"currentModeId"`
		Available []choice `json:"availableModes"`
	} `json:"modes"`
}

type listParams struct {
	Cursor string `json:"cursor,omitempty"`
}

type listResult struct {
	Sessions []sessionInfo `json:"sessions"`
	Next     string        `json:"nextCursor"`
}

type sessionInfo struct {
	ID        string `json:"sessionId"`
	Cwd       string `json:"cwd"`
	Title     string `json:"title"`
	UpdatedAt string `json:"updatedAt"`
}

type configOption struct {
	ID          string   `json:"id"`
	Type        string   `json:"type"`
	Category    string   `json:"category"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Current     any      `json:"currentValue"` // a string, if Type is "select"
	Choices     []choice `json:"options"`
}

// A choice is named by one of its first three fields, or is a group of others.
type choice struct {
	Value       string   `json:"value"`
	ModelID     string   `json:"modelId"`
	ModeID      string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Group       []choice `json:"options"`
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     string `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	Resource *block `json:"resource,omitempty"`
}

type promptResult struct {
	StopReason string `json:"stopReason"`
	Usage      *usage `json:"usage"`
}

type usage struct {
	Input       int64 `json:"inputTokens"`
	Output      int64 `json:"outputTokens"`
	Thought     int64 `json:"thoughtTokens"`
	CachedRead  int64 `json:"cachedReadTokens"`
	CachedWrite int64 `json:"cachedWriteTokens"`
	Total       int64 `json:"totalTokens"`
}

// An update is one session/update. Kind says which fields it has.
type update struct {
	Kind    string          `json:"sessionUpdate"`
	Content json.RawMessage `json:"content"` // a block in a chunk, a list of toolContent in a tool call

	MessageID string `json:"messageId"`
	Meta      struct {
		Retry any `json:"retry"` // Gemini's: true when it abandons what it has just streamed
	} `json:"_meta"`

	Entries []planEntry `json:"entries"`

	ToolCallID string          `json:"toolCallId"`
	ToolKind   string          `json:"kind"`
	Status     string          `json:"status"`
	Name       string          `json:"name"`
	Title      string          `json:"title"`
	Locations  []location      `json:"locations"`
	RawInput   json.RawMessage `json:"rawInput"`
	RawOutput  json.RawMessage `json:"rawOutput"`
}

type planEntry struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

type location struct {
	Path string `json:"path"`
}

type toolContent struct {
	Type    string `json:"type"`
	Content block  `json:"content"`
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

type permissionParams struct {
	ToolCall update             `json:"toolCall"`
	Options  []permissionOption `json:"options"`
}

type permissionOption struct {
	ID   string `json:"optionId"`
	Kind string `json:"kind"`
}

type permissionResult struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId,omitempty"`
	} `json:"outcome"`
}

// loosely decodes a field whose shape is the agent's own. What does not fit is left zero.
func loosely[T any](raw json.RawMessage) (v T) {
	_ = json.Unmarshal(raw, &v)
	return v
}

// decode reads the params of a message from the agent.
func decode[T any](params jsonrpc.Raw) (v T, err error) {
	err = params.Decode(&v)
	return v, err
}
