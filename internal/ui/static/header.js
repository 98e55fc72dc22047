import { start } from './actions.js';
import { h } from './dom.js';
import { showKeys, switchTheme } from './keys.js';
import { breakersURL, go, listURL, overviewURL, schedulesURL } from './route.js';
import { icon, iconButton } from './widgets.js';

const meanings = {
  Live: 'This page refreshes by itself.',
  Paused: 'The list holds still while you point at it.',
  Offline: 'The last refresh failed.',
};

export function header({ hub, page }, hubs, liveness) {
  const tab = (label, href, ...pages) => h('a', { href, 'aria-current': pages.includes(page) && 'page' }, label);
  return h('header.top',
    h('a.brand', { href: '/', 'aria-label': 'Durajet' }, h('img', { src: '/static/icon.svg', alt: '' }), h('span', 'Durajet')),
    hub && [
      h('select.hub', { 'aria-label': 'Hub', onchange: event => go(overviewURL(event.target.value)) },
        [...new Set([...hubs, hub])].map(name => h('option', { selected: name === hub }, name))),
      h('nav.tabs', { 'aria-label': 'Pages' },
        tab('Overview', overviewURL(hub), 'overview'), tab('Instances', listURL(hub), 'instances', 'instance'),
        tab('Schedules', schedulesURL(hub), 'schedules', 'schedule'), tab('Breakers', breakersURL(hub), 'breakers')),
    ],
    h('.tools',
      hub && h('span.liveness', { class: liveness, title: meanings[liveness] }, liveness),
      h('span.wide', iconButton('keys', 'Keyboard shortcuts', showKeys)),
      iconButton('theme', 'Switch between light and dark', switchTheme),
      hub && h('button.primary', { onclick: () => start(hub) }, icon('plus'), 'Start')));
}
