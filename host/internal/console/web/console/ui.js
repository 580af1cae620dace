import { el } from '../picker/dom.js'

/** @import {Child} from '../picker/dom.js' */

/** Strokes on a grid of 16. */
const icons = {
  archive: 'M2 3h12v3H2zM3 6v7h10V6M6.5 9h3',
  attach: 'M8 3v10M3 8h10',
  ban: 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M4 4l8 8',
  check: 'm3 8.5 3.5 3.5L13 4.5',
  close: 'm4 4 8 8M12 4l-8 8',
  command: 'm3 4 4 4-4 4M9 12h4',
  compose: 'M7 3H3v10h10V9M7 9l.5-2.5L12 2l2 2-4.5 4.5z',
  copy: 'M6 6h8v8H6zM10 3.5V2H2v8h1.5',
  delete: 'M2.5 4h11M6 4V2h4v2M4 4l.5 10h7L12 4',
  diff: 'M8 2v7M4.5 5.5h7M4.5 13h7',
  file: 'M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5',
  folder: 'M2 3.5h4L7.5 5H14v8H2z',
  fork: 'M4 2v3l4 4 4-4V2M8 9v5',
  leave: 'M6 2.5H3v11h3M7 8h7m-3-3 3 3-3 3',
  menu: 'M2.5 4h11M2.5 8h11M2.5 12h11',
  plan: 'M7 4h7M7 8h7M7 12h7M2.5 4h1M2.5 8h1M2.5 12h1',
  pulse: 'M1.5 8h3L6.5 3l3 10 2-5h3',
  rename: 'm2.5 13.5.7-3.2L11.5 2 14 4.5l-8.3 8.3z',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0m-1.2 3.3L14 14',
  send: 'M8 13V3M3.5 7.5 8 3l4.5 4.5',
  stop: 'M4 4h8v8H4z',
  thought: 'm8 2 1.5 4.5L14 8 9.5 9.5 8 14 6.5 9.5 2 8l4.5-1.5z',
  tool: 'm8 2 5.5 3v6L8 14l-5.5-3V5zM2.5 5 8 8l5.5-3M8 8v6',
  warn: 'm8 2 6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
}

/** @typedef {keyof typeof icons} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ['svg', 'path'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag))
  svg.setAttribute('viewBox', '0 0 16 16')
  svg.ariaHidden = 'true'
  path.setAttribute('d', icons[name])
  svg.append(path)
  return svg
}

export const logo = () => el('img', { class: 'logo', src: 'console/logo.svg', alt: '' })

/**
 * Makes a button that ignores presses while its action runs, and shows the action's failure.
 * @param {string} text
 * @param {() => unknown} action
 * @param {{class?: string, icon?: Icon, bare?: boolean, title?: string}} [look] bare shows only the icon
 */
export function button(text, action, look = {}) {
  const self = el('button', {
    type: 'button', class: `${look.class ?? ''} ${look.bare ? 'bare' : ''}`.trim(), 'data-key': text,
    title: look.title ?? (look.bare && text), 'aria-label': look.bare && text,
    onclick: async () => {
      if (self.ariaDisabled) return
      self.ariaDisabled = 'true'
      await attempt(action)
      self.ariaDisabled = null
    },
  }, look.icon && icon(look.icon), !look.bare && text)
  return self
}

/** Runs an action, and shows its failure. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action()
  } catch (error) {
    toast(messageOf(error))
  }
}

/** @param {unknown} error */
export const messageOf = (error) => error instanceof Error ? error.message : String(error)

/** @param {string} text */
function toast(text) {
  document.querySelector('.toast')?.remove()
  const note = el('div', { class: 'toast', role: 'alert', popover: 'auto' }, icon('warn'), el('span', '', text))
  document.body.append(note)
  note.showPopover()
  setTimeout(() => note.remove(), 12_000)
}

/**
 * Shows a modal form until `submit` succeeds or the user leaves.
 * @param {string} title
 * @param {Child[]} body
 * @param {{verb?: string, danger?: boolean, submit?: () => unknown}} [action] without one it only informs
 */
export function dialog(title, body, { verb, danger, submit } = {}) {
  const problem = el('p', { class: 'problem', role: 'alert' })
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault()
    try {
      await submit?.()
      self.close()
    } catch (error) {
      problem.textContent = messageOf(error)
    }
  }
  /** @type {HTMLDialogElement} */
  const self = el('dialog', { 'aria-label': title, onclose: () => self.remove() },
    el('form', { onsubmit },
      el('h2', '', title), ...body, problem,
      el('div', 'actions', button(verb ? 'Cancel' : 'Close', () => self.close()), verb && el('button', danger ? 'danger' : 'primary', verb)),
    ),
  )
  document.body.append(self)
  self.showModal()
  return self
}

/**
 * Shows what went wrong, and what to do. The host's messages put commands in backticks.
 * @param {string} title
 * @param {(string | undefined)[]} lines
 * @param {string} [tone]
 */
export function failure(title, lines, tone = '') {
  const line = (/** @type {string} */ text) => el('p', '', ...text.split(/`([^`]+)`/).map((part, i) => i % 2 ? el('code', '', part) : part))
  return el('div', `failure ${tone}`, icon('warn'), el('div', '', el('b', '', title), ...lines.map((text) => text && line(text))))
}

/** The bar above a view. @param {...Child} children */
export function bar(...children) {
  const menu = button('Conversations', () => dispatchEvent(new Event('drawer')), { icon: 'menu', bare: true, class: 'menu' })
  return el('header', 'bar', menu, ...children)
}

/**
 * Returns a function that runs `work`, or if that is running, runs it once more afterwards.
 * @param {() => Promise<unknown>} work
 */
export function coalesced(work) {
  let [running, wanted] = [false, false]
  return async () => {
    wanted = true
    if (running) return
    for (running = true; wanted;) {
      wanted = false
      await work().catch((error) => error.code === 'offline' || toast(messageOf(error))) // the banner tells of that
    }
    running = false
  }
}
