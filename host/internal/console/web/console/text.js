import { el, fill } from '../picker/dom.js'

const blockSize = 4096

/** Plain text that grows. It is kept in blocks, so that the browser lays out only the last again. */
export class LongText {
  element = el('div', 'plain')
  #text = ''
  #closed = 0 // the length of all blocks but the last

  /** @param {string} text */
  show(text) {
    if (text === this.#text) return
    if (!text || !text.startsWith(this.#text)) {
      fill(this.element)
      this.#closed = 0
    }
    this.#text = text
    if (!text) return
    let last = this.element.lastElementChild ?? this.element.appendChild(el('div'))
    while (text.length - this.#closed > blockSize) {
      const most = text.slice(this.#closed, this.#closed + blockSize).replace(/[\ud800-\udbff]$/, '')
      last.textContent = most.slice(0, most.lastIndexOf('\n') + 1 || most.lastIndexOf(' ') + 1 || most.length)
      last.className = 'closed'
      this.#closed += last.textContent.length
      last = this.element.appendChild(el('div'))
    }
    last.textContent = text.slice(this.#closed)
  }
}
