import { label } from '../picker/choices.js'
import { el, fill, redraw } from '../picker/dom.js'
import { call, get } from './api.js'
import { duration, size, when } from './format.js'
import { logIn } from './login.js'
import { readHost, store } from './store.js'
import { bar, button, coalesced, failure } from './ui.js'

/** @typedef {HostStatus['executors'][number]} Activity */

/**
 * The view of each executor's readiness and processes.
 * @param {HTMLElement} view
 * @param {AbortSignal} signal ends the view
 */
export function status(view, signal) {
  document.title = 'Status · Pillion'
  const about = el('div')
  const cards = el('div', 'cards')
  const load = coalesced(async () => {
    const host = /** @type {HostStatus} */ (await get('v1/status'))
    const executors = store.catalog?.executors ?? []
    const facts = `Pillion ${store.host?.version} · process ${host.pid} · started ${when(host.startedAt)}${host.draining ? ' · stopping' : ''}`
    redraw(about, [facts, host.configError], () => [
      el('p', 'why', facts),
      host.configError && failure('The configuration was not reloaded', [host.configError]),
    ])
    redraw(cards, executors.map((e) => e.id), () => executors.map(() => el('section', 'card', el('div'), el('div'))))
    executors.forEach((executor, i) => {
      const [head, processes] = cards.children[i].children
      const activity = host.executors.find((e) => e.id === executor.id)
      redraw(head, [{ ...executor, checkedAt: '' }, activity?.tasks, activity?.restarts], () => summary(executor, activity))
      redraw(processes, activity?.processes, () => [activity?.processes?.length ? tree(activity.processes) : undefined])
    })
  })
  const check = () => call('POST', 'v1/catalog/refresh').then(readHost)
  fill(view,
    bar(el('div', 'head', el('h1', '', 'Status'), el('span', 'path'), button('Check again', check))),
    el('section', { class: 'status', 'aria-label': 'Executors', tabindex: 0 }, about, cards),
  )
  const timer = setInterval(() => document.hidden || load(), 2000)
  signal.addEventListener('abort', () => clearInterval(timer))
  store.addEventListener('change', load, { signal })
  load()
}

/** @param {Executor} executor @param {Activity | undefined} activity */
function summary(executor, activity) {
  const { readiness, reason, remedy, loginOperation } = executor
  const tone = { ready: 'ready', starting: '', auth_required: 'warn', unavailable: 'bad' }[readiness]
  const tasks = activity?.tasks ?? {}
  const figures = Object.entries({
    Models: executor.models.filter((m) => !m.hidden).length,
    Running: (tasks.working ?? 0) + (tasks['input-required'] ?? 0),
    Queued: tasks.submitted ?? 0,
    Completed: tasks.completed ?? 0,
    Failed: tasks.failed ?? 0,
    Restarts: activity?.restarts ?? 0,
  })
  return [
    el('div', 'title',
      el('h2', '', executor.displayName),
      el('span', `pill ${tone}`, label(readiness)),
      executor.stale && el('span', 'pill warn', 'Stale'),
      el('code', '', `${executor.id} ${executor.version}`),
      loginOperation && store.host?.owner && button('Log in', () => logIn(executor, loginOperation), { class: readiness === 'auth_required' ? 'primary' : '' }),
    ),
    (reason || remedy) && failure(reason, [remedy], tone),
    el('dl', {}, ...figures.map(([name, value]) => el('div', '', el('dt', '', name), el('dd', '', String(value))))),
  ]
}

/** @param {Process[]} processes */
function tree(processes) {
  /** @type {(process: Process, depth: number) => HTMLElement[]} */
  const rows = (process, depth) => [
    el('tr', {},
      el('th', { scope: 'row' }, el('span', { 'aria-hidden': 'true' }, depth > 0 && `${'  '.repeat(depth - 1)}└ `), process.name),
      ...[String(process.pid), size(process.memoryBytes), duration(process.cpuSeconds * 1000)].map((text) => el('td', '', text)),
    ),
    ...processes.filter((p) => p.parent === process.pid).flatMap((child) => rows(child, depth + 1)),
  ]
  const roots = processes.filter((p) => !processes.some((other) => other.pid === p.parent))
  return el('table', 'processes',
    el('thead', {}, el('tr', {}, ...['Process', 'PID', 'Memory', 'CPU'].map((name) => el('th', { scope: 'col' }, name)))),
    el('tbody', {}, ...roots.flatMap((root) => rows(root, 0))),
  )
}
