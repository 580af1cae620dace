import { choose, label, matching, resolve } from './choices.js'
import { el, fill, redraw } from './dom.js'
import { watchCatalog } from './feed.js'
import { style } from './style.js'

/** @import {Setting} from './choices.js' */

/**
 * Picks an executor, a model and what goes with them. Its `value`, and the `detail` of its `change`
 * event, is the metadata.pillion to send.
 *
 * Give it either `src` and `token`, or `catalog`. While `context-executor` names a conversation's
 * executor, it asks before it picks another's model, and then emits `newconversation`.
 */
export class PillionPicker extends HTMLElement {
  static observedAttributes = ['src', 'context-executor']

  /** @type {Catalog | undefined} */
  #catalog
  /** @type {Choices} */
  #wish = {}
  /** @type {{executor: Executor, model: string} | undefined} a pick that awaits a yes */
  #proposed
  /** @type {AbortController | undefined} */
  #watching
  #token = ''
  #problem = ''
  #emitted = '{}'
  #cursor = 0

  #trigger = el('button', { type: 'button', class: 'trigger', part: 'trigger', 'aria-haspopup': 'dialog', onclick: () => this.open() })
  #search = el('input', {
    type: 'search', role: 'combobox', placeholder: 'Search models', 'aria-label': 'Search models', 'aria-controls': 'models', autocomplete: 'off',
    oninput: () => { this.#draw(); this.#point(0) },
    onkeydown: (/** @type {KeyboardEvent} */ event) => this.#navigate(event),
  })
  #list = el('div', { id: 'models', role: 'listbox', 'aria-label': 'Models', tabindex: '-1', onfocus: () => this.#search.focus() })
  #notice = el('div', { class: 'notice', role: 'status' })
  #settings = el('div', 'settings')
  #dialog = el('dialog', {
    part: 'panel', 'aria-label': 'Model and settings',
    onclick: (/** @type {Event} */ event) => event.target === this.#dialog && this.#dialog.close(),
    onchange: (/** @type {Event} */ event) => event.stopPropagation(),
  }, el('div', 'panel',
    el('div', 'models', this.#search, this.#notice, this.#list),
    this.#settings,
  ))

  constructor() {
    super()
    const root = this.attachShadow({ mode: 'open', delegatesFocus: true })
    root.adoptedStyleSheets = [style]
    root.append(this.#trigger, this.#dialog)
    // A page may have set these before this module loaded.
    for (const name of /** @type {const} */ (['token', 'value', 'catalog'])) {
      if (!Object.hasOwn(this, name)) continue
      const early = this[name]
      Reflect.deleteProperty(this, name)
      Reflect.set(this, name, early)
    }
  }

  get catalog() { return this.#catalog }
  set catalog(catalog) {
    this.#catalog = catalog
    this.#problem = ''
    this.#update()
  }

  get token() { return this.#token }
  set token(token) {
    this.#token = token
    this.#watch()
  }

  get value() { return this.#resolve().value }
  set value(choices) {
    this.#wish = { ...choices }
    this.#emitted = JSON.stringify(this.value) // the page knows what it has set
    this.#draw()
  }

  connectedCallback() { this.#watch() }
  disconnectedCallback() { this.#watching?.abort() }

  /** @param {string} name */
  attributeChangedCallback(name) {
    if (name === 'src') this.#watch()
    else this.#draw()
  }

  open() {
    this.#search.value = ''
    this.#proposed = undefined
    this.#draw()
    this.#dialog.showModal()
    this.#place()
    this.#point(this.#options().findIndex((option) => option.ariaSelected === 'true'))
  }

  #resolve() {
    return resolve(this.#catalog, { ...this.#wish, executor: this.getAttribute('context-executor') || this.#wish.executor })
  }

  #watch() {
    this.#watching?.abort()
    this.#draw()
    const src = this.getAttribute('src')
    if (!src || !this.isConnected) return
    this.#watching = new AbortController()
    watchCatalog(new URL(src, document.baseURI), this.#token, this.#watching.signal, ({ catalog, problem }) => {
      this.#catalog = catalog ?? this.#catalog
      this.#problem = problem ?? ''
      this.#update()
    })
  }

  #update() {
    this.#draw()
    const { value } = this
    if (this.#emitted === JSON.stringify(value)) return
    this.#emitted = JSON.stringify(value)
    this.dispatchEvent(new CustomEvent('change', { detail: value, bubbles: true }))
  }

  /** @param {Executor} executor @param {string} model */
  #pick(executor, model) {
    const bound = this.getAttribute('context-executor')
    this.#proposed = bound && bound !== executor.id ? { executor, model } : undefined
    if (!this.#proposed) {
      // Rights that were chosen for one agent are not passed to another.
      const { sandbox, approvals, options } = executor.id === this.value.executor ? this.#wish : { approvals: this.#wish.approvals }
      if (executor.id !== this.value.executor || model !== this.value.model) this.#wish = { executor: executor.id, model, sandbox, approvals, options }
    }
    this.#update()
    if (this.#proposed) this.#settings.querySelector('button')?.focus()
  }

  /** @param {Executor} executor @param {string} model */
  #startAnew(executor, model) {
    this.#wish = { executor: executor.id, model, approvals: this.#wish.approvals }
    this.#proposed = undefined
    this.removeAttribute('context-executor')
    this.#dialog.close()
    this.dispatchEvent(new CustomEvent('newconversation', { detail: this.value, bubbles: true }))
    this.#update()
  }

  #draw() {
    const { value, settings, executor, model } = this.#resolve()
    const state = this.#state(executor)
    const summary = settings.filter((s) => s.value && !s.option && s.key !== 'approvals')
    fill(this.#trigger,
      el('span', `dot ${state}`),
      el('span', 'name', model?.displayName || model?.id || executor?.displayName || (state === 'loading' ? 'Loading models…' : 'No model')),
      ...summary.map((s) => el('span', `detail ${s.value}`, label(s.value))),
      state !== 'ready' && state !== 'loading' && el('span', 'detail trouble', label(state)),
      el('span', 'caret'),
    )
    const groups = (this.#catalog?.executors ?? []).map((e) => ({ executor: e, models: matching(e, this.#search.value, value) })).filter((g) => g.models.length > 0)
    fill(this.#notice, this.#problem || (groups.length === 0 && (this.#catalog ? 'No model matches.' : 'Loading models…')))
    this.#list.hidden = groups.length === 0
    this.#search.ariaExpanded = String(groups.length > 0)
    const bound = this.getAttribute('context-executor')
    redraw(this.#list, [groups, value.executor, value.model, bound], () => groups.map((group, g) => this.#group(group.executor, group.models, `o${g}`, value)))
    this.#point(this.#cursor, false)
    const proposed = this.#proposed
    redraw(this.#settings, [settings, proposed], () => proposed ? this.#question(proposed.executor, proposed.model) : [
      ...settings.map((s) => this.#setting(s)),
      el('div', 'actions', el('button', { type: 'button', class: 'primary', 'data-key': 'done', onclick: () => this.#dialog.close() }, 'Done')),
    ])
  }

  /** @param {Executor | undefined} executor */
  #state(executor) {
    if (!this.#catalog) return this.#problem ? 'unavailable' : 'loading'
    if (executor?.readiness !== 'ready') return executor?.readiness ?? 'unavailable'
    return executor.stale || this.#problem ? 'stale' : 'ready'
  }

  /** @param {Executor} executor @param {ReturnType<typeof matching>} models @param {string} id @param {Choices} picked */
  #group(executor, models, id, picked) {
    const state = this.#state(executor)
    const bound = this.getAttribute('context-executor')
    const notes = [[executor.reason, executor.remedy].filter(Boolean).join('; '), bound && bound !== executor.id && 'Starts a new conversation']
    return el('div', { role: 'group', 'aria-labelledby': id },
      el('div', { id, class: 'group', role: 'presentation' },
        el('span', `dot ${state}`), el('b', '', executor.displayName), state !== 'ready' && el('span', 'trouble', label(state)),
        ...notes.map((note) => note && el('small', '', note)),
      ),
      ...models.map((model, m) => el('div', {
        id: `${id}-${m}`, role: 'option',
        'aria-selected': String(executor.id === picked.executor && model.id === (picked.model ?? '')),
        'aria-disabled': state === 'unavailable' && 'true',
        onclick: () => {
          this.#cursor = this.#options().findIndex((option) => option.id === `${id}-${m}`)
          if (state !== 'unavailable') this.#pick(executor, model.id)
        },
      }, el('span', '', model.displayName || model.id), model.description && el('small', '', model.description))),
    )
  }

  /** @param {Setting} setting */
  #setting(setting) {
    const name = `${setting.option ? 'options.' : ''}${setting.key}`
    const onchange = (/** @type {Event} */ event) => {
      const { executor, model } = this.value
      this.#wish = choose({ ...this.#wish, executor, model }, setting, /** @type {HTMLInputElement} */ (event.target).value)
      this.#update()
    }
    const hint = setting.values.find((v) => v.id === setting.value)?.description
    if (setting.option) {
      const values = setting.values.map((v) => new Option(v.id ? label(v.id) : 'Default', v.id, false, v.id === setting.value))
      return el('label', { class: 'option', title: hint }, setting.name, el('select', { name, 'data-key': name, onchange }, ...values))
    }
    return el('fieldset', {},
      el('legend', '', setting.name),
      el('div', 'chips', ...setting.values.map((v) => el('label', `chip ${v.id}`,
        el('input', { type: 'radio', name, value: v.id, checked: v.id === setting.value, 'data-key': `${name}=${v.id}`, onchange }), label(v.id),
      ))),
      el('small', '', hint),
    )
  }

  /** @param {Executor} executor @param {string} model */
  #question(executor, model) {
    const stay = () => {
      this.#proposed = undefined
      this.#draw()
      this.#search.focus()
    }
    return [
      el('p', { id: 'question' }, el('b', '', `Switch to ${executor.displayName}?`), el('small', '', 'A conversation stays with its agent, so this starts a new one. The one you leave is kept.')),
      el('div', 'actions',
        el('button', { type: 'button', class: 'primary', 'aria-describedby': 'question', onclick: () => this.#startAnew(executor, model) }, 'Start new conversation'),
        el('button', { type: 'button', onclick: stay }, 'Stay'),
      ),
    ]
  }

  #options() { return /** @type {HTMLElement[]} */ ([...this.#list.querySelectorAll('[role=option]')]) }

  /** @param {number} index @param {boolean} reveal */
  #point(index, reveal = true) {
    const options = this.#options()
    this.#cursor = Math.max(0, Math.min(index, options.length - 1))
    options.forEach((option, i) => option.classList.toggle('pointed', i === this.#cursor))
    const pointed = options[this.#cursor]
    if (pointed) this.#search.setAttribute('aria-activedescendant', pointed.id)
    else this.#search.removeAttribute('aria-activedescendant')
    if (reveal) pointed?.scrollIntoView({ block: 'nearest' })
  }

  /** @param {KeyboardEvent} event */
  #navigate(event) {
    const pointed = this.#options()[this.#cursor]
    if (event.isComposing) return
    if (event.key === 'ArrowDown') this.#point(this.#cursor + 1)
    else if (event.key === 'ArrowUp') this.#point(this.#cursor - 1)
    else if (event.key === 'Escape' || (event.key === 'Enter' && pointed?.ariaSelected === 'true')) this.#dialog.close()
    else if (event.key === 'Enter') pointed?.click()
    else return
    event.preventDefault()
  }

  /** Puts the panel above or below the button, and within the window. */
  #place() {
    const gap = 8
    const button = this.#trigger.getBoundingClientRect()
    const [above, below] = [button.top, innerHeight - button.bottom]
    this.#dialog.style.maxHeight = `${Math.max(above - 2 * gap, below - 2 * gap, 380)}px`
    const { offsetWidth: width, offsetHeight: height } = this.#dialog
    const top = above > below ? button.top - gap - height : button.bottom + gap
    this.#dialog.style.top = `${Math.max(gap, Math.min(top, innerHeight - height - gap))}px`
    this.#dialog.style.left = `${Math.max(gap, Math.min(button.left, innerWidth - width - gap))}px`
  }
}

customElements.define('pillion-picker', PillionPicker)
