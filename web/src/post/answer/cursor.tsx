/** Read the curve's values with the pointer or the arrow keys. */

import { least } from "d3-array";
import { useState } from "preact/hooks";
import { hideTip, pointerAt, showTip, Tip, type TipRow } from "../../charts/tooltip";
import { count, duration, percent } from "../../format";
import type { Post } from "../types";
import { common } from "../words";
import { COUNT, type Lines, TRUTH, USUAL, valueAt } from "./lines";
import { t } from "./strings";

/** The pixels that an arrow key moves at least. */
const KEY_STEP = 12;

export function useCursor(post: Post, lines: Lines, color: string, x: (age: number) => number) {
  const { past, truth, curve, usual } = lines;
  const [hovered, setHovered] = useState<number>();
  const counted = past[past.length - 1].age;
  // The cursor snaps to the points that were counted or forecast, so that no figure is made up.
  const later = (curve.length ? curve : truth).filter(({ age }) => age > counted);
  const stops = [...past, ...later].map(({ age }) => age);

  const rowsAt = (age: number): TipRow[] => {
    const row = (label: string, value: number | undefined, dot: string): TipRow[] =>
      value === undefined ? [] : [[label, count(value), dot]];
    const [low, high] = [valueAt(curve, "low", age), valueAt(curve, "high", age)];
    const range = [
      common("range", { level: percent(post.level) }),
      `${count(low)} – ${count(high)}`,
    ] as const;
    const ahead = [
      ...row(t("forecast"), valueAt(curve, "forecast", age), color),
      ...(low === undefined ? [] : [range]),
      ...row(t("truth"), valueAt(truth, "observed", age), TRUTH),
    ];
    return [
      ...row(t(post.events ? "counted" : "readings"), valueAt(past, "observed", age), COUNT),
      ...(age > counted ? ahead : []),
      ...row(t("usual"), valueAt(usual, "count", age), USUAL),
    ];
  };
  const show = (event: Event, age = 0) => {
    setHovered(age);
    showTip(event, <Tip title={common("atAge", { age: duration(age) })} rows={rowsAt(age)} />);
  };
  const onPointerMove = (event: PointerEvent) => {
    const at = pointerAt(event).x;
    const nearest = least(stops, (age) => Math.abs(x(age) - at));
    show(event, nearest);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const from = x(hovered ?? counted);
    const next = stops.find((age) => x(age) > from + KEY_STEP) ?? stops.at(-1);
    const previous = stops.findLast((age) => x(age) < from - KEY_STEP);
    if (event.key === "ArrowRight") show(event, next);
    if (event.key === "ArrowLeft") show(event, previous);
  };
  const leave = () => {
    setHovered(undefined);
    hideTip();
  };
  return { hovered, handlers: { onPointerMove, onKeyDown, onPointerLeave: leave, onBlur: leave } };
}
