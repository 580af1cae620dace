/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. A string child is always text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [attributes] a class name, or attributes and `onEVENT` listeners
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value))
    else if (value === true) element.setAttribute(name, '')
    else if (value !== false && value !== undefined && value !== null) element.setAttribute(name, String(value))
  }
  return fill(element, ...children)
}

/**
 * Replaces an element's children, leaving out the falsy ones.
 * @template {ParentNode} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)))
  return parent
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap()

/**
 * Fills an element anew only if `from` differs from last time, so that selection and scrolling
 * survive. Focus returns to the element with the same `data-key`.
 * @param {Element} parent
 * @param {unknown} from
 * @param {() => Child[]} children
 */
export function redraw(parent, from, children) {
  const now = JSON.stringify([from])
  if (drawn.get(parent) === now) return
  drawn.set(parent, now)
  const key = parent.querySelector(':focus')?.getAttribute('data-key')
  fill(parent, ...children())
  if (key) /** @type {HTMLElement | null} */ (parent.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus()
}
