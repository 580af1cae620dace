/** Three missed keep-alives: the connection is dead, though nobody closed it. */
const silence = 50_000

/**
 * Yields the JSON data of a response's server-sent events. EventSource cannot send a token.
 * @param {Response} response
 * @returns {AsyncGenerator<any>}
 */
export async function* events(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader()
  const close = () => reader.cancel().catch(() => {})
  let rest = ''
  try {
    for (;;) {
      const timer = setTimeout(close, silence)
      const { value, done } = await reader.read().finally(() => clearTimeout(timer))
      if (done) return
      const lines = value.split('\n')
      lines[0] = rest + lines[0]
      rest = lines.pop() ?? ''
      for (const line of lines) if (line.startsWith('data:')) yield JSON.parse(line.slice('data:'.length))
    }
  } finally {
    close()
  }
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds))

/**
 * Reports a host's catalog now and after each change, and why whenever it cannot, until aborted.
 * @param {URL} url of /v1/catalog
 * @param {string} token
 * @param {AbortSignal} signal
 * @param {(news: {catalog?: Catalog, problem?: string}) => void} report
 */
export async function watchCatalog(url, token, signal, report) {
  const get = async (/** @type {URL} */ address) => {
    const response = await fetch(address, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} })
    if (response.ok) return response
    const refusal = await response.json().catch(() => ({}))
    throw new Error(refusal.message ?? `The host answered ${response.status}.`)
  }
  const read = async () => report({ catalog: await (await get(url)).json() })
  for (; !signal.aborted; await sleep(2000)) {
    try {
      await read()
      if (!url.pathname.endsWith('/v1/catalog')) return
      for await (const change of events(await get(new URL('events', url)))) {
        if (change.type === 'reset' || change.type === 'catalog') await read()
      }
    } catch (error) {
      if (!signal.aborted) report({ problem: error instanceof TypeError ? 'The host cannot be reached.' : /** @type {Error} */ (error).message })
    }
  }
}
