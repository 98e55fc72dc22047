import { start } from './actions.js';
import { dialog } from './dialog.js';
import { h } from './dom.js';
import { breakersURL, currentRoute, go, listURL, overviewURL, schedulesURL } from './route.js';

export function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const isSystems = dataset.theme === 'system' || dataset.theme === system;
  dataset.theme = isSystems ? { dark: 'light', light: 'dark' }[system] : 'system';
  localStorage.setItem('theme', dataset.theme);
}

function step(by) {
  const rows = [...document.querySelectorAll('[data-row]')];
  rows[Math.min(Math.max(rows.indexOf(document.activeElement) + by, 0), rows.length - 1)]?.focus();
}

const inHub = action => () => currentRoute().hub && action(currentRoute().hub);

const shortcuts = {
  o: ['Go to the overview', inHub(hub => go(overviewURL(hub)))],
  i: ['Go to the instances', inHub(hub => go(listURL(hub)))],
  s: ['Go to the schedules', inHub(hub => go(schedulesURL(hub)))],
  b: ['Go to the breakers', inHub(hub => go(breakersURL(hub)))],
  '/': ['Search', inHub(hub => {
    if (!document.querySelector('[type=search]')) go(listURL(hub));
    focusSearch();
  })],
  j: ['Next row; Enter opens it', () => step(1)],
  k: ['Previous row', () => step(-1)],
  n: ['Start an instance', inHub(start)],
  t: ['Switch between light and dark', switchTheme],
  '?': ['Show these keys', showKeys],
};

// focusSearch waits for the field, if the list is still loading.
function focusSearch() {
  const field = document.querySelector('[type=search]');
  if (field) field.focus();
  else if (document.querySelector('.loading')) requestAnimationFrame(focusSearch);
}

export function showKeys() {
  dialog({ title: 'Keyboard', content: h('dl.keys', Object.entries(shortcuts).map(([key, [what]]) => [h('dt', h('kbd', key)), h('dd', what)])) });
}

addEventListener('keydown', event => {
  if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (event.target.matches('input, select')) {
    if (event.key === 'Escape') event.target.blur();
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key][1]();
  }
});
