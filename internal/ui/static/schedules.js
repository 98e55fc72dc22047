import { read } from './api.js';
import { h } from './dom.js';
import { count, goDuration } from './format.js';
import { instanceURL, scheduleURL } from './route.js';
import { create } from './schedule-forms.js';
import { due, empty, finder, forwardPager, pill, table, when } from './widgets.js';

export const every = 3000;

export const title = () => 'Schedules';

export const load = ({ hub, query: { find, from } }, signal) => read(hub, 'schedules', { find, from }, signal);

export const timing = ({ cron, zone, every: interval }) => interval ? `every ${goDuration(interval)}` : cron && [h('code', cron), h('span.muted', ` ${zone || 'UTC'}`)];

const lastTick = (hub, { tick, through, instance, skipped }) => skipped
  ? h('span.muted', `skipped (${skipped}) `, when(through ?? tick)) : h('a', { href: instanceURL(hub, instance) }, when(tick));

const row = (hub, s) => [
  s.name,
  [h('a.mono', { href: scheduleURL(hub, s.name), title: s.name, 'data-row': true }, s.name), h('.narrow.muted', timing(s))],
  s.orchestration, timing(s), s.last && lastTick(hub, s.last), count(s.started), h('span', { class: !s.skipped && 'faint' }, count(s.skipped)),
  s.paused ? pill('Paused', 'Suspended') : s.next ? due(s.next) : h('span.faint', '–'),
];

const columns = ['Name.id', 'Starts.wide', 'When.fill.wide', 'Last tick.wide', 'Started.number.wide', 'Skipped.number.wide', 'Next.number'];

export const view = ({ hub, query }, schedules) => [
  h('.toolbar', h('h1', 'Schedules'), finder(query, 'Find by name'), h('button', { onclick: () => create(hub) }, 'New schedule')),
  h('.card', schedules.items.length ? table(columns, schedules.items.map(s => row(hub, s)))
    : query.find ? empty('No schedule matches')
      : empty('No schedules yet', 'A schedule starts an instance at each tick of a cron expression or an interval.')),
  forwardPager(schedules, 'schedules'),
];
