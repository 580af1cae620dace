import { el, fill, redraw } from '../picker/dom.js'
import { sleep } from '../picker/feed.js'
import { call, get } from './api.js'
import { onChange } from './changes.js'
import { basename, when } from './format.js'
import { signOut } from './session.js'
import { executorOf, href, place, store } from './store.js'
import { button, coalesced, icon, logo } from './ui.js'

const activity = { submitted: 'Queued', working: 'Working', 'input-required': 'Needs you' }

/** The conversations, with search. In a narrow window it is a drawer over `main`. @param {HTMLElement} main */
export function sidebar(main) {
  /** @type {Context[]} */
  let contexts = []
  let [pages, archived] = [1, false]

  const load = coalesced(async () => {
    /** @type {Map<string, Context>} one may move to another page while they are read */
    const found = new Map()
    let cursor
    for (let page = 0; page === 0 || (cursor && page < pages); page++) {
      const answer = await get('v1/contexts', { search: search.value.trim(), archived, cursor })
      for (const context of answer.contexts) found.set(context.id, context)
      cursor = answer.next
    }
    contexts = [...found.values()]
    more.hidden = !cursor
    store.folders = [...new Set([...contexts.flatMap((c) => c.cwd ?? []), ...store.folders])]
    draw()
    await sleep(100) // a busy host changes more often than is worth drawing
  })
  const restart = () => {
    pages = 1
    load()
  }

  const search = el('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search conversations', 'aria-keyshortcuts': 'Control+K Meta+K', oninput: restart })
  const [list, empty] = [el('ul'), el('p', 'empty')]
  const more = button('Show more', () => { pages++; return load() }, { class: 'quiet' })
  more.hidden = true
  const heading = el('h2', '', 'Conversations')
  const health = el('a', { href: '#status', class: 'row' })
  const archive = button('Show archived', () => {
    archived = !archived
    archive.ariaPressed = String(archived)
    heading.textContent = archived ? 'Archived' : 'Conversations'
    restart()
  }, { icon: 'archive', bare: true })
  archive.ariaPressed = 'false'

  function draw() {
    drawEntries(list, contexts)
    fill(empty, contexts.length === 0 && (search.value ? 'Nothing matches.' : 'None yet.'))
    const all = store.catalog?.executors ?? []
    const ready = all.filter((e) => e.readiness === 'ready').length
    health.ariaCurrent = place().has('status') ? 'page' : null
    fill(health, icon('pulse'), 'Status', el('span', `pill ${ready === all.length ? 'ready' : 'warn'}`, `${ready} of ${all.length} ready`))
  }

  /** @param {boolean} open */
  function drawer(open) {
    const was = nav.classList.contains('open')
    nav.classList.toggle('open', open)
    main.inert = open
    if (open) search.focus()
    else if (was) /** @type {HTMLElement | null} */ (main.querySelector('.menu'))?.focus()
  }

  const leave = async () => {
    await signOut((key) => call('POST', 'v1/signout', { key }))
    location.reload()
  }
  const nav = el('nav', { 'aria-label': 'Conversations', onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === 'Escape' && drawer(false) },
    el('div', 'brand', logo(), 'Pillion', button('Close', () => drawer(false), { icon: 'close', bare: true, class: 'menu' })),
    el('a', { href: href(), class: 'row new' }, icon('compose'), 'New conversation'),
    el('div', 'search', icon('search'), search),
    el('div', 'heading', heading, archive),
    el('div', 'conversations', list, empty, more),
    el('div', 'foot', health, button('Sign out', leave, { icon: 'leave', bare: true })),
  )
  const narrow = matchMedia('(width < 760px)')
  narrow.onchange = () => drawer(false)
  nav.addEventListener('click', ({ target }) => (target === nav || /** @type {Element} */ (target).closest('a')) && drawer(false))
  addEventListener('drawer', () => drawer(true))
  addEventListener('hashchange', draw)
  addEventListener('keydown', (event) => {
    if (event.key !== 'k' || !(event.ctrlKey || event.metaKey)) return
    event.preventDefault()
    drawer(narrow.matches)
    search.select()
  })
  store.addEventListener('change', draw)
  onChange(({ type }) => ['reset', 'context', 'task'].includes(type) && load())
  load()
  return nav
}

/**
 * Brings a list up to date, keeping the links that stay: one may have the focus, or be half clicked.
 * @param {HTMLElement} list
 * @param {Context[]} contexts
 */
function drawEntries(list, contexts) {
  const old = new Map([...list.children].map((row) => [row.getAttribute('data-id'), row]))
  const rows = contexts.map(({ id }) => old.get(id) ?? el('li', { 'data-id': id }, el('a', { href: href({ context: id }) })))
  for (const row of old.values()) if (!rows.includes(row)) row.remove()
  contexts.forEach(({ id, title, executor, cwd, updatedAt, activeState }, i) => {
    if (list.children[i] !== rows[i]) list.insertBefore(rows[i], list.children[i] ?? null)
    const link = rows[i].children[0]
    const where = [executorOf(executor)?.displayName ?? executor, cwd && basename(cwd)].filter(Boolean).join(' · ')
    const doing = activity[/** @type {keyof typeof activity} */ (activeState)]
    link.ariaCurrent = id === place().get('context') ? 'page' : null
    redraw(link, [title, where, doing ?? updatedAt], () => [
      el('span', 'title', title || 'Untitled'),
      el('span', 'where', where),
      doing ? el('span', `when ${activeState}`, doing) : el('time', { class: 'when', datetime: updatedAt }, when(updatedAt)),
    ])
  })
}
