// What all views share: the catalog, who is signed in, and where the window is.

import { get } from './api.js'
import { onChange } from './changes.js'
import { coalesced } from './ui.js'

/** It emits `change` after each new reading. */
export const store = Object.assign(new EventTarget(), {
  /** @type {Catalog | undefined} */
  catalog: undefined,
  /** @type {HostInfo | undefined} */
  host: undefined,
  /** @type {string[]} those of recent conversations */
  folders: [],
})

export async function readHost() {
  [store.catalog, store.host] = await Promise.all([get('v1/catalog'), get('v1/host')])
  store.dispatchEvent(new Event('change'))
}

const refresh = coalesced(readHost)
onChange(({ type }) => (type === 'reset' || type === 'catalog') && refresh())

/** @param {string | undefined} id */
export const executorOf = (id) => store.catalog?.executors.find((e) => e.id === id)

/** The address of a view: `context`, `status`, or a new conversation with an optional `cwd`. @param {Record<string, string>} [view] */
export const href = (view = {}) => `#${new URLSearchParams(view)}`

export const place = () => new URLSearchParams(location.hash.slice(1))
