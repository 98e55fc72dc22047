export const count = n => n.toLocaleString('en');

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

// instant is milliseconds since 1970, with the fraction that Date drops: a step can take less than one.
export const instant = text => Date.parse(text) + Number(`0.${/\.\d{3}(\d+)/.exec(text)?.[1] ?? 0}`);

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour, year = 365 * day;
const units = [[year, 'y'], [day, 'd'], [hour, 'h'], [minute, 'm'], [second, 's']];

// duration has two units at most: 1.4ms, 250ms, 3.2s, 4m 10s, 6d 23h.
export function duration(ms) {
  const short = n => Number(n.toFixed(n < 10 ? 1 : 0));
  if (ms < 999.5) return `${short(Math.max(ms, 0))}ms`;
  if (ms < minute - 500) return `${short(ms / second)}s`;
  const whole = Math.round(ms / second) * second;
  const i = units.findIndex(([size]) => whole >= size);
  const [[large, largeName], [small, smallName]] = units.slice(i);
  const rest = Math.floor(whole % large / small);
  return `${Math.floor(whole / large)}${largeName}${rest ? ` ${rest}${smallName}` : ''}`;
}

// ticking is a duration that is shown as it changes, and so has no fraction.
export const ticking = ms => ms < second ? '0s' : duration(Math.floor(ms / second) * second);

export const ago = ms => ms < second ? 'just now' : `${ticking(ms).split(' ')[0]} ago`;

export const countdown = ms => ms > 0 ? `in ${ticking(ms + second - 1)}` : ms > -2 * second ? 'due' : `${ticking(-ms)} late`;

const clockFormat = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' };
const formatter = options => new Intl.DateTimeFormat(undefined, { ...clockFormat, ...options }).format;

export const clock = formatter();

export const exactClock = formatter({ fractionalSecondDigits: 3 });

export const dateTime = formatter({ year: 'numeric', month: 'short', day: 'numeric', timeZoneName: 'short' });

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Number((bytes / 1024).toFixed(1))} KiB` : `${Number((bytes / (1 << 20)).toFixed(1))} MiB`;
}

// wallClock is what a datetime-local field holds: the browser's time, with no zone.
export const wallClock = ms => new Date(ms - new Date(ms).getTimezoneOffset() * minute).toISOString().slice(0, 19);

// goDuration drops the zeros of a duration that the server has spelled: 1h0m0s is 1h.
export const goDuration = text => text.replace(/(?<=m)0s$/, '').replace(/(?<=h)0m$/, '');
