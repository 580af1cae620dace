import { label } from '../picker/choices.js'
import { el, redraw } from '../picker/dom.js'
import { cancel } from './a2a.js'
import { count, duration, unfinished } from './format.js'
import { itemView } from './items.js'
import { LiveTask } from './live.js'
import { messageView } from './messages.js'
import { requestCard } from './request.js'
import { executorOf } from './store.js'
import { button, failure, icon } from './ui.js'

/** One task: its messages and items in the order that they came, then where it stands. */
export class TurnView {
  /** @type {ReturnType<typeof itemView>[]} */
  #items = []
  #messages = 0
  #frame = 0
  #flow = el('div', 'flow')
  #card = el('div')
  #end = el('div', { class: 'end', role: 'status' })
  element = el('article', 'turn', this.#flow, this.#card, this.#end)

  /** @param {Task} task @param {() => void} changed called when its state changes */
  constructor(task, changed) {
    let { state } = task
    this.live = new LiveTask(task, () => {
      if (!this.#frame) this.#frame = requestAnimationFrame(() => this.#draw())
      if (state === this.task.state) return
      state = this.task.state
      changed()
    })
    if (task.turn.operation) this.#flow.append(el('p', 'note', icon('tool'), task.turn.operation))
    this.#draw()
  }

  get task() { return this.live.task }

  #draw() {
    const { task } = this
    const { items = [], history = [], request, state, turn } = task
    this.#frame = 0
    this.element.dataset.state = state
    items.forEach((item, i) => {
      if (!this.#items[i]) this.#flow.append((this.#items[i] = itemView(task, item)).element)
      this.#items[i].update(item)
    })
    for (; this.#messages < history.length; this.#messages++) {
      const view = messageView(task, this.#messages)
      if (view) this.#flow.insertBefore(view, this.#items[history[this.#messages].after ?? 0]?.element ?? null)
    }
    const asking = state === 'input-required' && request
    redraw(this.#card, asking && asking.id, () => [asking && requestCard(task, asking, () => this.live.read())])
    redraw(this.#end, [state, !unfinished(state) && turn], () => ending(task))
  }
}

/** @param {Task} task */
function ending(task) {
  const { state, turn } = task
  if (state === 'submitted') return [el('p', 'note', 'Queued', button('Remove', () => cancel(task.id), { class: 'quiet' }))]
  if (state === 'working') return [el('p', 'note', el('span', 'spinner'), 'Working')]
  if (state === 'input-required') return [el('p', 'unseen', 'The agent is waiting for you.')]

  const answer = (task.items ?? []).filter((item) => item.kind === 'answer').map((item) => item.text).join('\n\n')
  const { usage, error } = turn
  const facts = [
    state === 'canceled' && 'Stopped',
    executorOf(turn.executor)?.models.find((m) => m.id === turn.model)?.displayName || turn.model,
    turn.effort && label(turn.effort),
    turn.sandbox && label(turn.sandbox),
    usage && `${count(usage.inputTokens)} tokens in, ${count(usage.outputTokens)} out`,
    duration(Date.parse(task.updatedAt) - Date.parse(task.createdAt)),
  ]
  return [
    error && failure(label(error.code), [error.message, error.remedy]),
    el('p', 'facts',
      answer && button('Copy answer', () => navigator.clipboard.writeText(answer), { icon: 'copy', bare: true }),
      el('span', '', facts.filter(Boolean).join(' · ')),
    ),
  ]
}
