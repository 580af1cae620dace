import { el, fill } from '../picker/dom.js'
import { refused } from './api.js'
import { followChanges, onChange } from './changes.js'
import { conversation } from './conversation.js'
import { redeem, scope, token, typed, useToken } from './session.js'
import { sidebar } from './sidebar.js'
import { status } from './status.js'
import { href, place, readHost } from './store.js'
import { icon, logo, messageOf } from './ui.js'
import { welcome } from './welcome.js'

/** Takes the code out of the address, and so out of history, before it is used. */
async function redeemCode() {
  const here = place()
  const code = here.get('code')
  if (!code) return
  here.delete('code')
  history.replaceState(null, '', here.size > 0 ? href(Object.fromEntries(here)) : location.pathname)
  await redeem(code)
}

/** @param {string} problem */
function signInView(problem) {
  const secret = el('input', { type: 'password', name: 'token', required: true, autocomplete: 'off' })
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault()
    useToken(secret.value.trim())
    location.reload()
  }
  fill(document.body, el('main', 'signin',
    logo(),
    el('h1', '', 'Sign in to Pillion'),
    el('p', '', 'Run this on the host’s machine. It opens the console, signed in.'),
    el('pre', '', 'pillion open'),
    el('form', { onsubmit }, el('label', 'field', 'Or use a token, in this window only', secret), el('button', '', 'Sign in')),
    el('p', { class: 'problem', role: 'alert' }, problem),
  ))
}

function consoleView() {
  const view = el('div', 'view')
  const banner = el('div', { class: 'banner', role: 'status' })
  const main = el('main', {}, banner, view)
  fill(document.body, sidebar(main), main)

  let shown = new AbortController()
  const route = () => {
    shown.abort()
    shown = new AbortController()
    const here = place()
    const context = here.get('context')
    if (here.has('status')) status(view, shown.signal)
    else if (context) conversation(view, context, shown.signal)
    else welcome(view, here.get('cwd') ?? '', shown.signal)
  }
  addEventListener('hashchange', () => place().has('code') || route())
  addEventListener('signedout', () => location.reload(), { once: true })
  onChange(({ type }) => {
    if (type !== 'offline') fill(banner)
    else if (!banner.firstChild) fill(banner, icon('warn'), 'The host cannot be reached. This page rejoins it when it is back.')
  })
  followChanges()
  route()
}

async function start() {
  addEventListener('hashchange', () => place().has('code') && location.reload())
  // Another window has signed in or out.
  addEventListener('storage', (event) => event.key === scope && !typed() && !(event.newValue && document.querySelector('nav')) && location.reload())
  try {
    if (!isSecureContext) throw new Error('The console needs HTTPS, or an address on this machine such as 127.0.0.1.')
    await redeemCode()
    if (!token()) return signInView('')
    await readHost()
    consoleView()
  } catch (error) {
    const unknown = refused(error, 'unauthenticated')
    signInView(!unknown ? messageOf(error) : typed() ? 'The host does not accept that token.' : 'This browser is no longer signed in.')
    if (unknown) sessionStorage.removeItem(scope)
  }
}

start()
