// The calls of an instance that have failed and go on, and what an operator can do about them.

import { ask } from './actions.js';
import { field, lines } from './dialog.js';
import { h } from './dom.js';
import { count, plural } from './format.js';
import { card, due, entry, pill } from './widgets.js';

// Each order has the states of a call that allow it.
export const orders = {
  now: { verb: 'Retry now', done: 'Retrying.', states: ['waiting', 'paused', 'parked'], effect: 'The next attempt is made at once.' },
  pause: {
    verb: 'Pause', done: 'Paused.', states: ['running', 'waiting'],
    effect: 'No further attempt is made until the call is resumed. One that is under way goes on.',
  },
  resume: {
    verb: 'Resume', done: 'Resumed.', states: ['paused', 'parked', 'running'],
    effect: 'Attempts go on. A call that its policy parked gets all its attempts again.',
  },
  supply: {
    verb: 'Supply result', done: 'Supplied.', states: ['running', 'waiting', 'paused', 'parked'], destructive: true,
    effect: 'The call succeeds with this result, and no further attempt is made. This cannot be undone.',
  },
  'give-up': {
    verb: 'Give up', done: 'Given up.', states: ['running', 'waiting', 'paused', 'parked'], destructive: true,
    effect: 'The call fails with its last error, which can fail the instance. This cannot be undone.',
  },
};

export const resultField = () => field('Result', 'JSON', lines('input', { rows: 3, required: true }));

function order(hub, status, { name, call }, retry) {
  const { verb, done, destructive, effect } = orders[retry];
  ask(hub, status, 'retry', {
    title: `${verb}: ${name}`, verb, done, destructive, order: { retry, run: status.run, pick: { activity: name, call } },
    content: [h('p', effect), retry === 'supply' && resultField()],
  });
}

const states = {
  running: ['Attempting', 'info'], waiting: ['Backing off', 'warn'], paused: ['Paused', 'Suspended'], parked: ['Parked', 'bad'], stopped: ['Stopped', 'Cancelled'],
};

function statePill({ waitingOn }, { name, state }) {
  const waits = waitingOn.filter(wait => wait.name === name).map(wait => wait.kind);
  return state === 'running' && waits.includes('gate') && !waits.includes('activity') ? pill('Held', 'warn') : pill(...states[state]);
}

function errors({ errors: distinct, firstError, lastError }) {
  const marks = ({ message }) => distinct.length > 1 && [message === firstError && h('span.tag', 'first'), message === lastError && h('span.tag', 'last')];
  const isListed = distinct.some(({ message }) => message === lastError); // past ten, new ones are only counted
  return h('dl.errors',
    distinct.map(error => [h('dt', `${count(error.count)} ×`), h('dd', marks(error), error.message)]),
    !isListed && [h('dt'), h('dd', h('span.tag', 'last'), lastError)]);
}

// inBulk opens the dialog for all calls like one.
export const retriesCard = (hub, status, inBulk) => status.retries && card('Retries',
  status.retries.map(call => entry(call.call,
    [
      h('b', call.name), statePill(status, call), h('span.muted', plural(call.failures, 'failed attempt')),
      call.nextAt && h('span.muted', 'next ', due(call.nextAt)), call.state === 'parked' && h('span.muted', 'waits for an operator'),
    ],
    status.status === 'Running' && call.state !== 'stopped' && [
      Object.entries(orders).filter(([, order]) => order.states.includes(call.state))
        .map(([retry, { verb }]) => h('button', { 'data-key': retry, onclick: () => order(hub, status, call, retry) }, verb)),
      h('button', { 'data-key': 'bulk', onclick: () => inBulk(hub, call.name) }, 'In bulk…'),
    ],
    errors(call))),
  status.moreRetries > 0 && h('p.nothing', `And ${plural(status.moreRetries, 'more call')}.`));
