import { h } from './dom.js';
import { wallClock } from './format.js';
import { problem } from './widgets.js';

// dialog asks before an action. If submit fails, it stays open with the error and with what was typed.
export function dialog({ title, content, verb, destructive, submit }) {
  const errors = h('div');
  const confirm = verb && h('button', { class: destructive ? 'destructive' : 'primary' }, verb);
  const onsubmit = async event => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      box.close();
    } catch (error) {
      errors.replaceChildren(problem(error));
      confirm.disabled = false;
    }
  };
  const onkeydown = event => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) confirm?.click();
  };
  const dismiss = h('button', { type: 'button', onclick: () => box.close() }, verb ? 'Go back' : 'Close');
  const box = h('dialog', { 'aria-label': title, onclose: () => box.remove() },
    h('form', { onsubmit, onkeydown }, h('h1', title), content, errors, h('footer', dismiss, confirm)));
  document.body.append(box);
  box.showModal();
  return box;
}

export const field = (label, hint, control) => h('label', h('span', label, hint && h('span.muted', ` ${hint}`)), control);

export const text = (name, more) => h('input', { name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...more });

// The value is no child, in which control characters would be spelled out and then sent back so.
export const lines = (name, { value = '', ...more } = {}) =>
  Object.assign(h('textarea', { name, rows: 5, autocapitalize: 'off', spellcheck: 'false', ...more }), { value });

export const moment = (name, time) => h('input', { name, type: 'datetime-local', step: 1, required: true, max: '9999-12-31T23:59:59', value: wallClock(time) });

// choice takes each option as its value and its label.
export const choice = (name, options, chosen, more) => h('select', { name, ...more },
  options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));

export const tagsOf = typed => typed.split('\n').map(line => line.trim()).filter(Boolean);
