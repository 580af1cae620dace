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
  let [pages, more, archived] = [1, false, false]

  const load = coalesced(async () => {
    const found = []
    let cursor
    for (let page = 0; page === 0 || (cursor && page < pages); page++) {
      const answer = await get('v1/contexts', { search: search.value.trim(), archived, cursor })
      found.push(...answer.contexts ?? [])
      cursor = answer.next
    }
    [contexts, more] = [found, Boolean(cursor)]
    store.folders = [...new Set([...contexts.flatMap((c) => c.cwd ?? []), ...store.folders])]
    draw()
    await sleep(100) // a busy host changes more often than is worth drawing
  })
  const restart = () => {
    pages = 1
    load()
  }

  const search = el('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search conversations', 'aria-keyshortcuts': 'Control+K Meta+K', oninput: restart })
  const list = el('div', 'conversations')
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
    const current = place().get('context')
    const empty = search.value ? 'Nothing matches.' : 'None yet.'
    redraw(list, [contexts, more, current, empty], () => [
      contexts.length > 0 ? el('ul', {}, ...contexts.map((c) => el('li', {}, entry(c, c.id === current)))) : el('p', 'empty', empty),
      more && button('Show more', () => { pages++; return load() }, { class: 'quiet' }),
    ])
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
    list,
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

/** @param {Context} context @param {boolean} current */
function entry(context, current) {
  const doing = activity[/** @type {keyof typeof activity} */ (context.activeState)]
  return el('a', { href: href({ context: context.id }), 'aria-current': current && 'page', 'data-key': context.id },
    el('span', 'title', context.title || 'Untitled'),
    el('span', 'where', [executorOf(context.executor)?.displayName ?? context.executor, context.cwd && basename(context.cwd)].filter(Boolean).join(' · ')),
    doing ? el('span', `when ${context.activeState}`, doing) : el('time', { class: 'when', datetime: context.updatedAt }, when(context.updatedAt)),
  )
}
