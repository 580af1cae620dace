import { label } from '../picker/choices.js'
import { el, redraw } from '../picker/dom.js'
import { download, textPath } from './api.js'
import { diffView, editViews, tally } from './diff.js'
import { relative, size, uncoloured, visible } from './format.js'
import { Prose } from './prose.js'
import { subject } from './request.js'
import { LongText } from './text.js'
import { button, icon } from './ui.js'

/** @import {Child} from '../picker/dom.js' */
/** @typedef {{element: HTMLElement, update: (item: Item) => void}} View */

/** The most bytes of an item's text that a task carries. */
const inlineLimit = 64 << 10

/**
 * Returns the view for an item's kind. Its `update` draws it, and costs nothing if it is unchanged.
 * @param {Task} task
 * @param {Item} first
 * @returns {View}
 */
export function itemView(task, first) {
  const { element, update } = (kinds[first.kind] ?? kinds.tool_call)(task)
  element.classList.add(first.kind)
  /** @type {Item | undefined} */
  let drawn
  return { element, update: (item) => item === drawn || update(drawn = item) }
}

/** @type {Record<string, (task: Task) => View>} */
const kinds = {
  answer() {
    const prose = new Prose()
    const choices = el('div', 'suggestions')
    const suggest = (/** @type {string} */ detail) => choices.dispatchEvent(new CustomEvent('suggest', { detail, bubbles: true }))
    return {
      element: el('div', '', prose.element, choices),
      update({ text = '', questions = [] }) {
        prose.show(text)
        redraw(choices, questions, () => questions.flatMap((q) => q.choices ?? []).map((c) => button(c.label, () => suggest(c.label), { title: c.description })))
      },
    }
  },

  reasoning(task) {
    const prose = new Prose()
    return folded(task, {
      head: ({ status, text = '' }) => [icon('thought'), status === 'running' ? 'Thinking' : 'Thought', el('span', 'subject', text.slice(0, 200).split('\n')[0].replaceAll('*', ''))],
      body: [prose.element],
      fill: ({ text = '' }) => prose.show(text),
    })
  },

  command: (task) => withOutput(task, 'command', ({ command = '' }) => [command, command.length > 60 || command.includes('\n') ? command : '']),

  tool_call: (task) => withOutput(task, 'tool', (item) => [
    [item.server, item.tool ?? item.kind].filter(Boolean).join(' / '),
    item.arguments ? JSON.stringify(item.arguments, null, 2) : '',
  ]),

  file_change(task) {
    const body = el('div')
    const { cwd } = task.turn
    return folded(task, {
      head: ({ changes = [], ...item }) => [
        icon('file'),
        changes.length === 1 ? el('code', 'subject', visible(relative(changes[0].path, cwd))) : el('span', 'subject', `${changes.length} files`),
        outcome(item), tally(changes.map((change) => change.diff).join('\n')),
      ],
      opens: ({ changes = [] }) => changes.reduce((sum, change) => sum + (change.diff?.length ?? 0), 0) < 2000,
      body: [body],
      fill: ({ changes = [] }) => redraw(body, changes, () => editViews(changes, cwd, changes.length > 1)),
    })
  },

  diff(task) {
    const body = el('div')
    return folded(task, {
      head: ({ diff = '' }) => [icon('diff'), el('span', 'subject', 'All changes in this turn'), tally(diff)],
      body: [body],
      fill: ({ diff = '' }) => redraw(body, diff, () => [diffView(diff)]),
    })
  },

  plan: () => simple('div', ({ steps = [], text }) => [
    el('p', 'note', icon('plan'), el('b', '', 'Plan'), steps.length > 0 && `${steps.filter((step) => step.status === 'completed').length} of ${steps.length} done`),
    text && el('p', 'why', text),
    el('ol', {}, ...steps.map((step) => el('li', step.status,
      el('span', { class: 'mark', role: 'img', 'aria-label': label(step.status) }, step.status === 'completed' && icon('check')), step.text,
    ))),
  ]),

  web_search: () => simple('p', ({ query }) => [icon('search'), 'Searched the web', el('span', 'subject', query)], 'note'),

  declined: (task) => simple('p', ({ request, text }) => [
    icon('ban'), 'Declined', el('span', 'subject', [request && subject(request, task.turn.cwd), text].filter(Boolean).join(' — ')),
  ], 'note'),
}

/** @param {'div' | 'p'} tag @param {(item: Item) => Child[]} children @param {string} [className] @returns {View} */
function simple(tag, children, className = '') {
  const element = el(tag, className)
  return { element, update: (item) => redraw(element, item, () => children(item)) }
}

/**
 * A line that unfolds. Its body is drawn only while it is open.
 * @param {Task} task
 * @param {object} parts
 * @param {(item: Item) => Child[]} parts.head
 * @param {(item: Item) => boolean} [parts.opens] until the reader decides
 * @param {Child[]} parts.body
 * @param {(item: Item) => void} parts.fill
 * @returns {View}
 */
function folded(task, { head, opens, body, fill }) {
  /** @type {Item} */
  let item
  const summary = el('summary', { onclick: () => { opens = undefined } })
  const whole = el('div', 'whole')
  const draw = () => {
    if (!element.open) return
    fill(item)
    const cut = item.size > inlineLimit
    redraw(whole, cut && size(item.size), () => [
      cut && button(`This is only the start. Download all ${size(item.size)}`, () => download(textPath(task.id, item.id), `${item.kind}.txt`), { class: 'quiet' }),
    ])
  }
  const element = el('details', { ontoggle: draw }, summary, ...body, whole)
  return {
    element,
    update(next) {
      item = next
      redraw(summary, { ...item, output: '', size: 0 }, () => head(item))
      if (opens) element.open = opens(item)
      draw()
    },
  }
}

/** @param {Task} task @param {'command' | 'tool'} sign @param {(item: Item) => [name: string, input: string]} describe */
function withOutput(task, sign, describe) {
  const input = el('pre', 'input')
  const output = new LongText()
  const box = el('div', { class: 'output', tabindex: 0 }, output.element)
  return folded(task, {
    head: (item) => [icon(sign), el('code', 'subject', visible(describe(item)[0])), outcome(item)],
    opens: ({ output: text = '', status, exitCode }) => text !== '' && (status === 'running' || Boolean(exitCode) || text.split('\n', 10).length < 10),
    body: [input, box],
    fill(item) {
      const [, given] = describe(item)
      redraw(input, given, () => [visible(given)])
      output.show(uncoloured(item.output || (item.status === 'running' ? '' : 'No output')))
    },
  })
}

/** @param {Pick<Item, 'status' | 'exitCode'>} item */
function outcome({ status, exitCode }) {
  if (status === 'running') return el('span', { class: 'spinner', role: 'img', 'aria-label': 'Running' })
  if (exitCode !== undefined) return el('span', exitCode === 0 ? 'pill ready' : 'pill bad', `exit ${exitCode}`)
  return status !== 'completed' && el('span', status === 'failed' ? 'pill bad' : 'pill', label(status))
}
