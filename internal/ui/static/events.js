import { h } from './dom.js';
import { capital, dateTime, exactClock, instant } from './format.js';
import { parts } from './parts.js';
import { instanceURL } from './route.js';

// eventList shows events of a history. With peek, their small payloads are fetched unasked.
export const eventList = (source, events, peek) => h('ol.events', events.map(({ position, type, time, about, data, parts: sizes }) =>
  h('li', { 'data-key': position },
    h('span.position', position),
    h('time', { datetime: time, title: dateTime(instant(time)) }, exactClock(instant(time))),
    h('.what',
      h('b', type), h('span', data.name ?? about), fields(source.hub, type === 'ExecutionRewound', data),
      (data.failure || data.block) && h('p.failure', data.failure?.message ?? capital(data.block.reason)),
      parts({ ...source, position }, sizes, peek && events.length <= 12)))));

function fields(hub, isRewind, { name, ref, call, failure, block: { reason, ...block } = {}, ...rest }) {
  const shown = (key, value) => {
    if (key === 'child' || key === 'parent') return h('a', { href: instanceURL(hub, value.instance ?? value) }, value.instance ?? value);
    if (key === 'fireAt' || key === 'startBy') return dateTime(instant(value));
    return typeof value === 'string' ? value : JSON.stringify(value);
  };
  return Object.entries({ [isRewind ? 'void from' : 'of']: ref && `#${ref}`, ...rest, ...block, permanent: failure?.permanent, retryAfter: failure?.retryAfter })
    .map(([key, value]) => value !== undefined && h('span.field', h('span.muted', `${key.replace(/[A-Z]/g, letter => ` ${letter.toLowerCase()}`)} `), shown(key, value)));
}
