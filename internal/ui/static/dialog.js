import { h } from './dom.js';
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
