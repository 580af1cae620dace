import { label } from '../picker/choices.js'
import { el } from '../picker/dom.js'

/**
 * Draws the fields of an object's JSON Schema, for a tool's question or an operation's parameters.
 * Its value leaves out the empty ones.
 * @param {Schema | undefined} schema
 */
export function schemaFields(schema) {
  const fields = Object.entries(schema?.properties ?? {}).map(([name, property]) => {
    const { input, value } = control(name, property, Boolean(schema?.required?.includes(name)))
    return { name, value, element: el('label', 'field', property.title ?? label(name), input, property.description && el('small', '', property.description)) }
  })
  return {
    elements: fields.map((field) => field.element),
    value: () => Object.fromEntries(fields.map((field) => [field.name, field.value()]).filter(([, value]) => value !== undefined)),
  }
}

/** @param {string} name @param {Schema} schema @param {boolean} required @returns {{input: HTMLElement, value: () => unknown}} */
function control(name, schema, required) {
  const type = [schema.type].flat().find((one) => one !== 'null') ?? 'string'
  const choices = schema.enum?.map((value) => ({ const: value, title: undefined })) ?? schema.oneOf
  if (choices) {
    const all = required ? choices : [{ const: undefined, title: 'Default' }, ...choices]
    const input = el('select', { name }, ...all.map((c) => new Option(c.title ?? label(String(c.const)), String(c.const), false, c.const === schema.default)))
    return { input, value: () => all[input.selectedIndex].const }
  }
  if (type === 'boolean') {
    const input = el('input', { name, type: 'checkbox', checked: schema.default === true })
    return { input, value: () => input.checked }
  }
  const numeric = type === 'number' || type === 'integer'
  const secret = schema.writeOnly || /key|token|secret|password/i.test(name)
  const input = el('input', {
    name, required, autocomplete: 'off', type: numeric ? 'number' : secret ? 'password' : 'text', step: type === 'number' && 'any',
    value: typeof schema.default === 'object' ? JSON.stringify(schema.default) : schema.default,
    placeholder: !numeric && type !== 'string' && `A JSON ${type}`,
  })
  const read = numeric ? Number : type === 'string' ? String : JSON.parse
  return { input, value: () => input.value === '' ? undefined : read(input.value) }
}
