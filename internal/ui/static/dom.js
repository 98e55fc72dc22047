// Views build elements with h, and patch brings the page in line with them. Text only ever becomes a text node.

const shapes = new Set(['svg', 'path']);

// Characters that are invisible, or that reorder the text around them.
const unprintable = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

export const printable = text => String(text).replace(unprintable, c => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

// h('a.quiet', {href}, 'text') makes an element. Children that are null, undefined, false or '' are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = shapes.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag || 'div');
  const { class: more, style, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  if (more || classes.length) element.setAttribute('class', [...classes, more].filter(Boolean).join(' '));
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

const handlers = ['onclick', 'onchange', 'oninput', 'onsubmit', 'onkeydown'];

const identity = node => node.dataset?.key ?? node.nodeName + (node.classList?.[0] ?? '');

// patch changes only what differs, so that a refresh keeps the focus, the selection and what is being typed.
export function patch(shown, wanted) {
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  const { value } = wanted;
  const takesValue = shown.matches('select') || shown.matches('input') && shown.defaultValue !== wanted.defaultValue;
  patchAttributes(shown, wanted);
  const spare = Map.groupBy(shown.childNodes, identity);
  const pairs = [...wanted.childNodes].map(child => [spare.get(identity(child))?.shift(), child]);
  for (const left of spare.values()) left.forEach(child => child.remove());
  let next = shown.firstChild;
  for (const [old, child] of pairs) {
    if (old) patch(old, child);
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? child, next);
  }
  if (takesValue && shown !== document.activeElement) shown.value = value;
}

function patchAttributes(shown, wanted) {
  for (const { name } of [...shown.attributes]) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) continue;
    if (name === 'style') shown.style.cssText = value; // the page's policy refuses the attribute
    else shown.setAttribute(name, value);
  }
  for (const name of handlers) shown[name] = wanted[name];
}
