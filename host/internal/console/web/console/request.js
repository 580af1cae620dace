import { el } from '../picker/dom.js'
import { reply } from './a2a.js'
import { editViews } from './diff.js'
import { schemaFields } from './fields.js'
import { relative, visible } from './format.js'
import { attempt, button, icon } from './ui.js'

const titles = {
  command: 'Run this command?',
  file_change: 'Make these changes?',
  permissions: 'Grant these permissions for this turn?',
  tool: 'Use this tool?',
  question: 'The agent has a question',
  elicitation: 'A tool asks for input',
}

/** Says in one line what a request is about. @param {AgentRequest} request @param {string} [cwd] */
export function subject({ command, changes, questions, title, kind }, cwd) {
  return visible(command || changes?.map((change) => relative(change.path, cwd)).join(', ') || questions?.[0]?.text || title || kind)
}

/**
 * The card on which a person approves, declines or answers. It takes no focus, so that a key meant
 * for the message box approves nothing.
 * @param {Task} task
 * @param {AgentRequest} request
 * @param {() => Promise<void>} answered
 */
export function requestCard(task, request, answered) {
  const questions = (request.questions ?? []).map(questionField)
  const content = schemaFields(request.schema)
  const approval = questions.length === 0 && content.elements.length === 0
  /** @param {Omit<Reply, 'id'>} answer */
  const send = async (answer) => {
    if (card.inert) return
    card.dispatchEvent(new Event('answered', { bubbles: true }))
    card.inert = true
    await reply(task, { id: request.id, ...answer }).finally(() => { card.inert = false })
    await answered()
  }
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault()
    if (questions.length > 0) attempt(() => send({ answers: Object.fromEntries(questions.map((q) => [q.id, [q.value()]])) }))
    else attempt(() => send({ decision: 'accept', content: approval ? undefined : content.value() }))
  }
  const card = el('form', { class: 'request', 'aria-label': titles[request.kind], onsubmit },
    el('h2', '', titles[request.kind]),
    request.title && el('p', '', request.title),
    request.reason && el('p', 'why', request.reason),
    request.command && el('pre', '', visible(request.command)),
    request.cwd && el('p', 'note', icon('folder'), visible(request.cwd)),
    ...editViews(request.changes ?? [], task.turn.cwd, true),
    request.details !== undefined && el('pre', '', visible(JSON.stringify(request.details, null, 2))),
    ...questions.map((q) => q.element),
    ...content.elements,
    el('div', 'actions',
      request.unsandboxed && el('p', 'caution', icon('warn'), 'This may reach outside the sandbox.'),
      button('Decline', () => send({ decision: 'decline' })),
      // The second half of a double click must not approve the request that comes next.
      el('button', { class: 'primary', onclick: (/** @type {MouseEvent} */ event) => event.detail > 1 && event.preventDefault() }, approval ? 'Approve' : 'Answer'),
    ),
  )
  return card
}

/** A question takes one of its choices, or other words. @param {Question} question */
function questionField({ id, text, choices = [], secret }) {
  const radios = choices.map((choice) => el('input', { type: 'radio', name: id, value: choice.label, onchange: () => { words.value = ''; words.required = false } }))
  const hint = choices.length > 0 ? 'Something else' : 'Your answer'
  const words = el('input', {
    type: secret ? 'password' : 'text', required: true, autocomplete: 'off', placeholder: hint, 'aria-label': hint,
    oninput: () => {
      for (const radio of radios) radio.checked = false
      words.required = true
    },
  })
  const element = el('fieldset', {},
    el('legend', '', text),
    ...choices.map((choice, i) => el('label', 'choice', radios[i], el('span', '', choice.label, choice.description && el('small', '', choice.description)))),
    words,
  )
  return { id, element, value: () => radios.find((radio) => radio.checked)?.value ?? words.value }
}
