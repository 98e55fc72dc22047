import { now as serverTime } from './api.js';
import { makeAxis } from './axis.js';
import { h } from './dom.js';
import { eventList } from './events.js';
import { count, countdown, dateTime, duration, exactClock, instant, ticking } from './format.js';
import { changed, go, instanceURL } from './route.js';
import { fire, timerButtons } from './timers.js';
import { icon, isFinal } from './widgets.js';

const percent = n => `${n.toFixed(3)}%`;

const holds = { held: 'held at a limit or breaker', parked: 'parked for an operator', paused: 'paused by an operator' };

// timeline draws rows, and then the events that the code awaits, which no history has yet.
// The row at the position `at` is unfolded, and shows `events`.
export function timeline(source, status, rows, awaited, at, events) {
  const now = Math.max(serverTime(), instant(status.updatedAt));
  const timed = rows.map(row => ({ ...row, spans: row.spans.map(span => withTimes(span, now)) }));
  const spans = timed.flatMap(row => row.spans);
  const isLive = !isFinal(status.status) && (awaited.length > 0 || spans.some(span => span.state === 'open'));
  const times = spans.flatMap(({ from, to, until }) => [from, to, until ?? to]).concat(isLive ? now : []);
  const axis = makeAxis(times, now, innerWidth < 720 ? 4.5 : innerWidth / 150);
  const line = (kind, time) => h(`i.${kind}`, { style: { left: percent(time) } });
  const band = ({ left, width }, ...text) => h('i.fold', { style: { left: percent(left), width: percent(width) } }, text);
  const grid = () => [axis.folds.map(fold => band(fold)), isLive && line('now', axis.place(now))];
  return [h('.timeline',
    h('.line.rules', h('.track', axis.ticks.map(tick => line('rule', tick.left)))),
    h('.line.scale', { 'aria-hidden': 'true' }, h('.track',
      axis.ticks.map(({ left, label }) => h('span.tick', { style: { left: percent(left) } }, label)),
      axis.folds.map(fold => band(fold, h('span', { title: 'This stretch is not to scale' }, ticking(fold.to - fold.from + 999)))))),
    timed.map(row => {
      const isOpen = row.position === at, toggle = () => go(changed({ at: !isOpen && row.position }), { replace: true });
      return h('.row', { 'data-key': row.position, class: [row.kind, row.state, row.spans.at(-1).void && 'void', isOpen && 'unfolded'].filter(Boolean).join(' ') },
        h('.line', { onclick: event => event.target.closest('a') || toggle() },
          label(source.hub, row, isOpen), h('.track', grid(), row.spans.map(span => bar(span, axis))), h('.took', took(row, now))),
        isOpen && events && details(source, row, events));
    }),
    awaited.map(name => h('.row.awaited', { 'data-key': `awaited ${name}` }, h('.line',
      h('.label', icon('event'), h('.words', h('span.name', name))),
      h('.track', grid(), h('i.span.instant.event.awaited', { style: { left: percent(axis.place(now)) } })), h('.took', 'awaited'))))),
  legend(spans, axis.folds.length > 0)];
}

// An open span reaches to now and, if it has a due time, is outlined until then.
function withTimes(span, now) {
  const isOpen = span.state === 'open', due = span.due && instant(span.due);
  return { ...span, from: instant(span.start), to: isOpen ? now : instant(span.end), until: isOpen && due > now ? due : undefined };
}

function label(hub, row, isOpen) {
  const attempts = row.attempts > 1 || ['backoff', 'parked', 'paused'].includes(row.spans.at(-1).kind);
  return h('.label', icon(row.kind),
    h('.words',
      h('button.name', { 'data-row': true, 'aria-expanded': String(isOpen), title: row.name }, row.name, h('span.unseen', `, ${row.kind}, ${row.state}`)),
      attempts && h('span.attempts', `attempt ${count(row.attempts)}${row.maxAttempts ? ` of ${count(row.maxAttempts)}` : ''}`),
      row.local && h('span.attempts', 'local'),
      row.child && h('a.mono', { href: instanceURL(hub, row.child), title: row.child }, row.child)),
    row.note && h('.note', { title: row.note }, row.note));
}

function bar(span, { place }) {
  const isInstant = span.from === span.to && (span.kind === 'mark' || span.kind === 'event');
  const stretch = (from, to) => ({ left: percent(place(from)), width: isInstant ? '' : percent(place(to) - place(from)) });
  const what = span.kind === 'backoff' ? `Back-off before attempt ${span.attempt}`
    : [span.attempt && `Attempt ${span.attempt}`, holds[span.kind], span.probe && 'a probe', span.spared && 'not counted'].filter(Boolean).join(', ');
  const title = [what, exactClock(span.from), !isInstant && duration(span.to - span.from), span.void && 'undone by a rewind'].filter(Boolean).join(' · ');
  const classes = [span.kind, span.state, isInstant && 'instant', span.spared && 'spared', span.void && 'void'].filter(Boolean).join(' ');
  return [
    span.until && h('i.ahead', { class: span.kind, style: stretch(span.to, span.until), title: `Due ${dateTime(span.until)}` }),
    h('i.span', { class: classes, style: stretch(span.from, span.to), title }),
  ];
}

function took({ spans, kind }, now) {
  const last = spans.at(-1);
  if (last.state === 'open' && holds[last.kind]) return `${last.kind} ${ticking(now - last.from).split(' ')[0]}`;
  if (last.state === 'open') return last.due ? countdown(instant(last.due) - now) : ticking(now - spans[0].from);
  return kind === 'mark' || kind === 'rewind' || last.to === spans[0].from && kind === 'event' ? '' : duration(last.to - spans[0].from);
}

function details(source, row, { items, total }) {
  const last = row.spans.at(-1), timer = { name: row.name, position: last.position, due: last.due };
  return h('.details',
    (row.omitted || total > items.length) && h('p.nothing', `These are its latest ${items.length} of ${count(total)} events. `,
      h('a', { href: changed({ view: 'history', from: row.position, at: null }) }, 'The history has them all.')),
    eventList(source, items, true),
    last.state === 'open' && last.due && h('.actions',
      last.kind === 'backoff' ? h('button', { onclick: () => fire(source.hub, source, timer) }, 'Retry now') : timerButtons(source.hub, source, timer)));
}

function meaningOf({ kind, state, spared, void: isVoid }) {
  if (isVoid) return ['undone by a rewind', 'span done activity void'];
  if (holds[kind]) return [holds[kind], `span ${kind}`];
  if (spared) return ['failed at an open breaker, and not counted', 'span failed spared'];
  if (kind === 'backoff') return ['back-off', 'span backoff'];
  if (state === 'cancelled' && kind !== 'mark') return ['cancelled', 'span'];
  if (kind === 'timer') return ['timer', 'span timer'];
  if (kind === 'activity' || kind === 'child') return [state === 'open' ? 'queued or running' : state, `span activity ${state}`];
}

function legend(spans, hasFolds) {
  const entries = new Map([...spans.map(meaningOf), hasFolds && ['not to scale', 'fold']].filter(Boolean));
  return entries.size > 0 && h('.legend', { 'aria-hidden': 'true' }, [...entries].map(([text, classes]) => h('span', h('i', { class: classes }), text)));
}
