/** @param {State | undefined} state */
export const unfinished = (state) => state === 'submitted' || state === 'working' || state === 'input-required'

/** @param {number} n */
export const count = (n) => n.toLocaleString('en', { notation: 'compact' })

/** @param {number} bytes */
export const size = (bytes) => bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000)
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}\u00a0s`
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** The time of day for today, and otherwise the date. @param {string} time */
export function when(time) {
  const date = new Date(time)
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString([], { timeStyle: 'short' })
  return date.toLocaleDateString([], { month: 'short', day: 'numeric' })
}

/** @param {string} path */
export const basename = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path

/** Shortens a path that lies in a folder. @param {string} path @param {string} [folder] */
export const relative = (path, folder) => folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path

/**
 * Spells out the characters that could hide or reorder part of a command or a file name.
 * @param {string} text
 */
export const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Drops a terminal's colours and cursor moves. @param {string} text */
// eslint-disable-next-line no-control-regex -- they begin with the escape character
export const uncoloured = (text) => text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, '')

/** @param {ArrayBuffer | Blob} bytes @returns {Promise<string>} */
export function base64(bytes) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result).split(',')[1] ?? '')
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(new Blob([bytes]))
  })
}
