import { confirmed } from './actions.js';
import { read } from './api.js';
import { field, text } from './dialog.js';
import { h } from './dom.js';
import { capital, count, plural } from './format.js';
import { breakersURL, redraw } from './route.js';
import { banner, card, due, empty, entry, finder, forwardPager, pill, when } from './widgets.js';

export const every = 2000;

export const title = () => 'Breakers';

export const load = ({ hub, query: { find, from } }, signal) => read(hub, 'breakers', { find, from }, signal);

const tones = { open: 'bad', probing: 'warn', ramping: 'info', closed: 'Completed' };

const isTripped = ({ state }) => state && state !== 'closed';

const statePill = ({ state }) => pill(capital(state || 'unknown'), tones[state] ?? 'Pending');

const nameOf = ({ activity, key }) => [h('b', activity), key && h('span.tag', key)];

function outlook({ state, until }) {
  if (state === 'open') return until ? ['A probe goes ', due(until), '.'] : 'It stays open until it is closed.';
  return state === 'probing' ? 'Probes are testing the dependency.' : 'Traffic is ramping back.';
}

const story = gate => isTripped(gate) && h('p.story',
  gate.reason && h('span.reason', gate.reason), h('span.muted', gate.state === 'open' && gate.since && ['Opened ', when(gate.since), '. '], outlook(gate)));

function open(hub, gate) {
  confirmed(hub, 'breaker/open', {
    title: 'Open this breaker?', verb: 'Open breaker', done: 'Opened.', destructive: true, order: gate && { activity: gate.activity, key: gate.key },
    content: [
      gate ? h('p.subject', nameOf(gate)) : [
        field('Activity', 'one that has a breaker or a limit', text('activity', { required: true })), field('Key', 'if it has one for each key', text('key'))],
      h('p', 'Its tasks are held in every instance, and spend no attempts, until someone closes it.'),
      field('Reason', 'optional; shown beside it', text('reason')),
    ],
  });
}

const close = (hub, gate) => confirmed(hub, 'breaker/close', {
  title: 'Close this breaker?', verb: 'Close breaker', done: 'Closed.', order: { activity: gate.activity, key: gate.key },
  content: [h('p.subject', nameOf(gate)), h('p', 'All the held tasks go at once, within the activity’s limits, with no probe or ramp.')],
});

const rulesOf = ({ atOnce, perSecond, breaker }) => [
  atOnce && `at most ${count(atOnce)} at once`, perSecond && `at most ${perSecond} a second`, breaker && `opens after ${plural(breaker.failures, 'failure')}`,
].filter(Boolean).join(', ');

const row = (hub, gate) => entry(JSON.stringify([gate.activity, gate.key]),
  [
    statePill(gate), nameOf(gate),
    gate.counted ? [h('span', `${count(gate.waiting)} waiting, ${count(gate.running)} running`), h('span.muted', rulesOf(gate.rules))]
      : h('span.muted', 'no orchestrator has answered with its counts'),
  ],
  [
    (gate.state !== 'open' || gate.until) && h('button', { 'data-key': 'open', 'data-row': true, onclick: () => open(hub, gate) }, isTripped(gate) ? 'Keep open' : 'Open'),
    isTripped(gate) && h('button', { 'data-key': 'close', 'data-row': true, onclick: () => close(hub, gate) }, 'Close'),
  ],
  story(gate));

export const view = ({ hub, query }, gates) => [
  h('.toolbar', h('h1', 'Breakers and limits'), finder(query, 'Find an activity or key'), h('button', { onclick: () => open(hub) }, 'Open a breaker…')),
  h('.card', gates.total ? gates.items.map(gate => row(hub, gate))
    : query.find ? empty('No breaker or limit matches')
      : empty('No breaker or limit is in use', ['An activity that has ', h('code', 'WithBreaker'), ' or ', h('code', 'WithLimit'), ' appears here once it is called.'])),
  forwardPager(gates, 'breakers and limits'),
];

const namedInAlert = 3;

const tripped = new Map(), asking = new Set();

// watchTripped does not hold up the overview, since a hub can have a breaker for each of thousands of keys.
export async function watchTripped(hub) {
  if (asking.has(hub)) return;
  asking.add(hub);
  tripped.set(hub, await read(hub, 'tripped').catch(error => ({ error })));
  asking.delete(hub);
  redraw();
}

export const trippedAlerts = hub => alerts(hub, tripped.get(hub) ?? {});

const alerts = (hub, { items = [], total, error }) => [
  error && banner('warn', h('p', `Whether any breaker is open is not known: ${error.message}.`)),
  items.slice(0, namedInAlert).map(gate => banner('bad', h('p',
    h('b', `The breaker of ${gate.activity}`, gate.key && [' for ', h('bdi', gate.key)], ` is ${gate.state}. `),
    gate.reason && [h('bdi', gate.reason), ' — '], outlook(gate), ' ', h('a', { href: breakersURL(hub, gate.activity) }, 'See it')))),
  total > namedInAlert && banner('bad', h('p', h('a', { href: breakersURL(hub) }, `${plural(total - namedInAlert, 'more breaker')} open or probing`))),
];

// heldCard is for an instance whose tasks wait at gates.
export const heldCard = (hub, gates) => gates && card('Held tasks', gates.map(gate => entry(JSON.stringify([gate.activity, gate.key]),
  [nameOf(gate), isTripped(gate) ? [h('span.muted', 'its breaker is'), statePill(gate)] : h('span.muted', 'waits for its turn, and spends no attempt')],
  h('a.button', { href: breakersURL(hub, `${gate.activity} ${gate.key}`.trim()) }, isTripped(gate) ? 'See the breaker' : 'See the limit'), story(gate))));
