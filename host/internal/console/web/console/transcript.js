import { el, fill } from '../picker/dom.js'
import { contextPath, get } from './api.js'
import { onChange } from './changes.js'
import { unfinished } from './format.js'
import { TurnView } from './turn.js'
import { button, coalesced } from './ui.js'

const pageSize = 20

/** A conversation's turns: the newest at first, and older ones as the reader scrolls up. */
export class Transcript {
  /** @type {Context | undefined} */
  context
  /** @type {TurnView[]} oldest first */
  #turns = []
  /** @type {Set<string>} the tasks to read again */
  #dirty = new Set()
  /** @type {string | undefined} the cursor of the page before the oldest turn */
  #older
  #reset = true
  #wantOlder = false
  #pinned = true // to the end, so that it moves with new output

  #path
  #signal
  #hooks
  #list = el('div', 'turns')
  #top = el('div', 'older')
  element = el('section', { class: 'transcript', 'aria-label': 'Transcript', tabindex: 0 }, this.#top, this.#list)

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   * @param {{changed: () => void, failed: (error: unknown) => void}} hooks
   */
  constructor(id, signal, hooks) {
    this.#path = contextPath(id)
    this.#signal = signal
    this.#hooks = hooks
    onChange((news) => {
      if (news.type === 'reset') this.#reset = true
      else if (news.contextId !== id) return
      else if (news.taskId) this.#dirty.add(news.taskId)
      else this.#reset = true
      this.#sync()
    }, signal)
    this.#watchScrolling()
    this.#sync()
  }

  /** The task that runs now, or next. */
  get active() { return this.#turns.find((turn) => unfinished(turn.task.state))?.task }

  /** Scrolls to a task that this window has sent to. @param {string} id */
  show(id) {
    this.#pinned = true
    this.#dirty.add(id)
    this.#sync()
  }

  /** All reading goes through here, one at a time, so that no answer overtakes another. */
  #sync = coalesced(() => this.#read().catch((error) => {
    this.#reset = true // so that the next reading makes up for this one
    if (!this.#signal.aborted) this.#hooks.failed(error)
  }))

  async #read() {
    if (this.#reset) await this.#readNewest()
    for (const id of this.#dirty) {
      this.#dirty.delete(id)
      this.#put([await get(`v1/tasks/${id}`)])
    }
    if (this.#wantOlder && this.#older) await this.#readOlder()
  }

  async #readNewest() {
    this.#reset = false
    const { tasks, next, ...context } = /** @type {Conversation} */ (await get(this.#path, { limit: pageSize }))
    const page = (tasks ?? []).toReversed()
    this.context = context
    if (!page.some(({ id }) => this.#turns.some((turn) => turn.task.id === id))) {
      this.#turns = [] // there may be a gap between those and these
      fill(this.#list)
      this.#setOlder(next)
    }
    for (const { task } of this.#turns) if (unfinished(task.state) && !page.some(({ id }) => id === task.id)) this.#dirty.add(task.id)
    this.#put(page)
  }

  async #readOlder() {
    const { tasks, next } = /** @type {Conversation} */ (await get(this.#path, { limit: pageSize, cursor: this.#older }))
    const below = this.element.scrollHeight - this.element.scrollTop
    const turns = (tasks ?? []).filter(({ id }) => !this.#turns.some((turn) => turn.task.id === id)).toReversed().map((task) => this.#turn(task))
    this.#turns.unshift(...turns)
    this.#list.prepend(...turns.map((turn) => turn.element))
    this.#setOlder(next)
    this.element.scrollTop = this.element.scrollHeight - below
    this.#changed()
  }

  /** @param {string | undefined} cursor */
  #setOlder(cursor) {
    this.#older = cursor
    this.#wantOlder = false
    fill(this.#top, cursor && button('Show earlier turns', () => this.#showOlder(), { class: 'quiet' }))
  }

  #showOlder() {
    this.#wantOlder = true
    return this.#sync()
  }

  /** @param {Task} task */
  #turn(task) { return new TurnView(task, () => this.#changed()) }

  /** @param {Task[]} tasks oldest first */
  #put(tasks) {
    for (const task of tasks) {
      const known = this.#turns.find((turn) => turn.task.id === task.id)
      if (known) {
        known.live.accept(task)
        continue
      }
      const at = this.#turns.findLastIndex((turn) => Date.parse(turn.task.createdAt) <= Date.parse(task.createdAt)) + 1
      const turn = this.#turn(task)
      this.#list.insertBefore(turn.element, this.#turns[at]?.element ?? null)
      this.#turns.splice(at, 0, turn)
    }
    this.#changed()
  }

  #changed() {
    if (this.#signal.aborted) return
    this.#turns.find((turn) => unfinished(turn.task.state))?.live.follow(this.#signal)
    this.#hooks.changed()
  }

  #watchScrolling() {
    const box = this.element
    let last = 0
    box.addEventListener('scroll', () => {
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8
      if (atEnd || box.scrollTop < last) this.#pinned = atEnd
      last = box.scrollTop
      if (!this.#pinned && box.scrollTop < 200 && this.#older && !this.#wantOlder) this.#showOlder()
    })
    // Unfolding something is no reason to scroll it out of sight.
    box.addEventListener('click', ({ target }) => {
      if (/** @type {Element} */ (target).closest('summary') && !this.active) this.#pinned = false
    })
    const sizes = new ResizeObserver(() => {
      if (this.#pinned) last = box.scrollTop = box.scrollHeight - box.clientHeight
    })
    sizes.observe(box)
    sizes.observe(this.#list)
    this.#signal.addEventListener('abort', () => sizes.disconnect())
  }
}
