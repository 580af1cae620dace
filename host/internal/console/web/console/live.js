import { sleep } from '../picker/feed.js'
import { subscribe } from './a2a.js'
import { get } from './api.js'
import { withConnection } from './changes.js'
import { unfinished } from './format.js'

/**
 * A task that stays up to date. Its state comes from /v1, and while it works its items come from
 * its A2A stream, which begins with a snapshot: so joining at any moment loses nothing.
 */
export class LiveTask {
  #following = false
  #streaming = false
  #changed

  /** @param {Task} task @param {() => void} changed */
  constructor(task, changed) {
    this.task = task
    this.#changed = changed
  }

  /** Takes in a reading, unless a later one has overtaken it. @param {Task} task */
  accept(task) {
    const known = this.task
    if (!unfinished(known.state) || (unfinished(task.state) && Date.parse(task.updatedAt) < Date.parse(known.updatedAt))) return
    const items = this.#streaming && unfinished(task.state) ? known.items : task.items
    // A stream that is still open writes to the old object, which an ended task leaves behind.
    this.task = Object.assign(unfinished(task.state) ? known : {}, task, { items, request: task.request })
    this.#changed()
  }

  async read() { this.accept(await get(`v1/tasks/${this.task.id}`)) }

  /** Follows the task while it works. Without a connection to spare, it reads it each second. @param {AbortSignal} signal */
  async follow(signal) {
    const working = () => !signal.aborted && (this.task.state === 'working' || this.task.state === 'submitted')
    if (this.#following) return
    for (this.#following = true; working();) {
      const pause = sleep(1000)
      await withConnection(signal, (held) => {
        this.#streaming = true
        return subscribe(this.task, held, this.#changed)
      }).catch(() => {}) // the reading below says what became of it
      const due = this.#streaming || !document.hidden
      this.#streaming = false
      if (due && !signal.aborted && unfinished(this.task.state)) await this.read().catch(() => {})
      if (working()) await pause
    }
    this.#following = false
  }
}
