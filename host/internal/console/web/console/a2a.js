// Turns go over A2A's JSON-RPC binding, as they do for any other client.

import { events } from '../picker/feed.js'
import { call, Refusal, request } from './api.js'

/** @param {string} method @param {object} params */
const envelope = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params })

/** @param {{result?: any, error?: {code: number, message: string}}} answer */
function result({ result: value, error }) {
  if (error) throw new Refusal(String(error.code), error.message)
  return value
}

/**
 * Starts a turn or, given a taskId, steers or answers one. Sending a messageId again runs nothing twice.
 * @param {{messageId?: string, contextId?: string, taskId?: string, parts: A2APart[], choices?: Choices}} message
 * @returns {Promise<{id: string, contextId: string}>} the task
 */
export async function send({ messageId = crypto.randomUUID(), choices, ...rest }) {
  const message = { messageId, role: 'ROLE_USER', ...rest, metadata: choices && { pillion: choices } }
  const configuration = { returnImmediately: true, historyLength: 0 }
  return result(await call('POST', 'a2a', envelope('SendMessage', { message, configuration }))).task
}

/** @param {Task} task @param {Reply} answer */
export const reply = (task, answer) => send({ contextId: task.contextId, taskId: task.id, parts: [{ data: { reply: answer } }] })

/** @param {string} id */
export const cancel = async (id) => result(await call('POST', 'a2a', envelope('CancelTask', { id })))

/**
 * Keeps a task's items up to date until it waits for input or ends, or the stream does.
 * @param {Task} task
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export async function subscribe(task, signal, changed) {
  const response = await request('POST', 'a2a', envelope('SubscribeToTask', { id: task.id }), signal)
  for await (const answer of events(response)) {
    const { task: snapshot, statusUpdate, artifactUpdate } = /** @type {A2AEvent} */ (result(answer))
    for (const artifact of snapshot?.artifacts ?? []) apply(task, artifact, false)
    if (artifactUpdate) apply(task, artifactUpdate.artifact, Boolean(artifactUpdate.append))
    const state = (snapshot ?? statusUpdate)?.status.state
    if (state === 'TASK_STATE_WORKING' && task.state === 'submitted') task.state = 'working'
    changed()
    if (state && state !== 'TASK_STATE_WORKING' && state !== 'TASK_STATE_SUBMITTED') return
  }
}

/**
 * An answer is text parts, and any other kind is one data part, whose text may be appended to.
 * @param {Task} task
 * @param {A2AArtifact} artifact
 * @param {boolean} append
 */
function apply(task, { artifactId, name, parts = [] }, append) {
  const text = name === 'answer' ? { text: parts.map((part) => part.text ?? '').join('') } : {}
  /** @type {Item} */
  const item = Object.assign({ id: Number(artifactId), kind: name }, text, ...parts.map((part) => part.data))
  if (parts.some((part) => part.url) && !(item.text || item.output || item.diff)) {
    throw new Refusal('too_large', 'The task has outgrown A2A’s events, so only /v1 serves it whole.')
  }
  const items = task.items ??= []
  const before = append ? items[item.id - 1] : undefined
  for (const key of /** @type {const} */ (['text', 'output', 'diff'])) {
    if (before?.[key]) item[key] = before[key] + (item[key] ?? '')
  }
  items[item.id - 1] = { ...before, ...item }
}
