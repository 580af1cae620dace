import { el } from '../picker/dom.js'
import { renew, token } from './session.js'

/** A call that the host refused, or with the code "offline" one that it did not answer. */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message)
    this.code = code
  }
}

/** @param {unknown} error @param {...string} codes */
export const refused = (error, ...codes) => error instanceof Refusal && codes.includes(error.code)

const offline = () => new Refusal('offline', 'The host cannot be reached.')

/**
 * Calls the host, signing in again if it has restarted. Paths are relative, so that the console
 * works below any prefix.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 */
export async function request(method, path, body, signal) {
  const send = (/** @type {string} */ secret) => fetch(path, {
    method, signal, body: JSON.stringify(body),
    headers: { Authorization: `Bearer ${secret}`, 'A2A-Version': '1.0', ...(method !== 'GET' && { 'Content-Type': 'application/json' }) },
  })
  const used = token()
  const response = await send(used)
    .then(async (first) => first.status === 401 && await renew(used) ? send(token()) : first)
    .catch(() => Promise.reject(offline()))
  if (response.ok) return response
  if (response.status === 401) dispatchEvent(new Event('signedout'))
  const refusal = await response.json().catch(() => Promise.reject(offline())) // a proxy's own page
  throw new Refusal(refusal.code, refusal.message ?? refusal.error?.message)
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  const response = await request(method, path, body)
  return response.status === 204 ? undefined : response.json().catch(() => Promise.reject(offline()))
}

/** @param {string} path @param {Record<string, string | number | boolean | undefined>} [query] */
export function get(path, query = {}) {
  const params = new URLSearchParams(Object.entries(query).filter(([, value]) => value).map(([name, value]) => [name, String(value)]))
  return call('GET', params.size > 0 ? `${path}?${params}` : path)
}

/** @param {string} id */
export const contextPath = (id) => `v1/contexts/${encodeURIComponent(id)}`

/** @param {string} task @param {number} item */
export const textPath = (task, item) => `v1/tasks/${task}/items/${item}/text`

/** Saves what a route serves, which a plain link could not: it would send no token. @param {string} path @param {string} name */
export async function download(path, name) {
  const content = await (await request('GET', path)).blob()
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }))
  el('a', { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
