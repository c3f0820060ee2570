/** Path data for marks that come in hundreds. Many marks in one path keep the page quick, and save as vectors. */

const round = (value: number) => Math.round(value * 10) / 10;

export function disc(x: number, y: number, radius: number): string {
  const r = round(radius);
  return `M${round(x - r)} ${round(y)}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
}

/** The left (-1) or right (1) half of a disc. */
export function halfDisc(x: number, y: number, radius: number, side: 1 | -1): string {
  const r = round(radius);
  return `M${round(x)} ${round(y - r)}a${r} ${r} 0 0 ${side > 0 ? 1 : 0} 0 ${2 * r}z`;
}

export function box(x: number, y: number, width: number, height: number): string {
  return `M${round(x)} ${round(y)}h${round(width)}v${round(height)}h${-round(width)}z`;
}

/** An arch over a line at `y`, `flatten` times as high as a half circle. */
export function arch(from: number, to: number, y: number, flatten: number): string {
  const r = Math.max(Math.abs(to - from) / 2, 0.5);
  const height = Math.max(r * flatten, Math.min(r, 6));
  return `M${round(from)} ${y}A${round(r)} ${round(height)} 0 0 ${to > from ? 1 : 0} ${round(to)} ${y}`;
}

/** A curve that leaves its start level and lands upright. */
export function swoop(x0: number, y0: number, x1: number, y1: number): string {
  return `M${round(x0)} ${round(y0)}C${round(x0 + (x1 - x0) * 0.6)} ${round(y0)} ${round(x1)} ${round(y0 + (y1 - y0) * 0.2)} ${round(x1)} ${round(y1)}`;
}

/** The point at a fraction of a turn, clockwise from the top. */
export function polar(turn: number, radius: number): [number, number] {
  return [round(radius * Math.sin(2 * Math.PI * turn)), round(-radius * Math.cos(2 * Math.PI * turn))];
}

/** A link of a radial tree, which leaves and arrives along the radius. */
export function radialLink(turn0: number, radius0: number, turn1: number, radius1: number): string {
  if (radius0 === 0) return `M0 0L${polar(turn1, radius1)}`;
  const middle = (radius0 + radius1) / 2;
  return `M${polar(turn0, radius0)}C${polar(turn0, middle)} ${polar(turn1, middle)} ${polar(turn1, radius1)}`;
}

/** One path for each key. */
export function pathsBy<T, K>(items: T[], key: (item: T) => K, path: (item: T) => string): [K, string][] {
  const paths = new Map<K, string>();
  for (const item of items) {
    const group = key(item);
    paths.set(group, (paths.get(group) ?? "") + path(item));
  }
  return [...paths];
}
