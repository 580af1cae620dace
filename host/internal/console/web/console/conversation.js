import { el, fill, redraw } from '../picker/dom.js'
import { call, contextPath, refused } from './api.js'
import { Composer } from './composer.js'
import { executorOf, href, store } from './store.js'
import { Transcript } from './transcript.js'
import { bar, button, dialog, icon } from './ui.js'

/**
 * The view of one conversation.
 * @param {HTMLElement} view
 * @param {string} id
 * @param {AbortSignal} signal ends the view
 */
export function conversation(view, id, signal) {
  const head = el('div', 'head')
  const transcript = new Transcript(id, signal, { changed: draw, failed })
  const composer = new Composer(id, signal, {
    folder: () => transcript.context?.cwd ?? '',
    sent: (task) => transcript.show(task.id),
  })
  transcript.element.addEventListener('suggest', (event) => composer.suggest(/** @type {CustomEvent} */ (event).detail))
  transcript.element.addEventListener('answered', () => composer.focus())
  store.addEventListener('change', draw, { signal })
  fill(view, bar(head), transcript.element, el('div', 'dock', composer.element))
  composer.focus()

  function draw() {
    const { context, active } = transcript
    if (!context) return
    const title = context.title || 'Untitled'
    const forks = executorOf(context.executor)?.capabilities.fork
    document.title = `${active?.state === 'input-required' ? 'Needs you: ' : ''}${title} · Pillion`
    composer.update(context, active)
    redraw(head, [title, context.cwd, context.archived, forks], () => [
      el('h1', { title }, title),
      context.archived && el('span', 'pill', 'Archived'),
      el('span', { class: 'path', title: context.cwd }, context.cwd && icon('folder'), el('span', '', context.cwd)),
      ...actions(context, Boolean(forks)),
    ])
  }

  /** @param {unknown} error */
  function failed(error) {
    if (!refused(error, 'not_found', 'task_not_found')) throw error
    fill(view, bar(), el('div', 'welcome', el('h1', '', 'This conversation is gone'), el('a', { href: href() }, 'Start a new one')))
  }
}

/** @param {Context} context @param {boolean} forks */
function actions({ id, title, archived }, forks) {
  const path = contextPath(id)
  const fork = async () => { location.hash = href({ context: (await call('POST', `${path}/fork`)).id }) }
  const rename = () => {
    const name = el('input', { name: 'title', value: title, required: true, autocomplete: 'off' })
    dialog('Rename conversation', [el('label', 'field', 'Title', name)], { verb: 'Rename', submit: () => call('PATCH', path, { title: name.value }) })
    name.select()
  }
  const remove = () => dialog('Delete this conversation?', [el('p', '', 'Its transcript is deleted for good. Files that it changed stay as they are.')], {
    verb: 'Delete', danger: true,
    submit: async () => {
      await call('DELETE', path)
      location.hash = href()
    },
  })
  return [
    forks && button('Fork', fork, { icon: 'fork', bare: true }),
    button('Rename', rename, { icon: 'rename', bare: true }),
    button(archived ? 'Unarchive' : 'Archive', () => call('PATCH', path, { archived: !archived }), { icon: 'archive', bare: true }),
    button('Delete', remove, { icon: 'delete', bare: true }),
  ]
}
