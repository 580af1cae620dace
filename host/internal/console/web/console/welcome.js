import { el, fill } from '../picker/dom.js'
import { Composer } from './composer.js'
import { executorOf, href, store } from './store.js'
import { bar, icon, logo } from './ui.js'

/**
 * The view that begins a conversation.
 * @param {HTMLElement} view
 * @param {string} cwd the folder to offer
 * @param {AbortSignal} signal ends the view
 */
export function welcome(view, cwd, signal) {
  document.title = 'Pillion'
  const workspaces = store.host?.workspaces ?? []
  const known = el('datalist', { id: 'folders' })
  const folder = el('input', {
    name: 'cwd', list: 'folders', value: cwd || workspaces[0], placeholder: 'The folder to work in', spellcheck: 'false', autocomplete: 'off',
    onfocus: () => fill(known, ...[...new Set([...workspaces, ...store.folders])].map((path) => new Option(path))),
    onchange: () => history.replaceState(null, '', href({ cwd: folder.value })),
  })
  const where = el('label', 'folder', icon('folder'), 'Folder', folder, known)
  const composer = new Composer('', signal, {
    folder: () => where.hidden ? '' : folder.value.trim(),
    picked: ({ executor }) => { where.hidden = Boolean(executorOf(executor)?.capabilities.remote) },
    sent: ({ contextId }) => { location.hash = href({ context: contextId }) },
  })
  fill(view, bar(), el('div', 'welcome', logo(), el('h1', '', 'What shall we work on?'), composer.element, where))
  composer.focus()
}
