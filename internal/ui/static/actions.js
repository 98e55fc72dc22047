import { act, read } from './api.js';
import { dialog, field } from './dialog.js';
import { h } from './dom.js';
import { plural } from './format.js';
import { go, instanceURL, listURL, refresh } from './route.js';
import { isFinal, toast } from './widgets.js';

const text = (name, more) => h('input', { name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...more });

const lines = (name, more) => h('textarea', { name, rows: 5, autocapitalize: 'off', spellcheck: 'false', ...more });

const report = (outcome, done) => toast(outcome.decided ? done : 'Stored, not yet decided: no orchestrator has answered.');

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
      const tags = form.tags.split('\n').map(line => line.trim()).filter(Boolean);
      const outcome = await act(hub, 'start', { ...form, name: form.name.trim(), tags });
      report(outcome, 'Started.');
      go(instanceURL(hub, outcome.id));
    },
  });
}

// ask opens the dialog of an action on an instance. Its fields are named as the server's order names them.
function ask(hub, id, action, { done, order, ...shown }) {
  return dialog({
    ...shown,
    content: [h('p.subject', id), shown.content],
    async submit(form) {
      report(await act(hub, action, { id, ...form, ...order }), done);
      refresh();
    },
  });
}

export const raise = (hub, { id }, name) => ask(hub, id, 'raise', {
  title: 'Raise an event', verb: 'Raise', done: 'Raised.',
  content: [
    field('Event', '', text('name', { required: true, value: name })),
    field('Data', 'JSON', lines('input', { autofocus: Boolean(name) })),
  ],
});

export const fire = (hub, { id, run }, position) => ask(hub, id, 'fire', {
  title: 'Fire this timer now?', verb: 'Fire now', done: 'Fired.', order: { timer: `${run}.${position}` },
  content: h('p', 'The instance goes on as if the time had come.'),
});

const withReason = (action, verb, done, effect, destructive) => (hub, { id }) => ask(hub, id, action, {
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
