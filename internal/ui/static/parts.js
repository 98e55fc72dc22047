// Payloads and stacks. The server sends each only when asked, and then only its beginning.

import { download, read } from './api.js';
import { h } from './dom.js';
import { size } from './format.js';
import { redraw } from './route.js';
import { copy, icon, problem, toast } from './widgets.js';

const labels = { input: 'Input', customStatus: 'Custom status', output: 'Result', stack: 'Stack' };
const small = 2048, remembered = 500, deepest = 20;

const unfolded = new Set(), fetched = new Map();

// parts shows those of an event or, if source has no position, of the instance as of an event count.
export const parts = (source, sizes, peek = true) => Object.keys(labels).filter(name => sizes[name]).map(name => part(source, name, sizes[name], peek));

function part({ hub, asOf, ...where }, name, bytes, peek) {
  const parameters = { ...where, part: name }, key = JSON.stringify([hub, parameters]), isOpen = unfolded.has(key);
  const version = name === 'input' ? 0 : asOf;
  const content = isOpen || peek && bytes <= small && name !== 'stack' ? want(key, version, hub, parameters) : {};
  const toggle = () => {
    if (!unfolded.delete(key)) unfolded.add(key);
    if (content.error) fetched.delete(key);
    redraw();
  };
  return h('.part', { 'data-key': name, class: isOpen && 'unfolded' },
    h('button.opener', { onclick: toggle, 'aria-expanded': String(isOpen) },
      icon('chevron'), h('span.name', labels[name]), h('code.preview', !isOpen && content.text?.slice(0, 300)), h('span.size', size(bytes))),
    isOpen && body(hub, parameters, content));
}

// want returns what is known of a part, and fetches it if that is not of this version.
function want(key, version, hub, parameters) {
  if (!fetched.has(key)) {
    if (fetched.size >= remembered) fetched.delete(fetched.keys().next().value);
    fetched.set(key, { version: NaN });
  }
  const content = fetched.get(key);
  if (content.version !== version) {
    content.version = version;
    read(hub, 'part', parameters).then(answer => ({ ...answer, error: null }), error => ({ error })).then(answer => {
      if (content.version === version) Object.assign(content, answer);
      redraw();
    });
  }
  return content;
}

function body(hub, parameters, { text, clipped, error }) {
  if (error) return problem(error);
  if (text === undefined) return h('p.loading', 'Loading…');
  const isStack = parameters.part === 'stack';
  const save = async () => {
    const href = URL.createObjectURL(await download(hub, parameters));
    h('a', { href, download: `${parameters.part}.${isStack ? 'txt' : 'json'}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return h('.body',
    h('pre', { tabindex: 0, class: isStack && 'unwrapped' }, isStack ? text : indented(text)),
    h('.actions',
      !clipped && h('button', { onclick: () => copy(text) }, 'Copy'),
      h('button', { onclick: () => save().catch(failure => toast(failure.message)) }, 'Download'),
      clipped && h('span.muted', 'This is the beginning. The download has it all.'),
      text.startsWith('{"$encoded":"') && h('span.muted', 'A codec has encoded this, and the page has no key.')));
}

// indented lays out JSON token by token, so that it can be cut short and no number is rounded.
function indented(json) {
  let depth = 0;
  const newLine = (by = 0) => `\n${'  '.repeat(Math.min(Math.max(depth += by, 0), deepest))}`;
  return json.replace(/("(?:[^"\\]|\\.)*"?)|\s+|(\{\}|\[\])|[{}[\],:]/g, (token, string, nothing) => string ?? nothing ?? (
    '{['.includes(token) ? token + newLine(1) : '}]'.includes(token) ? newLine(-1) + token : { ',': `,${newLine()}`, ':': ': ' }[token] ?? ''));
}
