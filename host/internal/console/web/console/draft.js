import { scope } from './session.js'

/**
 * What is written, attached and picked but not yet sent. It belongs to the window, and survives a reload.
 * @typedef {object} Draft
 * @property {string} [text]
 * @property {A2APart[]} [files]
 * @property {Choices} [choices]
 * @property {{id: string, content: string}} [attempt] the last message that may not have arrived
 */

/** @type {Map<string, Draft>} */
const drafts = new Map()

/** @param {string} context empty for a new conversation @returns {Draft} changed in place */
export function draftOf(context) {
  if (!drafts.has(context)) drafts.set(context, JSON.parse(sessionStorage.getItem(`${scope}:draft:${context}`) ?? '{}'))
  return /** @type {Draft} */ (drafts.get(context))
}

addEventListener('pagehide', () => {
  for (const [context, draft] of drafts) {
    const save = (/** @type {Draft} */ kept) => sessionStorage.setItem(`${scope}:draft:${context}`, JSON.stringify(kept))
    try {
      save(draft)
    } catch {
      save({ text: draft.text, choices: draft.choices }) // the files are more than the browser will keep
    }
  }
})
