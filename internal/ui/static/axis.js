// The time axis. It is linear, except that a few idle stretches which would dwarf the rest are folded: a step of
// 5 ms and a wait of a week can then both be seen.

import { clock, duration } from './format.js';

const maxFolds = 4, shortestFold = 60_000, dwarfs = 5;

// A fold is as wide as this share of all that is not folded. The future is of less interest.
const pastWidth = 0.5, futureWidth = 0.25;

const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500,
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map(seconds => seconds * 1000),
  ...[1, 2, 3, 6, 12, 24, 48, 168, 720, 2160, 8760, 87_600, 876_000].map(hours => hours * 3_600_000)];

const length = ({ from, to }) => to - from;

// foldsOf picks the longest gaps, as many as each dwarf all the shorter ones together.
function foldsOf(instants) {
  const gaps = instants.slice(1).map((to, i) => ({ from: instants[i], to, folded: true })).sort((a, b) => length(b) - length(a));
  let rest = instants.at(-1) - instants[0], folded = 0;
  gaps.slice(0, Math.min(maxFolds, gaps.length - 1)).forEach((gap, i) => {
    rest -= length(gap);
    if (length(gap) > shortestFold && length(gap) > dwarfs * rest) folded = i + 1;
  });
  return gaps.slice(0, folded).sort((a, b) => a.from - b.from);
}

// makeAxis places instants from 0 to 100. labels is how many fit side by side.
export function makeAxis(times, now, labels) {
  const instants = [...new Set(times)].sort((a, b) => a - b);
  if (instants.length === 1) instants.push(instants[0] + 1);
  const folds = foldsOf(instants), sections = [];
  let from = instants[0];
  for (const fold of [...folds, { from: instants.at(-1) }]) {
    if (fold.from > from) sections.push({ from, to: fold.from });
    if (fold.folded) sections.push(fold);
    from = fold.to;
  }
  const sum = numbers => numbers.reduce((a, b) => a + b, 0);
  const linear = sum(sections.filter(section => !section.folded).map(length));
  const weight = section => section.folded ? linear * (section.from >= now ? futureWidth : pastWidth) : length(section);
  const whole = sum(sections.map(weight));
  let left = 0;
  for (const section of sections) {
    Object.assign(section, { left, width: 100 * weight(section) / whole });
    left += section.width;
  }
  const place = time => {
    const section = sections.find(({ to }) => time <= to) ?? sections.at(-1);
    return section.left + section.width * Math.min((time - section.from) / length(section), 1);
  };
  return { place, folds, ticks: sections.filter(section => !section.folded).flatMap(section => ticksOf(section, 100 / labels)) };
}

// A section's first tick tells the time, and the others count from it.
function ticksOf(section, room) {
  const scale = section.width / length(section), step = steps.find(ms => ms * scale >= room) ?? Infinity, ticks = [];
  for (let offset = 0; offset * scale + 0.7 * room <= section.width; offset += step) {
    ticks.push({ left: section.left + offset * scale, label: offset ? `+${duration(offset)}` : clock(section.from) });
  }
  return ticks;
}
