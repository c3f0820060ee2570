/** The paper's dynamic circle packing, for the big or the small nodes of one slice of a timeframe. */

import { packEnclose, packSiblings } from "d3-hierarchy";

const COMFORTABLE = 12;
const GAP = 3;

export interface Placed<T> {
  item: T;
  x: number;
  y: number;
  r: number;
}

export interface Pack<T> {
  x: number;
  y: number;
  r: number;
  dots: Placed<T>[];
}

export interface Column {
  /** The middle of the column, where it meets the axis. */
  x: number;
  y: number;
  width: number;
  height: number;
  /** -1 stacks circles upwards, and 1 downwards. */
  direction: 1 | -1;
}

/**
 * While the column has room for another circle, a crowded one is split and the nodes are dealt out evenly.
 * Without room, all nodes stay in one circle. Nodes shrink to fit, and never grow past `radius`.
 */
export function packColumn<T>(items: T[], radius: (item: T) => number, column: Column): Pack<T>[] {
  const diameter = Math.min(column.width, column.height) - GAP;
  const room = Math.max(1, Math.floor(column.height / (diameter + GAP)));
  const count = Math.min(room, Math.ceil(items.length / COMFORTABLE));
  let reached = GAP;
  return Array.from({ length: count }, (_, k) => {
    const part = items.slice(
      Math.floor((k * items.length) / count),
      Math.floor(((k + 1) * items.length) / count),
    );
    const circles = packSiblings(part.map((item) => ({ item, r: radius(item) })).sort((a, b) => b.r - a.r));
    const whole = packEnclose(circles);
    const scale = Math.min(1, (diameter / 2 - 2) / whole.r);
    const r = whole.r * scale + 2;
    const y = column.y + column.direction * (reached + r);
    reached += 2 * r + GAP;
    const dots = circles.map((circle) => ({
      item: circle.item,
      x: column.x + (circle.x - whole.x) * scale,
      y: y + (circle.y - whole.y) * scale,
      r: circle.r * scale * 0.88,
    }));
    return { x: column.x, y, r, dots };
  });
}
