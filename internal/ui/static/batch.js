// Retries in bulk: pick, count, confirm, and watch it done.

import { act, read } from './api.js';
import { choice, dialog, field, text } from './dialog.js';
import { h } from './dom.js';
import { count, plural } from './format.js';
import { orders, resultField } from './retries.js';
import { refresh } from './route.js';

const progressEvery = 300;

export function retryInBulk(hub, activity) {
  const result = h('div');
  const onchange = ({ target }) => result.replaceChildren(target.value === 'supply' ? resultField() : '');
  dialog({
    title: 'Retry in bulk', verb: 'Count',
    content: [
      h('p', 'This picks failed calls in all running instances, by these fields alone. Nothing is done until you have seen how many.'),
      field('Activity', 'any if empty', text('activity', { value: activity })),
      field('Last error', 'its kind, its type, or a part of its message', text('error')),
      field('Orchestration', 'any if empty', text('name')),
      field('Action', '', choice('retry', Object.entries(orders).map(([retry, { verb }]) => [retry, verb]), 'now', { onchange })), result,
    ],
    async submit({ retry, input, ...form }) {
      const pick = { activity: form.activity.trim(), error: form.error.trim() }, name = form.name.trim();
      const batch = await act(hub, 'batch/count', { retry, input, pick, name });
      if (!batch.count) throw new Error('no running instance has such a call for this action to change.');
      confirm(hub, batch, orders[retry], [
        pick.activity ? `Calls of ${pick.activity}` : 'Calls of any activity', name && `in ${name}`,
        pick.error ? `whose last error matches “${pick.error}”` : 'with any error',
      ].filter(Boolean).join(' '));
    },
  });
}

function confirm(hub, { id, count: total, sample }, { verb, effect, destructive }, picked) {
  const bar = h('progress', { max: total, value: 0, hidden: true, 'aria-label': 'Progress' });
  dialog({
    title: `${verb} in ${plural(total, 'instance')}?`, verb: `${verb} in ${count(total)}`, destructive,
    content: [
      h('p', h('b', `${picked}. `), effect),
      h('.subject', sample.map(instance => h('div', instance)), total > sample.length && h('.muted', `and ${count(total - sample.length)} more`)), bar,
    ],
    async submit() {
      let batch = await act(hub, 'batch/run', { id });
      bar.hidden = false;
      bar.closest('form').querySelector('[type=button]').textContent = 'Close, and let it go on';
      while (!batch.report) {
        await new Promise(resolve => setTimeout(resolve, progressEvery));
        batch = await read(hub, 'batch', { id });
        bar.value = batch.progress;
      }
      showReport(batch.report);
      refresh();
    },
  });
}

const showReport = ({ matched, done, changed, undecided, failed, errors = {} }) => dialog({
  title: `Done for ${count(done)} of ${plural(matched, 'instance')}`,
  content: [
    changed > 0 && h('p', `${count(changed)} had moved on, and were left alone.`),
    undecided > 0 && h('p', `For ${count(undecided)} it is stored, and no orchestrator has answered yet.`),
    failed > 0 && [h('p', `It failed for ${count(failed)}:`), h('.subject', Object.entries(errors).map(([id, error]) => h('div', h('b', id), `: ${error}`)))],
  ],
});
