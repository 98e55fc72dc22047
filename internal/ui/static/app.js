// Keeps the page in step with its URL and with the server. A page is a module with title, load, view and every.

import { hasToken, readHubs, setToken } from './api.js';
import * as breakers from './breakers.js';
import { h, patch, printable } from './dom.js';
import { capital } from './format.js';
import { header } from './header.js';
import * as instance from './instance.js';
import './keys.js';
import * as instances from './list.js';
import * as overview from './overview.js';
import { currentRoute, go, listURL, overviewURL, refresh } from './route.js';
import * as schedule from './schedule.js';
import * as schedules from './schedules.js';
import { banner, empty, problem } from './widgets.js';

const pages = { overview, instances, instance, breakers, schedules, schedule };

// A page waits this many times as long as its last answer took, so a busy hub is asked less.
const restFactor = 10, longestRest = 15_000, hubsEvery = 10_000;

const state = { route: null, hubs: [], hubsAt: 0, data: null, error: null, held: false };
let loading, timer;

const subjectOf = route => route && JSON.stringify([route.hub, route.page, route.page === 'schedule' ? route.query.name : route.query.id]);

async function load() {
  takeToken();
  const route = currentRoute(), page = pages[route.page], began = performance.now();
  if (subjectOf(route) !== subjectOf(state.route)) {
    Object.assign(state, { route, data: null, error: null });
    scrollTo(0, 0);
    draw();
  }
  clearTimeout(timer);
  loading?.abort();
  const { signal } = loading = new AbortController();
  const answer = await Promise.all([route.hub && page.load(route, signal), loadHubs(route, signal)])
    .then(([data]) => ({ data, error: null }), error => ({ error, data: isPassing(error) ? state.data : null }));
  if (signal.aborted) return;
  Object.assign(state, answer, { route, held: false });
  if (!route.hub && state.hubs.length) {
    go(overviewURL(state.hubs.find(hub => hub === localStorage.getItem('hub')) ?? state.hubs[0]), { replace: true });
    return;
  }
  if (state.data) localStorage.setItem('hub', route.hub);
  draw();
  if (state.error?.code !== 401) pollAfter(Math.min(Math.max(page.every, restFactor * (performance.now() - began)), longestRest));
}

async function loadHubs(route, signal) {
  if (route.hub && state.hubs.length && Date.now() - state.hubsAt < hubsEvery) return;
  Object.assign(state, { hubs: await readHubs(signal), hubsAt: Date.now() });
}

const isPassing = error => !error.code || error.code >= 500;

function pollAfter(wait) {
  timer = setTimeout(() => {
    const held = Boolean(pages[state.route.page].isHeld?.());
    if (held !== state.held) {
      state.held = held;
      draw();
    }
    if (document.hidden || state.held) pollAfter(250);
    else load();
  }, wait);
}

// takeToken moves the token of a printed link out of the address bar, so that it is not shared with the URL.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return;
  setToken(token);
  history.replaceState(null, '', location.pathname + location.search);
}

function draw() {
  const { route, hubs, error, held } = state;
  document.title = printable([route.hub && pages[route.page].title(route), route.hub, 'Durajet'].filter(Boolean).join(' · '));
  patch(document.getElementById('app'), h('div', { id: 'app' },
    header(error?.code === 401 ? {} : route, hubs, error && isPassing(error) ? 'Offline' : held ? 'Paused' : 'Live'),
    h('main', { class: route.page, 'data-key': subjectOf(route) }, content(state))));
}

function content({ route, data, error, hubsAt }) {
  const page = pages[route.page];
  if (error?.code === 401) return signIn();
  if (data) return [error && banner('warn', `This is out of date: ${error.message}. Trying again…`), page.view(route, data)];
  if (error && isPassing(error)) return empty(capital(error.message), 'This page keeps trying, and fills in by itself.');
  if (error?.message.startsWith('no such hub')) return empty(`There is no hub “${route.hub}”`, h('a', { href: '/' }, 'See the hubs that there are'));
  if (error) return page.refused?.(route, error) ?? [problem(error), h('a', { href: listURL(route.hub) }, 'See all instances')];
  if (route.hub || !hubsAt) return h('p.loading', 'Loading…');
  return empty('No hub yet', 'An orchestrator or a worker creates its hub when it starts, and it then appears here.',
    ['To try the samples, run ', h('code', 'durajet dev'), '.']);
}

function signIn() {
  const onsubmit = event => {
    event.preventDefault();
    setToken(event.target.elements.token.value.trim().replace(/.*#token=/, ''));
    refresh();
  };
  return h('form.card.sign-in', { onsubmit },
    h('h1', 'This page needs a token'),
    h('p.muted', 'Open the link that the server printed when it started, or paste the token here. Under Compose, ',
      h('code', 'docker compose logs ui'), ' shows the link.'),
    hasToken() && problem(new Error('the server refused the token that this browser has. A generated one changes at each restart.')),
    h('label', 'Token', h('input', { name: 'token', type: 'password', required: true, autofocus: true })),
    h('button.primary', 'Continue'));
}

addEventListener('click', event => {
  const link = event.target.closest('a[href]:not([download])');
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
});
for (const name of ['popstate', 'refresh']) addEventListener(name, load);
for (const name of ['resize', 'redraw']) addEventListener(name, draw);
setInterval(() => document.hidden || pages[state.route.page].isMoving?.(state.data) && draw(), 1000);
load();
