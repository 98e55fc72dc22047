// The URL holds all that a page shows, so that any page can be shared. Ids go in the query, where ".." is just text.

export function currentRoute() {
  const [, , hub, page = 'overview'] = location.pathname.split('/');
  const search = new URLSearchParams(location.search);
  return { hub, page, query: { ...Object.fromEntries(search), tag: search.getAll('tag') } };
}

export function queryOf(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().filter(Boolean).map(value => [name, value]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

export const overviewURL = hub => `/hubs/${hub}`;

export const listURL = (hub, filter) => `/hubs/${hub}/instances${queryOf(filter)}`;

export const instanceURL = (hub, id) => `/hubs/${hub}/instance${queryOf({ id })}`;

export const breakersURL = (hub, find) => `/hubs/${hub}/breakers${queryOf({ find })}`;

export const schedulesURL = hub => `/hubs/${hub}/schedules`;

export const scheduleURL = (hub, name) => `/hubs/${hub}/schedule${queryOf({ name })}`;

// changed is the current URL with other values for some parameters.
export const changed = parameters => location.pathname + queryOf({ ...currentRoute().query, ...parameters });

export function go(url, { replace = false } = {}) {
  history[replace ? 'replaceState' : 'pushState'](null, '', url);
  refresh();
}

// refresh asks the server again; redraw shows what is known.
export const refresh = () => dispatchEvent(new Event('refresh'));

export const redraw = () => dispatchEvent(new Event('redraw'));
