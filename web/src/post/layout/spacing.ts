/** Keep marks of different sizes from overlapping, along a line or around a circle. */

const MOST_GROWTH = 1.4;

interface Slot {
  x: number;
  r: number;
  /** The stretch of the line that belongs to it. */
  from: number;
  to: number;
}

/** Circles in order from `left` to `right`. All shrink to fit, or grow a little and share the room that is left. */
export function alongLine(radii: number[], left: number, right: number): Slot[] {
  const needed = radii.reduce((sum, r) => sum + 2 * r + 1, 0);
  const scale = Math.min(MOST_GROWTH, (right - left) / needed);
  const spare = (right - left - needed * scale) / radii.length;
  let to = left;
  return radii.map((r) => {
    const from = to;
    to += (2 * r + 1) * scale + spare;
    return { x: (from + to) / 2, r: r * scale, from, to };
  });
}

/** These fractions of a turn, nudged apart until they are about `gap` from each other. */
export function aroundCircle(turns: number[], gap: number): number[] {
  const order = [...turns.keys()].sort((a, b) => turns[a] - turns[b]);
  const placed = [...turns];
  for (let round = 0; round < 40 && order.length > 1; round++) {
    order.forEach((one, k) => {
      const next = order[(k + 1) % order.length];
      const overlap = gap - (placed[next] - placed[one] + (k + 1 === order.length ? 1 : 0));
      if (overlap <= 0) return;
      placed[one] -= overlap / 2;
      placed[next] += overlap / 2;
    });
  }
  return placed;
}
