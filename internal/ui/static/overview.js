import { start } from './actions.js';
import { read } from './api.js';
import { trippedAlerts, watchTripped } from './breakers.js';
import { h } from './dom.js';
import { count, duration, plural } from './format.js';
import { instanceURL, listURL } from './route.js';
import { banner, card, empty, phases, pill, table, when } from './widgets.js';

export const every = 2000;

export const title = () => 'Overview';

export function load({ hub }, signal) {
  watchTripped(hub);
  return read(hub, 'overview', {}, signal);
}

export function view({ hub }, { activities, orchestrators, workers, failures, ...o }) {
  return [
    h('h1.unseen', `Overview of ${hub}`),
    alerts(hub, o.counts, orchestrators ?? [], activities ?? []),
    trippedAlerts(hub),
    !o.total && h('.card', empty('No instances yet', ['Start one here, or with ', h('code', `durajet start <orchestration> --hub ${hub}`)],
      h('button.primary', { onclick: () => start(hub) }, 'Start an instance'))),
    h('nav.card.counts', { 'aria-label': 'Instances by status' }, phases.map(status =>
      h('a', { href: listURL(hub, { status }), class: !o.counts[status] && 'none' }, pill(status), h('b', count(o.counts[status] ?? 0))))),
    h('.tiles', rate('Started', 'Running', o.starts), rate('Ended', 'Completed', o.ends), rate('Failed', 'Failed', o.fails), lateness(o.timers)),
    commonFailures(hub, failures ?? []),
    h('.columns', backlog(activities ?? []), h('.stack', processes(orchestrators ?? [], workers ?? []), orchestrations(hub, o.names ?? {}))),
  ];
}

function alerts(hub, counts, orchestrators, activities) {
  const unserved = activities.filter(a => !a.served && a.queued + a.running > 0).map(a => a.name);
  return [
    !orchestrators.length && banner('warn', h('p', h('b', 'No orchestrator is running. '), 'Starts and events are stored, and nothing moves until one is.')),
    unserved.length > 0 && banner('warn', h('p', h('b', `No worker serves ${unserved.join(', ')}. `), 'The tasks wait until one does.')),
    counts.Blocked > 0 && banner('warn', h('p', h('b', `${plural(counts.Blocked, 'instance')} blocked. `),
      'A blocked instance goes on by itself once a build that fits is deployed. ', h('a', { href: listURL(hub, { status: 'Blocked' }) }, 'See why'))),
  ];
}

function rate(label, tone, { perSecond, series, stepSeconds }) {
  const steps = series ?? [], peak = Math.max(1, ...steps), total = steps.reduce((sum, n) => sum + n, 0);
  const bars = steps.map((n, i) => n ? `M${i + 0.1} 100v${-Math.max(4, 100 * n / peak)}h.8V100z` : '').join('');
  return card(label,
    h('p.figure', h('b', count(Number(perSecond.toFixed(perSecond < 10 ? 1 : 0)))), ' a second'),
    h('svg.spark', { class: tone, viewBox: `0 0 ${steps.length || 1} 100`, preserveAspectRatio: 'none', 'aria-hidden': 'true' }, h('path', { d: bars })),
    h('p.muted', `${count(total)} in the last ${duration(1000 * steps.length * stepSeconds)}`));
}

const lateness = ({ fired, medianMs, p99Ms, maxMs }) => card('Timer lateness',
  h('p.figure', fired ? [h('b', duration(medianMs)), ' median'] : h('b', '–')),
  h('dl.pairs', fired > 0 && [h('dt', '99th percentile'), h('dd', duration(p99Ms)), h('dt', 'Worst'), h('dd', duration(maxMs))]),
  h('p.muted', fired ? `of the last ${plural(fired, 'timer')}` : 'None has fired lately'));

const nothing = text => h('p.nothing', text);

const commonFailures = (hub, groups) => card('Commonest failures', !groups.length ? nothing('Nothing has failed or is blocked.') :
  table(['Count.number', 'Status.wide', 'Orchestration', 'Latest error.fill', 'Last seen.wide.number'], groups.map(g => [
    g.latest, count(g.count), pill(g.status), h('a', { href: listURL(hub, { name: g.name, status: g.status }) }, g.name),
    h('a.quiet', { href: instanceURL(hub, g.latest), title: g.error, 'data-row': true }, g.error || g.latest), when(g.lastAt),
  ])));

const figure = n => h('span', { class: !n && 'faint' }, count(n));

const backlog = activities => card('Activities', !activities.length ? nothing('No worker has served an activity yet.') :
  table(['Activity.fill', 'Queued.number', 'Running.number', 'Workers.number'],
    activities.toSorted((a, b) => a.served - b.served || b.queued - a.queued).map(a => [
      a.name, a.name, figure(a.queued), figure(a.running), a.served ? a.workers || 'some' : h('span.pill.Blocked', 'none'),
    ])));

const processes = (orchestrators, workers) => card('Live processes', !orchestrators.length && !workers.length ? nothing('No orchestrator or worker answers.') :
  table(['Role', 'Process.fill', 'Serves.number'], [
    ...orchestrators.map(o => [`o${o.id}`, 'Orchestrator', h('code', o.id), plural(o.partitions, 'partition') + (o.router ? ', router' : '')]),
    ...workers.map(w => [`w${w.id}`, 'Worker', [h('code', w.host), h('span.muted', ' started ', when(w.startedAt))],
      h('span', { title: w.activities.join(', ') }, w.activities.length === 1 ? w.activities[0] : `${w.activities.length} activities`)]),
  ]));

const orchestrations = (hub, names) => Object.keys(names).length > 0 && card('Orchestrations',
  table(['Name.fill', 'Instances.number'], Object.entries(names).sort(([, a], [, b]) => b - a)
    .map(([name, n]) => [name, h('a', { href: listURL(hub, { name }), 'data-row': true }, name), count(n)])));
