import { queryOf } from './route.js';

let clockOffset = 0;

// now is the server's time.
export const now = () => Date.now() + clockOffset;

export const setToken = token => localStorage.setItem('token', token);

export const hasToken = () => Boolean(localStorage.getItem('token'));

// request fails with an error whose code is the HTTP status, or 0 if nothing answered.
async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${(localStorage.getItem('token') ?? '').replace(/[^!-~]/g, '?')}` };
  const response = await fetch(`/api/hubs${path}`, { ...options, headers }).catch(() => {
    throw Object.assign(new Error('the server of this page does not answer'), { code: 0 });
  });
  if (response.headers.has('Durajet-Now')) clockOffset = response.headers.get('Durajet-Now') - Date.now();
  if (response.ok) return response;
  const isJSON = response.headers.get('Content-Type') === 'application/json';
  throw Object.assign(new Error(isJSON ? (await response.json()).error : await response.text()), { code: response.status });
}

const pathOf = (hub, what, parameters) => `/${encodeURIComponent(hub)}/${what}${queryOf(parameters)}`;

export const readHubs = async signal => (await request('', { signal })).json();

export const read = async (hub, what, parameters, signal) => (await request(pathOf(hub, what, parameters), { signal })).json();

export async function act(hub, action, order) {
  const options = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(order) };
  return (await request(pathOf(hub, action), options)).json();
}

export const download = async (hub, parameters) => (await request(pathOf(hub, 'download', parameters))).blob();
