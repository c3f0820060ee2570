/** The points behind the answer's chart. */

import { bisector } from "d3-array";
import type { Side } from "../side";
import type { Maybe } from "../types";

export const [COUNT, USUAL, TRUTH] = ["var(--ink)", "var(--grey)", "var(--red)"];

export type Aged<Key extends string> = { age: number } & Record<Key, Maybe>;

const byAge = bisector((point: { age: number }) => point.age);

/** A curve's value at an age, between its points, or undefined outside them. */
export function valueAt<Key extends string>(points: Aged<Key>[], key: Key, age: number): number | undefined {
  const k = byAge.left(points, age);
  const [before, after] = [points[k - 1], points[k]];
  if (after?.age === age) return after[key] ?? undefined;
  if (before?.[key] == null || after?.[key] == null) return undefined;
  return before[key] + ((after[key] - before[key]) * (age - before.age)) / (after.age - before.age);
}

/** The lines of the chart. The counts are split where the forecast starts. */
export function linesOf({ post, at, answer, usual }: Side) {
  const forecast = at === undefined ? undefined : answer.data;
  const split = forecast?.counted_at ?? at ?? post.horizon;
  const joint = forecast
    ? [{ age: split, observed: forecast.observed }]
    : post.counts.filter(({ age }) => age <= split).slice(-1);
  const later = post.counts.filter(({ age }) => age > split);
  return {
    forecast,
    past: [...post.counts.filter(({ age }) => age < joint[0].age), ...joint],
    truth: later.length ? [...joint, ...later] : [],
    curve: forecast?.forecast == null ? [] : forecast.curve,
    usual: usual.data?.curve ?? [],
  };
}
export type Lines = ReturnType<typeof linesOf>;
