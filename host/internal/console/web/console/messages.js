import { el } from '../picker/dom.js'
import { download, request } from './api.js'
import { visible } from './format.js'
import { subject } from './request.js'
import { button, icon } from './ui.js'

const pictures = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']

/**
 * Draws one message of a task's history. A request has no view here: its card or its reply shows it.
 * @param {Task} task
 * @param {number} index
 */
export function messageView(task, index) {
  const history = task.history ?? []
  const { role, parts } = history[index]
  if (role === 'agent') return undefined
  const reply = index > 0 && parts.find((part) => part.data?.reply)?.data?.reply
  if (!reply) return el('div', index === 0 ? 'said' : 'said later', ...parts.map((part) => partView(task, part)))
  if (reply.decision === 'decline') return undefined // the turn has an item for that

  const asked = history.flatMap((message) => message.parts).find((part) => part.data?.request?.id === reply.id)?.data?.request
  const answers = Object.values(reply.answers ?? {}).flat().join(', ')
  const verb = reply.answers || reply.content ? 'You answered' : 'You approved'
  return el('p', 'note', icon('check'), verb, el('span', 'subject', answers || (asked && subject(asked, task.turn.cwd))))
}

/** @param {Task} task @param {Part} part */
function partView(task, part) {
  const stored = part.file && `v1/tasks/${task.id}/files/${part.file}`
  if (pictures.includes(part.mediaType ?? '') && (stored || part.bytes)) {
    const image = el('img', { alt: part.name || 'Attached image', src: !stored && `data:${part.mediaType};base64,${part.bytes}` })
    if (stored) load(image, stored).catch(() => {}) // its name stands in for it
    return image
  }
  if (stored) return button(visible(part.name || 'Long text'), () => download(stored, part.name || 'message.txt'), { icon: 'file', class: 'attachment' })
  if (part.name || part.bytes || part.url) return el('span', 'attachment', icon('file'), visible(part.name || part.url?.slice(0, 200) || 'File'))
  return el('p', '', part.text ?? JSON.stringify(part.data))
}

/** @param {HTMLImageElement} image @param {string} path */
async function load(image, path) {
  image.src = URL.createObjectURL(await (await request('GET', path)).blob())
  await image.decode().finally(() => URL.revokeObjectURL(image.src))
}
