import { el, fill, redraw } from '../picker/dom.js'
import { PillionPicker } from '../picker/pillion-picker.js'
import { cancel, send } from './a2a.js'
import { draftOf } from './draft.js'
import { base64, size, visible } from './format.js'
import { executorOf, href, store } from './store.js'
import { attempt, button, icon, messageOf } from './ui.js'

/** Well beyond what a host takes by default, and short of what would stall the page. */
const fileLimit = 50e6

/**
 * @typedef {object} Hooks
 * @property {() => string} folder
 * @property {(task: {id: string, contextId: string}) => void} sent
 * @property {(choices: Choices) => void} [picked]
 */

/** The message box, with its attachments and its picker. */
export class Composer {
  /** @type {Task | undefined} */
  #active
  #ready
  #sending = false
  #context
  #draft
  #hooks

  #picker = new PillionPicker()
  #text = el('textarea', { name: 'message', 'aria-label': 'Message', rows: 1 })
  #files = el('div', 'files')
  #buttons = el('div', 'buttons')
  #problem = el('p', { class: 'problem', role: 'alert' })
  #chooser = el('input', { type: 'file', multiple: true, hidden: true })
  element = el('div', 'composer',
    this.#problem, this.#files, this.#text,
    el('div', 'tools', button('Attach files', () => this.#chooser.click(), { icon: 'attach', bare: true }), this.#chooser, this.#picker, this.#buttons),
  )

  /** @param {string} context empty for a new conversation @param {AbortSignal} signal @param {Hooks} hooks */
  constructor(context, signal, hooks) {
    this.#context = context
    this.#hooks = hooks
    this.#ready = !context
    this.#draft = draftOf(context)
    this.#text.value = this.#draft.text ?? ''
    this.#text.oninput = () => { this.#draft.text = this.#text.value }
    this.#text.onkeydown = (event) => {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
      event.preventDefault()
      this.#send(this.#steers() && !event.altKey)
    }
    this.#wirePicker(signal)
    this.#wireFiles(signal)
    this.#draw()
  }

  focus() { this.#text.focus() }

  /** Adds to what is written. @param {string} text */
  suggest(text) {
    this.#write([this.#text.value, text].filter(Boolean).join('\n'))
    this.focus()
  }

  /** @param {Context} context @param {Task | undefined} active */
  update({ executor, model, effort, options }, active) {
    // It follows the conversation until someone picks in this window. Rights are never inherited.
    this.#picker.value = this.#draft.choices ?? { executor, model, effort, options, approvals: 'ask' }
    this.#picker.setAttribute('context-executor', executor)
    this.#active = active
    this.#ready = true
    this.#draw()
  }

  /** @param {AbortSignal} signal */
  #wirePicker(signal) {
    const picker = this.#picker
    let reading = false
    const read = () => {
      reading = true
      picker.catalog = store.catalog
      reading = false
      this.#hooks.picked?.(picker.value)
      this.#draw()
    }
    picker.value = this.#draft.choices ?? { approvals: 'ask' } // someone is here to answer
    picker.addEventListener('change', () => {
      if (reading || !this.#ready) return
      this.#draft.choices = picker.value
      this.#hooks.picked?.(picker.value)
    })
    picker.addEventListener('newconversation', () => {
      const { text, files } = this.#draft
      Object.assign(draftOf(''), { choices: picker.value }, text && { text }, files && { files })
      Object.assign(this.#draft, { text: '', files: [] })
      this.#ready = false
      location.hash = href(this.#hooks.folder() ? { cwd: this.#hooks.folder() } : {})
    })
    store.addEventListener('change', read, { signal })
    read()
  }

  /** @param {AbortSignal} signal */
  #wireFiles(signal) {
    const attach = (/** @type {FileList | null | undefined} */ files) => attempt(async () => {
      for (const file of [...files ?? []]) {
        if (file.size > fileLimit) throw new Error(`${file.name} is ${size(file.size)}, too large to attach. Name its path instead.`)
        // Browsers guess a type from the name, and take TypeScript for video. The host looks at the content.
        const part = { raw: await base64(file), filename: file.name, mediaType: /^image\/(?!svg)/.test(file.type) ? file.type : undefined }
        this.#draft.files = [...this.#draft.files ?? [], part]
        this.#draw()
      }
    })
    this.#chooser.onchange = () => attach(this.#chooser.files).then(() => { this.#chooser.value = '' })
    this.#text.onpaste = (event) => {
      if (!event.clipboardData?.files.length) return
      event.preventDefault()
      attach(event.clipboardData.files)
    }
    for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
      addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes('Files')) return
        event.preventDefault()
        this.element.classList.toggle('target', type === 'dragover')
        if (type === 'drop') attach(event.dataTransfer.files)
      }, { signal })
    }
  }

  #steers() {
    const task = this.#active
    return Boolean(task && task.state !== 'submitted' && !task.turn.operation && executorOf(task.turn.executor)?.capabilities.steer)
  }

  /** @param {string} text */
  #write(text) { this.#text.value = this.#draft.text = text }

  /** Nothing leaves the box until the host has taken it. @param {boolean} steer */
  async #send(steer) {
    const draft = this.#draft
    const [text, files = []] = [this.#text.value, draft.files]
    if (this.#sending || !this.#ready || (!text.trim() && files.length === 0)) return
    const picked = this.#picker.value
    const message = {
      contextId: this.#context || undefined,
      taskId: steer ? this.#active?.id : undefined,
      parts: [...text.trim() ? [{ text }] : [], ...files],
      choices: steer ? { steer } : { ...picked, cwd: (!this.#context && this.#hooks.folder()) || undefined },
    }
    // The same message keeps its id, so trying again after a lost answer runs nothing twice.
    const content = JSON.stringify([text, files.map((file) => [file.filename, file.raw?.length]), message.taskId, message.choices])
    if (draft.attempt?.content !== content) draft.attempt = { id: crypto.randomUUID(), content }
    this.#sending = true
    fill(this.#problem)
    try {
      const task = await send({ messageId: draft.attempt.id, ...message })
      this.#write(this.#text.value.startsWith(text) ? this.#text.value.slice(text.length) : this.#text.value)
      Object.assign(draft, { attempt: undefined, files: draft.files?.filter((file) => !files.includes(file)) })
      if (!this.#context) {
        draftOf(task.contextId).choices = picked
        draft.choices &&= { ...picked, sandbox: undefined } // the next conversation keeps the model, and not the rights
      }
      this.#hooks.sent(task)
    } catch (error) {
      fill(this.#problem, messageOf(error))
    }
    this.#sending = false
    this.#draw()
  }

  #draw() {
    const [active, steers, files = []] = [this.#active?.id, this.#steers(), this.#draft.files]
    this.#text.placeholder = steers ? 'Steer this turn, or queue the next' : active ? 'Queue the next turn' : 'Describe a task, or ask a question'
    const submit = (/** @type {boolean} */ steer) => () => this.#send(steer).then(() => this.focus())
    redraw(this.#buttons, [active, steers], () => active ? [
      button('Queue', submit(false), { title: 'Send once this turn has ended (Alt+Enter)' }),
      steers && button('Steer', submit(true), { title: 'Add to the running turn (Enter)' }),
      button('Stop', () => cancel(active).then(() => this.focus()), { icon: 'stop', bare: true, class: 'stop' }),
    ] : [
      button('Send', submit(false), { icon: 'send', bare: true, class: 'primary' }),
    ])
    const detach = (/** @type {number} */ i) => () => {
      this.#draft.files = this.#draft.files?.toSpliced(i, 1)
      this.#draw()
      this.focus()
    }
    redraw(this.#files, files.map((file) => file.filename), () => files.map(({ filename = '' }, i) => el('span', 'attachment',
      icon('file'), visible(filename), button(`Remove ${filename}`, detach(i), { icon: 'close', bare: true }),
    )))
  }
}
