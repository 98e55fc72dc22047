import { actionButtons, raise } from './actions.js';
import { now, read } from './api.js';
import { retryInBulk } from './batch.js';
import { heldCard } from './breakers.js';
import { h } from './dom.js';
import { eventList } from './events.js';
import { count, countdown, dateTime, duration, instant, ticking } from './format.js';
import { tagLinks } from './list.js';
import { parts } from './parts.js';
import { retriesCard } from './retries.js';
import { changed, go, instanceURL, listURL, scheduleURL } from './route.js';
import { timeline } from './timeline.js';
import { timersCard } from './timers.js';
import { afterTyping, banner, choices, copy, empty, fact, iconButton, isFinal, pager, pill } from './widgets.js';

export const every = 1000;

// Bars grow and timers count down between the server's answers.
export const isMoving = data => data && !isFinal(data.status.status);

export const title = ({ query }) => query.id;

export async function load({ hub, query: { id, from, at, only, find, view } }, signal) {
  const [instance, events] = await Promise.all([
    read(hub, 'instance', { id, from, at, only, find }, signal),
    view === 'history' ? read(hub, 'events', { id, from }, signal) : at && read(hub, 'events', { id, row: at }, signal),
  ]);
  return { ...instance, events };
}

export const refused = ({ hub, query }, error) => error.code === 404 && empty(`There is no instance “${query.id}”`,
  'It may have been purged, or its start may not have arrived. If one does, it appears here.',
  h('a', { href: listURL(hub, { prefix: query.id }) }, 'Look for ids that begin like this')) || null;

export function view({ hub, query }, { status, parts: sizes, timeline: rows, timers, held, events }) {
  const source = { hub, id: status.id, run: status.run };
  const isHistory = query.view === 'history';
  const tab = name => changed({ view: name, from: null, at: null, only: null, find: null });
  const reachesNow = rows.from + rows.items.length > rows.total && !query.find && query.only !== 'failed';
  const awaited = reachesNow ? status.waitingOn.filter(wait => wait.kind === 'event').map(wait => wait.name) : [];
  return [
    h('.heading',
      h('.title', h('h1', { class: status.id.length > 48 && 'long' }, status.id), iconButton('copy', 'Copy the id', () => copy(status.id)), pill(status.status)),
      h('.actions', actionButtons(hub, status))),
    facts(hub, status),
    why(hub, status),
    retriesCard(hub, status, retryInBulk),
    heldCard(hub, held),
    timersCard(hub, status, timers),
    Object.keys(sizes).length > 0 && h('.card.summary', parts({ ...source, asOf: status.events }, sizes)),
    h('section.card.record',
      h('.bar',
        choices('View', [['Timeline', tab(null), !isHistory], ['History', tab('history'), isHistory]]),
        !isHistory && status.events > 0 && rowFilters(query)),
      !status.events ? empty('No history yet', 'The start is stored, and no orchestrator has read it.')
        : isHistory ? [pager(events, 'events'), eventList(source, events.items, false)]
          : rows.total || awaited.length ? [pager(rows, 'rows'), timeline(source, status, rows.items, awaited, Number(query.at), events)]
            : empty('No row matches', h('a', { href: tab(null) }, 'Show all rows'))),
  ];
}

function facts(hub, status) {
  const created = instant(status.createdAt);
  const unread = Object.entries(status.unreadEvents ?? {}).map(([name, n]) => `${name} × ${count(n)}`).join(', ');
  return h('dl.facts',
    fact('Orchestration', [h('a', { href: listURL(hub, { name: status.name }) }, status.name), status.version > 1 && ` version ${status.version}`]),
    fact('Started', dateTime(created)),
    isFinal(status.status) ? fact('Took', duration(instant(status.updatedAt) - created)) : fact('Age', ticking(now() - created)),
    fact('Events', count(status.events)),
    fact('Run', status.run && [h('code', status.run), status.run !== status.firstRun && ' continued as new']),
    fact('Parent', status.parent && h('a.mono', { href: instanceURL(hub, status.parent) }, status.parent)),
    fact('Schedule', status.tags?.schedule && status.tags.tick && h('a.mono', { href: scheduleURL(hub, status.tags.schedule) }, status.tags.schedule)),
    fact('Unread events', unread),
    fact('Tags', status.tags && tagLinks(hub, status.tags)));
}

// inLocalTime rewrites the instants of a sentence, but not those in the text that it quotes.
const inLocalTime = sentence => sentence.replace(/"(?:[^"\\]|\\.)*"|(\d{4}-\d\d-\d\dT[\d:]{8}Z)/g, (quoted, time) => time ? dateTime(instant(time)) : quoted);

// why answers the first question, what it waits for or how it failed, and offers what would move it on.
function why(hub, status) {
  const sentence = isFinal(status.status) ? status.error?.message : status.why && inLocalTime(status.why);
  const waits = status.status === 'Running' || status.status === 'Pending' ? status.waitingOn : [];
  const [timer] = waits.filter(wait => wait.fireAt).sort((a, b) => instant(a.fireAt) - instant(b.fireAt));
  const isStuck = waits.some(wait => wait.kind === 'orchestrator' || wait.kind === 'operator' || wait.unserved);
  const tone = { Failed: 'bad', Blocked: 'warn', Running: 'info', Pending: 'info' }[status.status];
  return sentence && banner(isStuck ? 'warn' : tone, h('p.why', sentence), h('.actions',
    timer && h('span.countdown', { title: dateTime(instant(timer.fireAt)) },
      `${timer.kind === 'retry' ? 'Next attempt' : 'Timer'} ${countdown(instant(timer.fireAt) - now())}`),
    waits.filter(wait => wait.kind === 'event').slice(0, 3)
      .map(({ name }) => h('button', { onclick: () => raise(hub, status, name) }, `Raise ${name}`))));
}

function rowFilters({ only = '', find = '' }) {
  const narrowed = change => changed({ ...change, from: null, at: null });
  return h('.row-filters',
    h('input', {
      type: 'search', value: find, placeholder: 'Find a row', 'aria-label': 'Find a row',
      oninput: afterTyping(text => go(narrowed({ find: text }), { replace: true })),
    }),
    choices('Rows', [['All', ''], ['Open', 'open'], ['Failed', 'failed']].map(([label, state]) => [label, narrowed({ only: state }), only === state])));
}
