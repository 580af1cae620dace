package codex

// The protocol files hold all that the plugin says to Codex or reads from it: every name is a
// constant whose type ties it to its structs, and those have only the fields in use. A field's
// enum tag lists the values that we send or match, and schema:"open" marks one of which Codex's schema
// says nothing. `make codex-check` holds all of it to that schema.
type (
	method[P, R any]    string // we call it
	request[P, R any]   string // Codex calls it
	notification[P any] string // Codex sends it
	itemType[T any]     string // one variant of a thread's items
)

// none stands for params or a result with nothing that we use.
type none struct{}

const (
	initialize       method[initializeParams, initializeResult] = "initialize"
	configRead       method[none, configResult]                 = "config/read"
	modelList        method[modelListParams, page[modelInfo]]   = "model/list"
	windowsReadiness method[*none, windowsReadinessResult]      = "windowsSandbox/readiness"

	accountRead    method[none, accountResult]      = "account/read"
	loginStart     method[loginParams, loginResult] = "account/login/start"
	loginCancel    method[loginRef, none]           = "account/login/cancel"
	logout         method[*none, none]              = "account/logout"
	rateLimitsRead method[*none, rateLimitsResult]  = "account/rateLimits/read"

	threadStart       method[threadStartParams, threadResult]    = "thread/start"
	threadResume      method[threadLoadParams, threadResult]     = "thread/resume"
	threadFork        method[threadLoadParams, threadResult]     = "thread/fork"
	threadRead        method[threadRef, threadResult]            = "thread/read"
	threadList        method[threadListParams, page[threadInfo]] = "thread/list"
	threadsLoaded     method[pageParams, none]                   = "thread/loaded/list"
	threadUpdate      method[threadSettings, none]               = "thread/settings/update"
	threadUnsubscribe method[threadRef, unsubscribeResult]       = "thread/unsubscribe"
	threadCompact     method[threadRef, none]                    = "thread/compact/start"
	terminalsList     method[terminalsParams, page[terminal]]    = "thread/backgroundTerminals/list"
	terminalsStop     method[terminalRef, none]                  = "thread/backgroundTerminals/terminate"
	terminalsClean    method[threadRef, none]                    = "thread/backgroundTerminals/clean"

	turnStart     method[turnStartParams, turnResult] = "turn/start"
	turnSteer     method[steerParams, none]           = "turn/steer"
	turnInterrupt method[scope, none]                 = "turn/interrupt"
	reviewStart   method[reviewParams, turnResult]    = "review/start"

	skillsList method[skillsParams, skillsResult]         = "skills/list"
	appList    method[pageParams, page[app]]              = "app/list"
	pluginList method[folders, pluginListResult]          = "plugin/list"
	pluginRead method[pluginReadParams, pluginReadResult] = "plugin/read"

	execStart     method[execParams, execResult] = "command/exec"
	execWrite     method[execWriteParams, none]  = "command/exec/write"
	execResize    method[execResizeParams, none] = "command/exec/resize"
	execTerminate method[processRef, none]       = "command/exec/terminate"
)

// initialized is the one notification that we send.
const initialized = "initialized"

const (
	commandApproval       request[commandApprovalParams, decision]     = "item/commandExecution/requestApproval"
	fileApproval          request[fileApprovalParams, decision]        = "item/fileChange/requestApproval"
	permissionsApproval   request[permissionsParams, grant]            = "item/permissions/requestApproval"
	questionRequest       request[questionParams, questionReply]       = "item/tool/requestUserInput"
	elicitation           request[elicitationParams, elicitationReply] = "mcpServer/elicitation/request"
	toolRequest           request[toolParams, toolReply]               = "item/tool/call"
	legacyCommandApproval request[none, legacyDecision]                = "execCommandApproval"
	legacyPatchApproval   request[none, legacyDecision]                = "applyPatchApproval"

	// These come only to a client that opts in. Like unknown ones, they get an error.
	tokenRefresh request[none, none] = "account/chatgptAuthTokens/refresh"
	attestation  request[none, none] = "attestation/generate"
)

const (
	turnStarted     notification[turnBegun]    = "turn/started"
	turnCompleted   notification[turnEnded]    = "turn/completed"
	turnErred       notification[errorNotice]  = "error"
	diffUpdated     notification[turnDiff]     = "turn/diff/updated"
	planUpdated     notification[turnPlan]     = "turn/plan/updated"
	usageUpdated    notification[usageNotice]  = "thread/tokenUsage/updated"
	modelRerouted   notification[reroute]      = "model/rerouted"
	threadClosed    notification[threadGone]   = "thread/closed"
	itemStarted     notification[itemBegun]    = "item/started"
	itemCompleted   notification[itemEnded]    = "item/completed"
	messageDelta    notification[textDelta]    = "item/agentMessage/delta"
	outputDelta     notification[textDelta]    = "item/commandExecution/outputDelta"
	summaryDelta    notification[summaryText]  = "item/reasoning/summaryTextDelta"
	requestResolved notification[requestGone]  = "serverRequest/resolved"
	execDelta       notification[execOutput]   = "command/exec/outputDelta"
	loginCompleted  notification[loginOutcome] = "account/login/completed"
	accountUpdated  notification[none]         = "account/updated"
	skillsChanged   notification[none]         = "skills/changed"
	appsChanged     notification[none]         = "app/list/updated"
)

// unwanted are the frequent notifications that we opt out of.
var unwanted = []string{
	"thread/started", "thread/status/changed", "thread/settings/updated", "thread/readState/changed",
	"thread/goal/cleared", "account/rateLimits/updated", "mcpServer/startupStatus/updated",
	"item/plan/delta", "item/reasoning/textDelta", "item/reasoning/summaryPartAdded",
	"item/fileChange/outputDelta", "item/fileChange/patchUpdated", "item/mcpToolCall/progress",
	"item/commandExecution/terminalInteraction", "hook/started", "hook/completed", "warning",
}

const (
	userMessage       itemType[none]            = "userMessage"
	agentMessage      itemType[messageItem]     = "agentMessage"
	reasoning         itemType[reasoningItem]   = "reasoning"
	proposedPlan      itemType[planItem]        = "plan"
	commandExecution  itemType[commandItem]     = "commandExecution"
	fileChange        itemType[fileChangeItem]  = "fileChange"
	mcpToolCall       itemType[mcpCallItem]     = "mcpToolCall"
	dynamicToolCall   itemType[dynamicCallItem] = "dynamicToolCall"
	webSearch         itemType[searchItem]      = "webSearch"
	imageView         itemType[imageViewItem]   = "imageView"
	imageGeneration   itemType[imageMadeItem]   = "imageGeneration"
	contextCompaction itemType[none]            = "contextCompaction"
)

type pageParams struct {
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

type page[T any] struct {
	Data       []T    `json:"data"`
	NextCursor string `json:"nextCursor"`
}
