import { act, read } from './api.js';
import { dialog, field, lines, tagsOf, text } from './dialog.js';
import { h } from './dom.js';
import { plural } from './format.js';
import { go, instanceURL, listURL, refresh } from './route.js';
import { isFinal, toast } from './widgets.js';

export const report = (outcome, done) => toast(outcome.decided ? done : 'Stored, not yet decided: no orchestrator has answered.');

export function start(hub, name) {
  const known = h('datalist', { id: 'orchestrations' });
  read(hub, 'overview').then(({ names }) => known.append(...Object.keys(names ?? {}).map(value => h('option', { value }))), () => {});
  dialog({
    title: 'Start an instance',
    verb: 'Start',
    content: [
      field('Orchestration', '', text('name', { required: true, list: known.id, value: name })), known,
      field('Input', 'JSON', lines('input', { placeholder: '"Tokyo"' })),
      field('Id', 'generated if empty', text('id')),
      field('Tags', 'a key=value on each line', lines('tags', { rows: 2 })),
    ],
    async submit(form) {
      const outcome = await act(hub, 'start', { ...form, name: form.name.trim(), tags: tagsOf(form.tags) });
      report(outcome, 'Started.');
      go(instanceURL(hub, outcome.id));
    },
  });
}

// confirmed opens the dialog of an action. Its fields are named as the server's order names them.
export const confirmed = (hub, action, { done, order, prepare = form => form, after = refresh, ...shown }) => dialog({
  ...shown,
  async submit(form) {
    report(await act(hub, action, { ...prepare(form), ...order }), done);
    after();
  },
});

// ask is confirmed for an instance. The action reaches none that has taken its id since.
export const ask = (hub, { id, firstRun }, action, { order, content, ...shown }) =>
  confirmed(hub, action, { ...shown, order: { id, firstRun, ...order }, content: [h('p.subject', id), content] });

export const raise = (hub, instance, name) => ask(hub, instance, 'raise', {
  title: 'Raise an event', verb: 'Raise', done: 'Raised.',
  content: [
    field('Event', '', text('name', { required: true, value: name })),
    field('Data', 'JSON', lines('input', { autofocus: Boolean(name) })),
  ],
});

const withReason = (action, verb, done, effect, destructive) => (hub, instance) => ask(hub, instance, action, {
  title: `${verb} this instance?`, verb: `${verb} instance`, done, destructive,
  content: [h('p', effect), field('Reason', 'optional; kept in its history', text('reason'))],
});

const purge = (hub, { id, firstRun }) => dialog({
  title: 'Purge this instance?', verb: 'Purge instance', destructive: true,
  content: [
    h('p.subject', id),
    h('p', 'Its history, input and result are deleted. This cannot be undone.'),
    h('label.check', h('input', { type: 'checkbox', name: 'children' }), 'Purge its children too'),
  ],
  async submit(form) {
    const { purged = 0 } = await act(hub, 'purge', { id, firstRun, children: 'children' in form });
    toast(`Purged ${plural(purged, 'instance')}.`);
    go(listURL(hub));
  },
});

const isLive = phase => !isFinal(phase);

// Each is a label, the phases that allow it, and what it does.
const actions = [
  ['Raise event', isLive, raise],
  ['Suspend', phase => isLive(phase) && phase !== 'Suspended',
    withReason('suspend', 'Suspend', 'Suspended.', 'Its code stops. Results, timers and events are held until it is resumed.')],
  ['Resume', phase => phase === 'Suspended',
    withReason('resume', 'Resume', 'Resumed.', 'Its code goes on, with all that was held for it.')],
  ['Cancel', isLive,
    withReason('cancel', 'Cancel', 'Asked to cancel.', 'Its activities and children are cancelled, and its code can clean up. This cannot be undone.', true)],
  ['Terminate', isLive,
    withReason('terminate', 'Terminate', 'Terminated.', 'It ends now, with its activities and children. None of its code runs, so nothing is cleaned up. This cannot be undone.', true)],
  ['Rewind', phase => phase === 'Failed',
    withReason('rewind', 'Rewind', 'Rewound.', 'It runs again from its failure, with fresh attempts. Steps that finished are not repeated.')],
  ['Purge', isFinal, purge],
];

export const actionButtons = (hub, instance) => actions.filter(([, allows]) => allows(instance.status))
  .map(([label, , open]) => h('button', { 'data-key': label, onclick: () => open(hub, instance) }, label));
