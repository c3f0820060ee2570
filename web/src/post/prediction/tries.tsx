/** Earlier tries as faded curves. Pointing at one in any chart highlights it in all of them. */

import { useEffect, useState } from "preact/hooks";
import { Tip, type TipRow } from "../../charts/tooltip";
import { count, duration, percent } from "../../format";
import { modelColor } from "../../models";
import type { TimeAxis } from "../layout/timeAxis";
import type { Side } from "../side";
import type { Try } from "../types";
import { degreeText } from "../words";
import { t } from "./strings";
import { type Point, Series } from "./TimeChart";

export const WESEER = modelColor("weseer");
const NEAR = 5;

type Measure = "mean_degree" | "forecast";

const listeners = new Set<(frames: Try["frames"] | undefined) => void>();

export function highlight(one?: Try): void {
  for (const listener of listeners) listener(one?.frames);
}

export function useHighlight(): (one: Try) => boolean {
  const [lit, setLit] = useState<Try["frames"]>();
  useEffect(() => {
    listeners.add(setLit);
    return () => void listeners.delete(setLit);
  }, []);
  return (one) => one.frames === lit;
}

interface Placed {
  side: Side;
  axis: TimeAxis;
  measure: Measure;
  y: (value: number) => number;
}

export function FadedTries({ side, axis, measure, y }: Placed) {
  const isHighlighted = useHighlight();
  return (
    <>
      {side.others.map((one) => (
        <Series
          key={one.initial}
          name={`try ${one.initial}`}
          xs={axis.knots.slice(1)}
          values={one.frames.map((frame) => frame[measure])}
          y={y}
          color={WESEER}
          kind={isHighlighted(one) ? "thin" : "faded"}
        />
      ))}
    </>
  );
}

/** The faded curve under the pointer, unless the current one is as near. */
export function tryAt({ side, axis, measure, y }: Placed, point: Point): Try | undefined {
  const { frame } = point;
  const along = Math.min(1, (point.x - axis.knots[frame]) / (axis.knots[frame + 1] - axis.knots[frame]));
  const distance = ({ frames }: Try) => {
    const to = frames[frame][measure];
    if (to === null) return Infinity;
    const from = y(frames[frame - 1]?.[measure] ?? to);
    return Math.abs(from + (y(to) - from) * along - point.y);
  };
  if (!side.current) return undefined;
  const [nearest] = [side.current, ...side.others].sort((a, b) => distance(a) - distance(b));
  return nearest !== side.current && distance(nearest) <= NEAR ? nearest : undefined;
}

export function TryTip({ side, one, frame }: { side: Side; one: Try; frame: number }) {
  const { mean_degree, forecast, ape1, ape2 } = one.frames[frame];
  const rows: TipRow[] = [
    [t("tryAge"), duration(side.edges[frame + 1])],
    [t("bounded"), degreeText(mean_degree)],
    [t("forecast"), count(forecast), WESEER],
  ];
  if (ape1 !== null) rows.push([t("ape1"), percent(ape1)]);
  if (ape2 !== null) rows.push([t("ape2"), percent(ape2)]);
  return (
    <Tip title={t("tryOf", { n: degreeText(one.initial) })} rows={rows}>
      {one !== side.current && t("clickToUse")}
    </Tip>
  );
}
