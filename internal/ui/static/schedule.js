import { read } from './api.js';
import { h } from './dom.js';
import { capital, count, dateTime, goDuration, instant, plural } from './format.js';
import { tagLinks } from './list.js';
import { instanceURL, listURL, schedulesURL } from './route.js';
import { inZone, scheduleButtons } from './schedule-forms.js';
import { timing } from './schedules.js';
import { banner, card, due, empty, entry, fact, pill } from './widgets.js';

export const every = 2000;

export const title = ({ query }) => query.name;

export const load = ({ hub, query: { name } }, signal) => read(hub, 'schedule', { name }, signal);

export const refused = ({ hub, query }, error) => error.code === 404 && empty(`There is no schedule “${query.name}”`,
  h('a', { href: schedulesURL(hub) }, 'See the schedules that there are')) || null;

const reasons = {
  missed: 'it was not seen in time, and the catch-up policy leaves it out',
  paused: 'the schedule was paused',
  overlap: 'an earlier instance had not ended',
  replaced: 'a later tick took its place',
  deleted: 'the schedule was deleted before its turn',
  'queue full': 'too many ticks were waiting',
  'already started': 'an instance had been started already',
  refused: 'the start was refused',
};

const previewed = 300, listed = 5;

const at = time => h('time', { datetime: time }, dateTime(instant(time)));

const instanceLink = (hub, id) => h('a.mono', { href: instanceURL(hub, id), 'data-row': true }, id);

export const view = ({ hub }, s) => [
  h('.heading',
    h('.title', h('h1', { class: s.name.length > 48 && 'long' }, s.name), s.paused ? pill('Paused', 'Suspended') : pill('Active', 'Completed')),
    h('.actions', scheduleButtons(hub, s))),
  facts(hub, s),
  !s.described && banner('warn', h('p', h('b', 'No orchestrator has answered. '), 'Until one does, no tick starts and only this summary is known.')),
  (s.running?.length > 0 || s.queued?.length > 0) && banner('info', h('p',
    s.running.length > 0 && ['Running: ', s.running.slice(0, listed).map(id => [instanceLink(hub, id), '. '])],
    s.queued.length > 0 && [`${plural(s.queued.length, 'tick')} queued, from `, at(s.queued[0]), '.'])),
  h('.columns.uneven', coming(s), latest(hub, s)),
];

function facts(hub, { spec, described, ...s }) {
  const skipped = Object.entries(s.skippedBy ?? {}).map(([reason, n]) => `${count(n)} ${reason}`).join(', ');
  return h('dl.facts',
    fact('Starts', s.orchestration && [h('a', { href: listURL(hub, { name: s.orchestration }) }, s.orchestration), spec.version && ` version ${spec.version}`]),
    fact('When', timing(s)),
    fact('Jitter', spec.jitter && goDuration(spec.jitter)),
    fact('On overlap', described && (spec.overlap ?? 'skip')),
    fact('Catches up', described && (spec.catchUp ?? 'latest')),
    fact('Grace', spec.grace && goDuration(spec.grace)),
    fact('Started', h('a', { href: listURL(hub, { tag: `schedule=${s.name}` }) }, plural(s.started, 'instance'))),
    fact('Skipped', skipped || 'none'),
    fact('Tags', spec.tags && tagLinks(hub, spec.tags)),
    fact('Input', s.input && s.input !== 'null' && h('code', s.input.slice(0, previewed), s.input.length > previewed && '…')));
}

const coming = ({ coming: ticks, paused, zone }) => card('Next ticks',
  paused && h('p.nothing', 'These are skipped while it is paused.'),
  ticks?.map(tick => entry(tick, [at(tick), zone && h('span.muted', inZone(tick, zone))], due(tick))) ?? h('p.nothing', 'None is known.'));

const record = (hub, { tick, through, count: ticks, instance, skipped, detail }) => entry(`${tick} ${skipped}`, skipped
  ? [at(tick), pill(ticks > 1 ? `${count(ticks)} skipped` : 'Skipped', 'warn'), ticks > 1 && h('span.muted', 'through ', at(through))]
  : [at(tick), pill('Started', 'Completed'), instanceLink(hub, instance)],
null, skipped && h('p.story.muted', capital(reasons[skipped] ?? skipped), detail ? `: ${detail}` : '.'));

function latest(hub, { records, last }) {
  const known = records ?? (last ? [last] : []);
  return card('Latest ticks', known.length ? known.toReversed().map(r => record(hub, r)) : h('p.nothing', 'None has come yet.'));
}
