// The host renders Markdown. A long text is cut into sections, so that only its last is rendered
// again as it grows.

import { el } from '../picker/dom.js'
import { sleep } from '../picker/feed.js'
import { call } from './api.js'
import { onChange } from './changes.js'
import { LongText } from './text.js'
import { button } from './ui.js'

const sectionSize = 4000

/** The most characters that are rendered as one section. The host takes 64 KiB, and each is at most three bytes. */
const sectionLimit = 21_000

/** The page's policy allows this one way to turn a string into elements. */
const markup = globalThis.trustedTypes?.createPolicy('markdown', { createHTML: (html) => html }) ?? { createHTML: String }

/** @type {Set<Section>} */
const waiting = new Set()
let rendering = false

async function renderWaiting() {
  if (rendering) return
  rendering = true
  await sleep(0) // for the rest of the page's texts
  try {
    for (; waiting.size > 0; await sleep(50)) {
      let size = 0 // small enough to draw within a frame or two, and never less than one section
      const batch = [...waiting].slice(0, 100).filter((section) => (size += section.source.length) <= sectionLimit)
      const texts = batch.map((section) => section.source)
      const { html } = await call('POST', 'v1/markdown', { texts })
      batch.forEach((section, i) => section.rendered(texts[i], html[i]))
    }
  } catch {
    // The texts stay plain until the host is back.
  }
  rendering = false
}

onChange(({ type }) => type === 'reset' && renderWaiting())

/** Its text is rendered as far as the limit. What is beyond that, or not yet rendered at all, is plain. */
class Section {
  source = ''
  #text = ''
  #done = '' // the source of #html
  #html = el('div', 'markdown')
  #plain = new LongText()
  element = el('div', '', this.#html, this.#plain.element)

  /** @param {string} text */
  show(text) {
    if (text === this.#text) return
    this.#text = text
    const most = text.slice(0, sectionLimit)
    this.source = most === text ? text : most.slice(0, most.lastIndexOf('\n') + 1)
    if (!this.source.startsWith(this.#done)) this.rendered('', '')
    if (this.source !== this.#done) {
      waiting.add(this)
      renderWaiting()
    }
    this.#drawRest()
  }

  /** @param {string} source @param {string} html */
  rendered(source, html) {
    if (source === this.source) waiting.delete(this)
    if (!this.source.startsWith(source)) return
    this.#done = source
    this.#html.innerHTML = markup.createHTML(html)
    finish(this.#html)
    this.#drawRest()
  }

  #drawRest() {
    const awaited = this.#done && this.source === this.#text // a moment's wait is better than a jump
    this.#plain.show(awaited ? '' : this.#text.slice(this.#done.length))
  }
}

/** Fits rendered Markdown into the page. @param {HTMLElement} root */
function finish(root) {
  for (const heading of root.querySelectorAll('h1, h2, h3, h4, h5, h6')) heading.ariaLevel = '2'
  for (const box of root.querySelectorAll('input')) box.ariaLabel = box.checked ? 'Done' : 'Not done'
  for (const table of root.querySelectorAll('table')) table.tabIndex = 0
  for (const pre of root.querySelectorAll('pre')) {
    const code = pre.textContent
    const frame = el('div', 'code', button('Copy code', () => navigator.clipboard.writeText(code), { icon: 'copy', bare: true }))
    pre.tabIndex = 0
    pre.replaceWith(frame)
    frame.prepend(pre)
  }
}

/**
 * Finds where the section that begins at `from` ends: at the first paragraph or heading, outside
 * fenced code, once it is long enough.
 * @param {string} text
 * @param {number} from
 */
function sectionEnd(text, from) {
  let fence = ''
  for (const match of text.slice(from).matchAll(/^ *(`{3,}|~{3,})(.*)$|(?<=\n\n)(?=[\p{L}#]|\*\*)/gmu)) {
    const [, marks, rest] = match
    if (!fence && match.index >= sectionSize && (!marks || match[0].startsWith(marks))) return from + match.index
    if (marks && !fence && !rest.includes('`')) fence = marks
    else if (marks?.startsWith(fence) && !rest.trim()) fence = ''
  }
  return -1
}

/** Markdown from an agent, which may still be growing. */
export class Prose {
  element = el('div', 'prose')
  #settled = '' // the text of all sections but the last
  #last = this.#open()

  /** @param {string} text */
  show(text) {
    if (!text.startsWith(this.#settled)) {
      this.element.replaceChildren()
      this.#settled = ''
      this.#last = this.#open()
    }
    for (let end; (end = sectionEnd(text, this.#settled.length)) >= 0; this.#last = this.#open()) {
      this.#last.show(text.slice(this.#settled.length, end))
      this.#settled = text.slice(0, end)
    }
    this.#last.show(text.slice(this.#settled.length))
  }

  #open() {
    const section = new Section()
    this.element.append(section.element)
    return section
  }
}
