import { start } from './actions.js';
import { now, read } from './api.js';
import { retryInBulk } from './batch.js';
import { h } from './dom.js';
import { duration, instant, ticking, wallClock } from './format.js';
import { changed, go, instanceURL, listURL } from './route.js';
import { afterTyping, choices, empty, isFinal, pageLink, phases, pill, problem, table, when } from './widgets.js';

export const every = 2000;

export const title = () => 'Instances';

export const load = ({ hub, query }, signal) => read(hub, 'instances', query, signal);

// New instances would push away the row that someone is about to open.
export const isHeld = () => document.querySelector(matchMedia('(hover)').matches ? 'tbody:hover, tbody:focus-within' : 'tbody:focus-within');

export const refused = (route, error) => [filters(route, []), problem(error)];

export function view(route, { instances, next }) {
  const { hub, query } = route;
  return [
    filters(route, instances ?? []),
    h('.card', instances?.length ? table(['Status', 'Id.id', 'Orchestration.wide', 'Error or tags.fill.wide', 'Started.number', 'Duration.number.wide'], instances.map(i => row(hub, i)))
      : isFiltered(query) ? empty('No instance matches', h('a', { href: listURL(hub) }, 'Clear the filters'))
        : empty('No instances yet', h('button.primary', { onclick: () => start(hub) }, 'Start an instance'))),
    (next || query.after) && h('nav.pager', { 'aria-label': 'Pages' },
      pageLink('Newest', query.after && filtered({})), pageLink('Older', next && changed({ after: next }))),
  ];
}

const isFiltered = query => Object.values(query).some(value => value.length);

const filtered = change => changed({ ...change, after: null });

export const tagLinks = (hub, tags = {}) => Object.entries(tags)
  .map(([key, value]) => h('a.tag', { href: listURL(hub, { tag: `${key}=${value}` }) }, `${key}=${value}`));

const row = (hub, i) => [
  i.id,
  pill(i.status),
  [h('a.mono', { href: instanceURL(hub, i.id), title: i.id, 'data-row': true }, i.id), h('.narrow.muted', i.name, i.error && `: ${i.error}`)],
  h('a.quiet', { href: filtered({ name: i.name }) }, i.name),
  [tagLinks(hub, i.tags), h('span.muted', { title: i.error }, i.error)],
  when(i.createdAt),
  isFinal(i.status) ? duration(instant(i.updatedAt) - instant(i.createdAt)) : h('span.muted', ticking(now() - instant(i.createdAt))),
];

function filters({ hub, query }, instances) {
  const typed = (name, label, more) => h('input', {
    name, value: query[name] ?? '', placeholder: label, 'aria-label': label, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false',
    oninput: afterTyping(value => go(filtered({ [name]: name === 'name' ? value.trim() : value }), { replace: true })), ...more,
  });
  const openExact = async ({ key, target: { value: id } }) => {
    if (key === 'Enter' && await read(hub, 'instance', { id }).catch(() => false)) go(instanceURL(hub, id));
  };
  const addTag = ({ target }) => {
    const tag = target.value.trim();
    target.value = '';
    go(filtered({ tag: [...new Set([...query.tag, tag])] }));
  };
  return h('section.filters', { 'aria-label': 'Filters' },
    h('h1.unseen', `Instances of ${hub}`),
    choices('Status', ['', ...phases].map(status => [status || 'All', filtered({ status }), status.toLowerCase() === (query.status ?? '').toLowerCase()])),
    h('.fields',
      typed('prefix', 'Id, or how it begins', { type: 'search', onkeydown: openExact }),
      typed('name', 'Orchestration', { list: 'names' }),
      h('datalist', { id: 'names' }, [...new Set(instances.map(i => i.name))].sort().map(value => h('option', { value }))),
      typed('tag', 'Tag: key=value', { value: '', oninput: null, onchange: addTag }),
      period(query),
      h('button', { onclick: () => retryInBulk(hub) }, 'Retry in bulk…')),
    isFiltered({ ...query, after: '' }) && h('.applied',
      query.tag.map(tag => h('a.tag', { href: filtered({ tag: query.tag.filter(other => other !== tag) }), title: 'Remove this filter' }, `${tag} ×`)),
      h('a', { href: listURL(hub) }, 'Clear the filters')));
}

const periods = { '': 'Any time', '15m': 'Last 15 minutes', '1h': 'Last hour', '24h': 'Last 24 hours', '168h': 'Last 7 days' };

// toMinute is empty for a bound that is a duration.
function toMinute(text) {
  const time = /^\d{4}-/.test(text) ? Date.parse(text) : NaN;
  return isNaN(time) ? '' : wallClock(time).slice(0, 16);
}

function period({ since = '', until }) {
  const isRange = Boolean(until || toMinute(since));
  const today = new Date(new Date(now()).setHours(0, 0, 0, 0)).toISOString();
  const onchange = ({ target }) => go(filtered({ since: target.value === 'range' ? today : target.value, until: null }));
  const bound = (name, label, value) => h('label.bound', { 'data-key': name }, label, h('input', {
    name, type: 'datetime-local', value: toMinute(value),
    onchange: ({ target }) => go(filtered({ [name]: target.value && new Date(target.value).toISOString() }), { replace: true }),
  }));
  const options = { ...periods, ...!isRange && !Object.hasOwn(periods, since) && { [since]: `Last ${since}` }, range: 'Between…' };
  return [
    h('select', { name: 'period', 'aria-label': 'Started', onchange },
      Object.entries(options).map(([value, label]) => h('option', { value, selected: value === (isRange ? 'range' : since) }, label))),
    isRange && [bound('since', 'From', since), bound('until', 'to', until)],
  ];
}
