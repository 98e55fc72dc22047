import { confirmed, report } from './actions.js';
import { act, now, read } from './api.js';
import { choice, dialog, field, lines, moment, tagsOf, text } from './dialog.js';
import { h } from './dom.js';
import { capital, goDuration, plural } from './format.js';
import { go, refresh, schedulesURL, scheduleURL } from './route.js';
import { afterTyping, toast } from './widgets.js';

// inZone is a tick on the schedule's own clock, which is how the server spells it.
export const inZone = (tick, zone) => `${tick.slice(0, 10)} ${tick.slice(11, 19)} ${zone || 'UTC'}`;

// previewed shows, under some fields, the ticks that they come to or what is wrong with them.
function previewed(hub, fields, parametersOf, describe) {
  const answer = h('p.ticks.muted', { role: 'status' });
  let asked = 0;
  const update = async () => {
    const form = Object.fromEntries(new FormData(answer.closest('form'))), turn = ++asked, parameters = parametersOf(form);
    const shown = parameters && await read(hub, 'ticks', parameters)
      .then(ticks => describe(ticks ?? [], form), error => h('span.failure', capital(error.message)));
    if (turn === asked) answer.replaceChildren(h('span', shown));
  };
  queueMicrotask(update);
  return h('.group', { oninput: afterTyping(update) }, fields, answer);
}

const overlaps = [['skip', 'Skip the tick'], ['queue', 'Queue it'], ['allow', 'Start it anyway'], ['replace', 'Cancel and replace']];
const catchUps = [['latest', 'Run the latest'], ['all', 'Run them all'], ['none', 'Run none']];

function save(hub, { name, input = '', spec = {} }) {
  const pair = (...fields) => h('.pair', fields), tags = Object.entries(spec.tags ?? {}).map(tag => tag.join('='));
  const span = (key, placeholder) => text(key, { value: spec[key] && goDuration(spec[key]), placeholder });
  const tagLines = lines('tags', { rows: 2, value: tags.join('\n') }), untouched = tagLines.value;
  dialog({
    title: name ? `Edit ${name}` : 'New schedule', verb: name ? 'Save' : 'Create',
    content: [
      !name && field('Name', '', text('name', { required: true })),
      pair(field('Orchestration', '', text('orchestration', { required: true, value: spec.orchestration })),
        field('Version', '', text('version', { type: 'number', min: 1, value: spec.version, placeholder: 'the newest' }))),
      previewed(hub, [
        pair(field('Cron', '', text('cron', { value: spec.cron, placeholder: '30 9 * * mon-fri' })), field('Or every', '', span('every', '15m'))),
        field('Time zone', 'of the cron expression', text('zone', { value: spec.zone, placeholder: 'UTC', list: 'zones' })),
        h('datalist', { id: 'zones' }, Intl.supportedValuesOf('timeZone').map(value => h('option', { value }))),
      ], ({ cron, zone, every }) => (cron || every) && { cron: cron.trim(), zone, every },
      (ticks, { cron, zone }) => `Next: ${ticks.slice(0, 2).map(tick => inZone(tick, cron && zone)).join(',\nthen ')}`),
      pair(field('If one still runs', '', choice('overlap', overlaps, spec.overlap)), field('Missed ticks', '', choice('catchUp', catchUps, spec.catchUp))),
      pair(field('Jitter', '', span('jitter', 'none')), field('Missed if later than', '', span('grace', 'up to 1m'))),
      field('Input', 'JSON', lines('input', { rows: 2, value: input })),
      field('Tags', 'a key=value on each line', tagLines),
    ],
    async submit(form) {
      const order = {
        ...form, name: name ?? form.name.trim(), orchestration: form.orchestration.trim(), cron: form.cron.trim(), zone: form.zone.trim(),
        version: Number(form.version), tags: tagLines.value === untouched ? tags : tagsOf(form.tags), // a tag can hold what a line cannot
      };
      report(await act(hub, name ? 'schedule/edit' : 'schedule/create', order), 'Saved.');
      go(scheduleURL(hub, order.name), { replace: Boolean(name) });
    },
  });
}

export const create = hub => save(hub, {});

function backfill(hub, { name, cron, zone, every }) {
  const day = 86_400_000, stretch = ({ from, through }) => from && through && { from: new Date(from).toISOString(), through: new Date(through).toISOString() };
  dialog({
    title: 'Run past ticks?', verb: 'Backfill',
    content: [
      h('p.subject', name),
      h('p', 'Each tick of this stretch starts an instance, unless it has one. They wait their turn, unless the schedule allows overlap.'),
      previewed(hub, [field('From', '', moment('from', now() - day)), field('Through', '', moment('through', now()))],
        form => stretch(form) && { cron, zone, every, ...stretch(form) }, ticks => `That is ${plural(ticks.length, 'tick')}.`),
    ],
    async submit(form) {
      const { ticks = 0 } = await act(hub, 'schedule/backfill', { name, ...stretch(form) });
      toast(`Queued ${plural(ticks, 'tick')}.`);
      refresh();
    },
  });
}

const plain = (verb, done, effect, more) => (hub, { name }) => confirmed(hub, `schedule/${verb.toLowerCase()}`, {
  title: `${verb} this schedule?`, verb: `${verb} schedule`, done, order: { name }, content: [h('p.subject', name), h('p', effect)], ...more?.(hub),
});

// Each is a label, whether a schedule allows it, and what it does.
const actions = [
  ['Edit', s => s.described, save],
  ['Pause', s => !s.paused, plain('Pause', 'Paused.', 'Its ticks are skipped until it is resumed. Its instances go on.')],
  ['Resume', s => s.paused, plain('Resume', 'Resumed.', 'It goes on from its next tick. Those that it skipped stay skipped.')],
  ['Trigger', () => true, plain('Trigger', 'Triggered.', 'This adds a tick for now, even if it is paused. The tick waits its turn, unless the schedule allows overlap.')],
  ['Backfill', s => s.described, backfill],
  ['Delete', () => true, plain('Delete', 'Deleted.', 'It has no more ticks, and those that are queued are dropped. Its instances go on. This cannot be undone.',
    hub => ({ destructive: true, after: () => go(schedulesURL(hub)) }))],
];

export const scheduleButtons = (hub, schedule) => actions.filter(([, allows]) => allows(schedule))
  .map(([label, , open]) => h('button', { 'data-key': label, onclick: () => open(hub, schedule) }, label));
