// No cookie holds a token, since every port of this machine would receive it. A token from a code
// ends with its host. What outlasts a restart is a key that scripts can use but not read.

import { base64 } from './format.js'

/** Tells apart hosts under different paths of one origin. */
export const scope = `pillion:${new URL('.', location.href).pathname}`

/** Whether this window uses a token that was typed in. That one does not end, so only the window keeps it. */
export const typed = () => sessionStorage.getItem(scope) !== null

export const token = () => sessionStorage.getItem(scope) ?? localStorage.getItem(scope) ?? ''

/** @param {string} secret */
export const useToken = (secret) => sessionStorage.setItem(scope, secret)

/** Signs in with the one-time code from `pillion open`. @param {string} code */
export async function redeem(code) {
  // In a browser that cannot make or keep a key, the session ends with the host.
  const pair = await navigator.locks.request(`${scope}:key`, ownKey).catch(() => undefined)
  const refusal = await signIn({ code, key: pair && await publicKey(pair) })
  if (refusal && !token()) throw new Error(refusal)
}

/**
 * Gets a token from a host that has restarted, and reports whether it could.
 * @param {string} refused the token that no longer works
 */
export function renew(refused) {
  return navigator.locks.request(`${scope}:renew`, async () => {
    if (token() !== refused) return true
    const pair = typed() ? undefined : await storedKey()
    if (!pair) return false
    const { challenge } = await (await fetch('v1/signin')).json()
    const signature = await crypto.subtle.sign('Ed25519', pair.privateKey, new TextEncoder().encode(challenge))
    return !await signIn({ key: await publicKey(pair), signature: await base64(signature) })
  })
}

/**
 * Forgets the token and the key.
 * @param {(key?: string) => Promise<unknown>} revoke makes the host forget them too
 */
export async function signOut(revoke) {
  const pair = await storedKey()
  await revoke(pair && await publicKey(pair)).catch(() => {}) // a key that nobody holds admits nobody
  if (pair) await keys((store) => store.delete(scope))
  sessionStorage.clear()
  localStorage.removeItem(scope)
}

/** @param {object} proof @returns {Promise<string>} why it was refused, if it was */
async function signIn(proof) {
  const response = await fetch('v1/signin', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(proof) })
  const answer = await response.json()
  if (!response.ok) return answer.message
  localStorage.setItem(scope, answer.token)
  sessionStorage.removeItem(scope)
  return ''
}

/** @returns {Promise<CryptoKeyPair | undefined>} */
const storedKey = () => keys((store) => store.get(scope)).catch(() => undefined)

async function ownKey() {
  const pair = await storedKey() ?? /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey('Ed25519', false, ['sign', 'verify']))
  await keys((store) => store.put(pair, scope))
  return pair
}

/** @param {CryptoKeyPair} pair */
const publicKey = async (pair) => base64(await crypto.subtle.exportKey('raw', pair.publicKey))

/** @param {(store: IDBObjectStore) => IDBRequest} use */
async function keys(use) {
  const opening = indexedDB.open('pillion')
  opening.onupgradeneeded = () => opening.result.createObjectStore('keys')
  const database = await outcome(opening)
  return outcome(use(database.transaction('keys', 'readwrite').objectStore('keys'))).finally(() => database.close())
}

/** @param {IDBRequest} request @returns {Promise<any>} */
const outcome = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result)
  request.onerror = () => reject(request.error)
})
