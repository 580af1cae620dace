import { label } from '../picker/choices.js'
import { el } from '../picker/dom.js'
import { relative, visible } from './format.js'
import { button } from './ui.js'

/** How many lines are drawn at a time. */
const batch = 500

/**
 * Says what each line of a unified diff is. The counts of a hunk tell a removed "-- x" from a header.
 * @param {string} diff
 */
function classify(diff) {
  let left = 0
  return diff.replace(/\r?\n$/, '').split(/\r?\n/).map((text) => {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))?/.exec(text)
    if (hunk) left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1)
    if (hunk || (left <= 0 && /^(diff|index|new file|deleted file|\+\+\+|---) /.test(text)) || text.startsWith('\\')) return { text, kind: 'meta' }
    const kind = text.startsWith('+') ? 'added' : text.startsWith('-') ? 'removed' : ''
    left -= kind ? 1 : 2
    return { text, kind }
  })
}

/** @param {string} diff */
export function diffView(diff) {
  const lines = classify(diff)
  const shown = el('div')
  const more = button('Show more lines', draw, { class: 'quiet' })
  function draw() {
    shown.append(...lines.splice(0, batch).map(({ text, kind }) => el('div', kind, visible(text) || ' ')))
    more.hidden = lines.length === 0
  }
  draw()
  return el('div', { class: 'lines', tabindex: 0 }, shown, more)
}

/** @param {Edit[]} edits @param {string | undefined} cwd @param {boolean} named whether a plain edit needs its path shown */
export function editViews(edits, cwd, named) {
  return edits.flatMap(({ path, action, movedTo, diff }) => [
    (named || movedTo || action === 'delete') && el('p', 'edit', label(action), el('code', '', visible([path, movedTo].flatMap((p) => p ? relative(p, cwd) : []).join(' → ')))),
    diff && diffView(diff),
  ])
}

/** Counts a diff's added and removed lines. @param {string} diff */
export function tally(diff) {
  const lines = classify(diff)
  const [added, removed] = ['added', 'removed'].map((kind) => lines.filter((line) => line.kind === kind).length)
  return el('span', 'tally', el('span', 'added', `+${added}`), el('span', 'removed', `−${removed}`))
}
