import { ask } from './actions.js';
import { field, moment } from './dialog.js';
import { h } from './dom.js';
import { count, dateTime, instant } from './format.js';
import { card, due, entry } from './widgets.js';

// reach asks before an action on a timer. Its id names the run, so no later run's timer is taken for it.
const reach = (action, shown) => (hub, instance, timer) => {
  const { content, ...rest } = shown(timer);
  return ask(hub, instance, action, {
    ...rest, order: { timer: `${instance.run}.${timer.position}` },
    content: [h('p', h('b', timer.name || 'Timer'), ` is due ${dateTime(instant(timer.due))}.`), content],
  });
};

export const fire = reach('fire', () => ({
  title: 'Fire this timer now?', verb: 'Fire now', done: 'Fired.', content: h('p', 'The instance goes on as if the time had come.'),
}));

const move = reach('move', timer => ({
  title: 'Move this timer', verb: 'Move timer', done: 'Moved.',
  content: field('New time', 'one that has passed fires it now', moment('to', instant(timer.due))),
  prepare: ({ to }) => ({ to: new Date(to).toISOString() }),
}));

const revoke = reach('revoke', () => ({
  title: 'Cancel this timer?', verb: 'Cancel timer', done: 'Cancelled.', destructive: true,
  content: h('p', 'It never fires. Code that waits for it gets an error, which can fail the instance. This cannot be undone.'),
}));

export const timerButtons = (hub, instance, timer) => [['Fire now', fire], ['Move', move], ['Cancel timer', revoke]]
  .map(([label, open]) => h('button', { onclick: () => open(hub, instance, timer) }, label));

export const timersCard = (hub, status, { items, total }) => total > 0 && card('Pending timers',
  items.map(timer => entry(timer.position,
    [h('b', timer.name), due(timer.due), h('span.muted', dateTime(instant(timer.due)))], timerButtons(hub, status, timer))),
  total > items.length && h('p.nothing', `These are the earliest of ${count(total)}. The timeline’s open rows have them all.`));
