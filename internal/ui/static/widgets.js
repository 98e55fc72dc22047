import { now } from './api.js';
import { h } from './dom.js';
import { ago, capital, count, countdown, dateTime, instant } from './format.js';
import { changed, go } from './route.js';

export const phases = ['Pending', 'Running', 'Suspended', 'Blocked', 'Completed', 'Failed', 'Cancelled', 'Terminated'];

export const isFinal = phase => phases.indexOf(phase) >= phases.indexOf('Completed');

export const pill = (label, tone = label) => h('span.pill', { class: tone }, label);

const icons = {
  activity: 'M9 2 3.5 9H8l-1 5 5.5-7H8z',
  child: 'M4 2.5V8a2 2 0 0 0 2 2h7M10 7l3 3-3 3',
  timer: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3l2 1.5',
  event: 'M2.5 4h11v8h-11zM2.5 4.5 8 9l5.5-4.5',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  rewind: 'M3 3v3.5h3.5M3.3 6.5A5 5 0 1 1 3.5 10.5',
  mark: 'M4 14V2.5M4 3h8l-2 3 2 3H4',
  chevron: 'm6 4 4 4-4 4',
  plus: 'M8 3v10M3 8h10',
  theme: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5.5l3-1.7M8 9l5.5-3M8 12.3l5.8-3.2',
  keys: 'M1.5 4h13v8h-13zM5 9.7h6M4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3',
};

export const icon = name => h('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('path', { d: icons[name] }));

export const iconButton = (name, label, onclick) => h('button.bare', { onclick, title: label, 'aria-label': label }, icon(name));

export const card = (title, ...content) => h('section.card', { 'data-key': title }, h('h2', title), content);

export const empty = (title, ...help) => h('.empty', h('strong', title), help.map(line => line && h('p', line)));

export const banner = (tone, ...content) => h('.banner', { class: tone }, content);

export const problem = error => h('.banner.bad', { role: 'alert' }, capital(error.message));

export const when = time => h('time', { datetime: time, title: dateTime(instant(time)) }, ago(now() - instant(time)));

export const due = time => h('time.due', { datetime: time, title: dateTime(instant(time)) }, countdown(instant(time) - now()));

export const fact = (label, value) => value && h('div', { 'data-key': label }, h('dt', label), h('dd', value));

// entry is a line of a card, with its actions at the side and any more below.
export const entry = (key, gist, actions, more) => h('.entry', { 'data-key': key }, h('.gist', gist), h('.actions', actions), more);

// table takes its columns as 'Title' or 'Title.class', and each row as its key and its cells.
export function table(columns, rows) {
  const parsed = columns.map(column => column.split('.'));
  const classOf = i => ({ class: parsed[i].slice(1).join(' ') });
  return h('table',
    h('thead', h('tr', parsed.map(([title], i) => h('th', classOf(i), title)))),
    h('tbody', rows.map(([key, ...cells]) => h('tr', { 'data-key': key }, cells.map((cell, i) => h('td', classOf(i), cell))))));
}

export const pageLink = (label, href) => h('a.button', { href, 'aria-disabled': !href && 'true' }, label);

// pager moves through a window of the server's. With no "from", the server follows the end.
export function pager({ from, size, total, items }, noun) {
  const last = from + items.length - 1;
  const to = (possible, start) => possible && changed({ from: start, at: null });
  return items.length < total && h('nav.pager', { 'aria-label': `Pages of ${noun}` },
    h('span.muted', `${count(from)}–${count(last)} of ${count(total)} ${noun}`),
    pageLink('First', to(from > 1, 1)),
    pageLink('Earlier', to(from > 1, Math.max(from - size, 1))),
    pageLink('Later', to(last < total, last + size < total && last + 1)),
    pageLink('Latest', to(last < total, null)));
}

// choices are links, of which one is current. Each is its label, its URL and whether it is that one.
export const choices = (label, options) => h('nav.choices', { 'aria-label': label },
  options.map(([text, href, current]) => h('a', { href, 'aria-current': current && 'true' }, text)));

let toastTimer;

export function toast(text) {
  const place = document.getElementById('toast');
  place.replaceChildren(h('p', text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), 5000);
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast('Copied.');
  } catch {
    toast('The browser lets this page copy only over HTTPS or on localhost.');
  }
}

let typingTimer;

// afterTyping returns an input's handler, which acts on its text once the typing pauses.
export const afterTyping = action => ({ target }) => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => target.isConnected && action(target.value), 250);
};

// finder searches a list that the server sorts by name, and forwardPager moves through it.
export const finder = ({ find = '' }, label) => h('input', {
  type: 'search', value: find, placeholder: label, 'aria-label': label, autocapitalize: 'off', spellcheck: 'false',
  oninput: afterTyping(text => go(changed({ find: text, from: null }), { replace: true })),
});

export const forwardPager = ({ from, size, total }, noun) => total > size && h('nav.pager', { 'aria-label': `Pages of ${noun}` },
  h('span.muted', `${count(from)}–${count(Math.min(from + size - 1, total))} of ${count(total)} ${noun}`),
  pageLink('Previous', from > 1 && changed({ from: Math.max(from - size, 1) })),
  pageLink('Next', from + size <= total && changed({ from: from + size })));
