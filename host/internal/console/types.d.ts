// The shapes that the JSDoc comments in web/ name. /openapi.json is their source of truth.

interface Catalog { defaultExecutor: string; executors: Executor[] }
interface Executor {
  id: string; displayName: string; version: string
  readiness: 'starting' | 'ready' | 'auth_required' | 'unavailable'; reason: string; remedy: string; stale: boolean
  capabilities: { steer?: boolean; fork?: boolean; remote?: boolean }
  sandboxes: string[]; defaultSandbox: string; approvals: string[]; defaultApprovals: string
  models: Model[]; defaultModel: string; preferredEffort?: string
  operations?: { name: string; description: string; params?: Schema }[]; loginOperation?: string
}
interface Model {
  id: string; displayName: string; description: string; hidden?: boolean
  efforts: Value[]; defaultEffort: string
  options?: { id: string; displayName: string; description: string; values: Value[]; default: string }[]
}
interface Value { id: string; description: string }

/** A message's metadata.pillion. */
interface Choices {
  executor?: string; model?: string; effort?: string; options?: Record<string, string | null>
  sandbox?: string; approvals?: string; cwd?: string; steer?: boolean
}

interface Context extends Pick<Choices, 'model' | 'effort' | 'options' | 'cwd'> {
  id: string; executor: string; title: string; archived: boolean; updatedAt: string; activeState?: State
}
interface Conversation extends Context { tasks: Task[]; next?: string }

type State = 'submitted' | 'working' | 'input-required' | 'completed' | 'failed' | 'canceled'
interface Task {
  id: string; contextId: string; createdAt: string; updatedAt: string; state: State
  turn: Turn; request?: AgentRequest; items?: Item[]; history?: Message[]
}
interface Turn extends Choices {
  operation?: string
  usage?: { inputTokens: number; outputTokens: number; cachedInputTokens?: number }
  error?: { code: string; message: string; remedy?: string }
}
interface Message { id: string; role: 'user' | 'agent'; parts: Part[]; after?: number }
interface Part {
  text?: string; data?: { request?: AgentRequest; reply?: Reply }; bytes?: string; url?: string
  name?: string; mediaType?: string; file?: number
}

/** The fields of all kinds of item together. */
interface Item {
  id: number; kind: string; status: string; size: number
  text?: string; output?: string; diff?: string
  command?: string; exitCode?: number; changes?: Edit[]; query?: string
  server?: string; tool?: string; arguments?: unknown
  steps?: { text: string; status: 'pending' | 'in_progress' | 'completed' }[]
  questions?: Question[]; request?: AgentRequest
}
interface Edit { path: string; action: 'add' | 'update' | 'delete'; movedTo?: string; diff?: string }

interface AgentRequest {
  id: string; kind: 'command' | 'file_change' | 'permissions' | 'tool' | 'question' | 'elicitation'
  title?: string; reason?: string; command?: string; cwd?: string; changes?: Edit[]; unsandboxed?: boolean
  questions?: Question[]; schema?: Schema; details?: unknown
}
interface Question { id: string; text: string; choices?: { label: string; description?: string }[]; secret?: boolean }
interface Reply { id: string; decision?: 'accept' | 'decline'; answers?: Record<string, string[]>; content?: unknown }
interface Schema {
  type?: string | string[]; title?: string; description?: string; default?: unknown; writeOnly?: boolean
  enum?: unknown[]; oneOf?: { const?: unknown; title?: string }[]; properties?: Record<string, Schema>; required?: string[]
}

interface Change { type: 'reset' | 'catalog' | 'context' | 'task' | 'executor'; contextId?: string; taskId?: string; deleted?: boolean }
interface HostInfo { version: string; workspaces: string[]; principal: string; owner: boolean }
interface HostStatus {
  pid: number; startedAt: string; draining: boolean; configError?: string
  executors: { id: string; restarts: number; tasks: Partial<Record<State, number>> | null; processes: Process[] | null }[]
}
interface Process { pid: number; parent: number; name: string; memoryBytes: number; cpuSeconds: number }

// A2A 1.0, as far as the console reads it.
interface A2APart { text?: string; data?: any; raw?: string; url?: string; filename?: string; mediaType?: string }
interface A2AArtifact { artifactId: string; name: string; parts?: A2APart[] }
interface A2AEvent {
  task?: { id: string; contextId: string; status: { state: string }; artifacts?: A2AArtifact[] }
  statusUpdate?: { status: { state: string } }
  artifactUpdate?: { artifact: A2AArtifact; append?: boolean }
}

declare var trustedTypes: { createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } } | undefined
