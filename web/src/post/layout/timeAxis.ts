/** The split time axis: each timeframe of the first day gets a wide slot, and the later ones share the rest. */

import { DAY, duration, HOUR, MINUTE } from "../../format";

const FIRST_DAY_SHARE = 0.72;
/** Daily readings have too few timeframes in the first day to give it most of the width. */
const FEWEST_FOR_SPLIT = 5;
const TICK_GAP = 16;

export interface TimeAxis {
  /** The position of each timeframe's start, and of the last one's end. */
  knots: number[];
  edges: number[];
  /** How many timeframes lie in the first day. */
  firstDay: number;
  x(age: number): number;
  frameAt(x: number): number;
  ticks: number[];
}

/** `edges` are ages in seconds, from the first timeframe's start to the last one's end. `even` does not split. */
export function timeAxis(edges: number[], left: number, right: number, { even = false } = {}): TimeAxis {
  const frames = edges.length - 1;
  const early = edges.slice(0, -1).filter((edge) => edge < DAY).length;
  const firstDay = even || early < FEWEST_FOR_SPLIT ? frames : early;
  const later = frames - firstDay;
  const wide = (right - left) * Math.max(FIRST_DAY_SHARE, firstDay / frames);
  const knots = edges.map((_, k) =>
    k <= firstDay
      ? left + (wide * k) / firstDay
      : left + wide + ((right - left - wide) * (k - firstDay)) / later,
  );
  return {
    knots,
    edges,
    firstDay,
    x(age) {
      const k = frameHolding(edges, age);
      const length = edges[k + 1] - edges[k];
      return knots[k] + (knots[k + 1] - knots[k]) * (length > 0 ? (age - edges[k]) / length : 1);
    },
    frameAt: (x) => frameHolding(knots, x),
    ticks: spacedTicks(edges, knots),
  };
}

/** Timeframe k holds the values in (edges[k], edges[k + 1]]; those outside go to the first or the last. */
export function frameHolding(edges: number[], value: number): number {
  const after = edges.findIndex((edge, k) => k > 0 && edge >= value);
  return after < 0 ? edges.length - 2 : after - 1;
}

/** The edges that have room for a label, the roundest ages first. */
function spacedTicks(edges: number[], knots: number[]): number[] {
  const last = edges.length - 1;
  const rank = (k: number) => {
    if (k === 0 || k === last || edges[k] === DAY) return 0;
    const unit = [DAY, 6 * HOUR, HOUR, 20 * MINUTE, MINUTE].findIndex((length) => edges[k] % length === 0);
    return unit < 0 || (edges[k] > DAY && unit > 0) ? 9 : unit + 1;
  };
  const wholeDaysOnly = edges[last] - edges[0] > 3 * DAY;

  const reach: number[] = [];
  const chosen: number[] = [];
  for (const k of [...edges.keys()].sort((a, b) => rank(a) - rank(b) || a - b)) {
    if (wholeDaysOnly && rank(k) === 9 && chosen.length > 3) break;
    // The last label ends at the axis's end, so it reaches further back than the others.
    reach[k] = textWidth(duration(edges[k])) / (k === last ? 1.3 : 2) + TICK_GAP / 2;
    if (chosen.every((other) => Math.abs(knots[other] - knots[k]) >= reach[other] + reach[k])) chosen.push(k);
  }
  return chosen.sort((a, b) => a - b);
}

/** About how wide a label is in a chart, where a Chinese character takes twice the room of a letter. */
export function textWidth(text: string): number {
  return [...text].reduce((sum, letter) => sum + (letter < "\u2e80" ? 6.2 : 11), 0);
}
