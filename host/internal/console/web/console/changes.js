// A browser opens six connections to one origin, for all of its windows together. So one window
// holds /v1/events and tells the others, and only a few hold a task's stream.

import { events, sleep } from '../picker/feed.js'
import { request } from './api.js'
import { scope, typed } from './session.js'

const taskStreams = 3

/** @typedef {Change | {type: 'offline', contextId?: undefined}} News */

const local = new EventTarget()

/** @param {(news: News) => void} listener @param {AbortSignal} [signal] */
export function onChange(listener, signal) {
  local.addEventListener('news', (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal })
}

/** Follows the host's changes for as long as the page lives, rejoining a host that went away. */
export async function followChanges() {
  // A typed token may be another principal's, whose changes are its own.
  const name = `${scope}:changes:${typed() ? crypto.randomUUID() : ''}`
  const windows = new BroadcastChannel(name)
  const hear = (/** @type {News} */ detail) => local.dispatchEvent(new CustomEvent('news', { detail }))
  const tell = (/** @type {News} */ news) => {
    windows.postMessage(news)
    hear(news)
  }
  windows.onmessage = (event) => hear(event.data)
  const lead = async () => {
    for await (const change of events(await request('GET', 'v1/events'))) tell(change)
  }
  // The wait is outside the lock, so that a background window's slow timers hold up no other.
  for (; ; await sleep(1000)) {
    await navigator.locks.request(name, () => lead().catch(() => {}))
    tell({ type: 'offline' })
  }
}

/**
 * Runs `stream` if this window is in sight and a connection can be spared, until either ends.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} stream
 */
export async function withConnection(signal, stream) {
  if (document.hidden) return
  const done = new AbortController()
  document.addEventListener('visibilitychange', () => done.abort(), { signal: done.signal })
  try {
    for (let slot = 0, held = false; slot < taskStreams && !held; slot++) {
      await navigator.locks.request(`pillion:stream:${slot}`, { ifAvailable: true }, async (lock) => {
        held = lock !== null
        if (held) await stream(AbortSignal.any([signal, done.signal]))
      })
    }
  } finally {
    done.abort()
  }
}
