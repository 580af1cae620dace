/** What people read in place of an id. */
const words = new Map([
  ['read-only', 'Read only'],
  ['workspace-write', 'Edit folder'],
  ['danger-full-access', 'Full access'],
  ['ask', 'Ask me'],
  ['xhigh', 'Extra high'],
  ['auth_required', 'Login needed'],
])

/** Turns an id such as "api_key" or "userCode" into words. @param {string} id */
export const label = (id) => words.get(id) ?? id
  .replace(/(?<=[a-z])[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
  .replaceAll('_', ' ')
  .replace(/\b(api|id|url)\b|^./g, (part) => part.toUpperCase())

const explanations = new Map([
  ['read-only', 'Commands can read files, and change none.'],
  ['workspace-write', 'Commands can change files in the conversation’s folder.'],
  ['danger-full-access', 'Commands can do all that you can, on this machine and the network.'],
  ['decline', 'What needs approval is refused.'],
  ['ask', 'The turn waits for your approval.'],
])

/** @param {string[]} ids */
const explained = (ids) => ids.map((id) => ({ id, description: explanations.get(id) ?? '' }))

/**
 * @typedef {object} Setting One choice that comes with a model.
 * @property {string} key "effort", "sandbox", "approvals", or an option's id
 * @property {boolean} [option]
 * @property {string} name
 * @property {Value[]} values
 * @property {string} value empty for an option that is left to the agent
 */

/**
 * Finds what a wish comes to in a catalog. What is not on offer gives way to the default, but a
 * named executor never does: a conversation cannot change it.
 * @param {Catalog | undefined} catalog
 * @param {Choices} wish
 * @returns {{value: Choices, settings: Setting[], executor?: Executor, model?: Model}}
 */
export function resolve(catalog, wish) {
  const executor = catalog?.executors.find((e) => e.id === (wish.executor ?? catalog.defaultExecutor))
  if (!executor) return { value: { ...wish }, settings: [] }
  // It has yet to say what it offers, so the host must judge the wish.
  if (executor.readiness !== 'ready' && executor.models.length === 0) return { value: { ...wish, executor: executor.id }, settings: [], executor }
  const model = executor.models.find((m) => m.id === wish.model) ?? executor.models.find((m) => m.id === executor.defaultModel)

  /** @type {(key: string, name: string, values: Value[], ...wanted: unknown[]) => Setting} */
  const setting = (key, name, values, ...wanted) => ({ key, name, values, value: String(wanted.find((id) => values.some((v) => v.id === id)) ?? '') })
  const settings = [
    setting('effort', 'Effort', model?.efforts ?? [], wish.effort, executor.preferredEffort, model?.defaultEffort),
    setting('sandbox', 'Sandbox', explained(executor.sandboxes), wish.sandbox, executor.defaultSandbox),
    setting('approvals', 'Approvals', explained(executor.approvals), wish.approvals, executor.defaultApprovals),
    ...(model?.options ?? []).map((o) => {
      const values = o.default ? o.values : [{ id: '', description: o.description }, ...o.values]
      return { ...setting(o.id, o.displayName || label(o.id), values, wish.options?.[o.id], o.default), option: true }
    }),
  ].filter((s) => s.values.length > 0)

  /** @type {Choices} */
  const value = { executor: executor.id, ...(model && { model: model.id }) }
  return { value: settings.reduce((all, s) => choose(all, s, s.value), value), settings, executor, model }
}

/**
 * Returns the choices with one setting changed. An empty option is null, since one that is left
 * out would keep the conversation's last value.
 * @param {Choices} choices
 * @param {Setting} setting
 * @param {string} id
 * @returns {Choices}
 */
export function choose(choices, { key, option }, id) {
  if (option) return { ...choices, options: { ...choices.options, [key]: id || null } }
  return id ? { ...choices, [key]: id } : choices
}

/**
 * Lists an executor's models that match every word of a search. An executor without models is
 * offered as one model with no id.
 * @param {Executor} executor
 * @param {string} search
 * @param {Choices} picked shown even if it is hidden
 * @returns {Pick<Model, 'id' | 'displayName' | 'description'>[]}
 */
export function matching(executor, search, picked) {
  const shown = executor.models.filter((m) => !m.hidden || (executor.id === picked.executor && m.id === picked.model))
  const all = shown.length > 0 ? shown : [{ id: '', displayName: executor.displayName, description: 'Its own model' }]
  const wanted = search.toLowerCase().split(/\s+/)
  return all.filter((m) => {
    const text = `${executor.id} ${executor.displayName} ${m.id} ${m.displayName}`.toLowerCase()
    return wanted.every((word) => text.includes(word))
  })
}
