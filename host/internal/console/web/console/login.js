import { label } from '../picker/choices.js'
import { el } from '../picker/dom.js'
import { call } from './api.js'
import { onChange } from './changes.js'
import { schemaFields } from './fields.js'
import { executorOf, store } from './store.js'
import { TurnView } from './turn.js'
import { attempt, dialog } from './ui.js'

/**
 * Runs an executor's login operation. The console knows no agent: the form comes from the
 * operation's schema, and the next step from its result.
 * @param {Executor} executor
 * @param {string} name
 */
export function logIn(executor, name) {
  const operation = executor.operations?.find((o) => o.name === name)
  const fields = schemaFields(operation?.params)
  const title = `Log in to ${executor.displayName}`
  dialog(title, [el('p', '', operation?.description), ...fields.elements], {
    verb: 'Log in',
    async submit() {
      const { result, task } = await call('POST', `v1/executors/${encodeURIComponent(executor.id)}/operations/${encodeURIComponent(name)}`, { params: fields.value() })
      const closed = new AbortController()
      const steps = task ? [followed(task, closed.signal)] : Object.entries(result ?? {}).map(step)
      if (steps.length === 0) return
      const next = dialog(title, steps)
      next.addEventListener('close', () => closed.abort())
      const finish = () => executor.readiness !== 'ready' && executorOf(executor.id)?.readiness === 'ready' && next.close()
      store.addEventListener('change', finish, { signal: closed.signal })
      finish()
    },
  })
}

/** @param {[string, unknown]} entry */
function step([name, value]) {
  const text = typeof value === 'string' ? value : JSON.stringify(value)
  const link = /^https?:\/\//.test(text) && el('a', { href: text, target: '_blank', rel: 'noopener noreferrer' }, `Continue at ${new URL(text).host}`)
  return el('div', 'field', label(name), link || el('code', '', text))
}

/** @param {Task} task @param {AbortSignal} signal */
function followed(task, signal) {
  const turn = new TurnView(task, () => turn.live.follow(signal))
  onChange((news) => news.contextId === task.contextId && attempt(() => turn.live.read()), signal)
  turn.live.follow(signal)
  return turn.element
}
