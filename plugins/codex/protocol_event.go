package codex

import "encoding/json"

// What Codex sends during a turn: notifications, the items in them, and requests.

type turnBegun struct {
	threadRef
	Turn turnInfo `json:"turn"`
}

type turnEnded struct {
	threadRef
	Turn turnInfo `json:"turn"`
}

type errorNotice struct {
	scope
	WillRetry bool `json:"willRetry"`
}

type turnDiff struct {
	scope
	Diff string `json:"diff"`
}

type turnPlan struct {
	scope
	Explanation string `json:"explanation"`
	Plan        []struct {
		Step   string `json:"step"`
		Status string `json:"status" enum:"inProgress,completed"`
	} `json:"plan"`
}

type usageNotice struct {
	scope
	Usage struct {
		Last  tokens `json:"last"`  // of one request to the model
		Total tokens `json:"total"` // of the thread
	} `json:"tokenUsage"`
}

type tokens struct {
	Input     int64 `json:"inputTokens"`
	Cached    int64 `json:"cachedInputTokens"`
	Output    int64 `json:"outputTokens"`
	Reasoning int64 `json:"reasoningOutputTokens"`
}

type reroute struct {
	scope
	From string `json:"fromModel"`
	To   string `json:"toModel"`
}

type threadGone struct{ threadRef }

type requestGone struct {
	threadRef
	RequestID json.RawMessage `json:"requestId"`
}

type textDelta struct {
	scope
	ItemID string `json:"itemId"`
	Delta  string `json:"delta"`
}

type summaryText struct {
	textDelta
	Index int `json:"summaryIndex"`
}

type execOutput struct {
	processRef
	Stream string `json:"stream"`
	Delta  []byte `json:"deltaBase64"`
}

// An item is an itemHead and the struct of its itemType. Variants use one key for different types,
// so it is decoded once its type is known.
type itemBegun struct {
	scope
	Item json.RawMessage `json:"item"`
}

type itemEnded struct {
	scope
	Item json.RawMessage `json:"item"`
}

type itemHead struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

type messageItem struct {
	Text      string `json:"text"`
	Questions []struct {
		Title   string   `json:"title"`
		Options []string `json:"options"`
	} `json:"questions"`
}

type reasoningItem struct {
	Summary []string `json:"summary"`
	Content []string `json:"content"`
}

type planItem struct {
	Text string `json:"text"`
}

type commandItem struct {
	Status   string `json:"status" enum:"completed,declined"`
	Command  string `json:"command"`
	Cwd      string `json:"cwd"`
	Output   string `json:"aggregatedOutput"`
	ExitCode *int   `json:"exitCode"`
}

type fileChangeItem struct {
	Status  string `json:"status" enum:"completed,declined"`
	Changes []struct {
		Path string `json:"path"`
		Diff string `json:"diff"` // of an added or deleted file, its content
		Kind struct {
			Type     string `json:"type" enum:"add,delete,update"`
			MovePath string `json:"move_path"`
		} `json:"kind"`
	} `json:"changes"`
}

type mcpCallItem struct {
	Status    string          `json:"status" enum:"completed"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    struct {
		Content    []content       `json:"content" schema:"open"`
		Structured json.RawMessage `json:"structuredContent"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

type dynamicCallItem struct {
	Status    string          `json:"status" enum:"completed"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Content   []content       `json:"contentItems"`
}

type content struct {
	Type string `json:"type" enum:"inputText"`
	Text string `json:"text"`
}

type searchItem struct {
	Query string `json:"query"`
}

type imageViewItem struct {
	Path string `json:"path"`
}

type imageMadeItem struct {
	Status    string `json:"status"` // the provider's own word
	SavedPath string `json:"savedPath"`
	Failure   *none  `json:"failure"`
}

type commandApprovalParams struct {
	scope
	Kind        string          `json:"kind" enum:"writeStdin"`
	Command     string          `json:"command"`
	Cwd         string          `json:"cwd"`
	Reason      string          `json:"reason"`
	Permissions json.RawMessage `json:"additionalPermissions"`
	Network     struct {
		Host string `json:"host"`
	} `json:"networkApprovalContext"`
}

type fileApprovalParams struct {
	scope
	ItemID    string `json:"itemId"`
	Reason    string `json:"reason"`
	GrantRoot string `json:"grantRoot"` // to be writable for as long as the thread is loaded
}

// A decision is never one of those that Codex remembers beyond the request.
type decision struct {
	Decision string `json:"decision" enum:"accept,decline"`
}

type legacyDecision struct {
	Decision struct {
		Denied struct {
			Rejection string `json:"rejection"`
		} `json:"denied"`
	} `json:"decision"`
}

type permissionsParams struct {
	scope
	Cwd         string          `json:"cwd"`
	Reason      string          `json:"reason"`
	Permissions json.RawMessage `json:"permissions"`
}

type grant struct {
	Permissions json.RawMessage `json:"permissions"`
	Scope       string          `json:"scope" enum:"turn"`
}

type questionParams struct {
	scope
	Questions []struct {
		ID       string `json:"id"`
		Question string `json:"question"`
		IsSecret bool   `json:"isSecret"`
		Options  []struct {
			Label       string `json:"label"`
			Description string `json:"description"`
		} `json:"options"`
	} `json:"questions"`
}

type questionReply struct {
	Answers map[string]answers `json:"answers"`
}

type answers struct {
	Answers []string `json:"answers"`
}

type elicitationParams struct {
	scope
	Mode    string          `json:"mode" enum:"openai/userVerification"`
	Server  string          `json:"serverName"`
	Message string          `json:"message"`
	URL     string          `json:"url"`
	Schema  json.RawMessage `json:"requestedSchema"`
	Meta    struct {
		ApprovalKind string          `json:"codex_approval_kind"`
		ToolParams   json.RawMessage `json:"tool_params"`
	} `json:"_meta" schema:"open"`
}

type elicitationReply struct {
	Action  string          `json:"action" enum:"accept,decline"`
	Content json.RawMessage `json:"content,omitempty"`
}

type toolParams struct {
	scope
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

type toolReply struct {
	Success bool      `json:"success"`
	Content []content `json:"contentItems"`
}
