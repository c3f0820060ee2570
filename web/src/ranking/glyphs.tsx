/** The small charts inside a row of the ranking. */

import { scaleLinear } from "d3-scale";
import { area, curveMonotoneX } from "d3-shape";
import { Tip, tip } from "../charts/tooltip";
import { count, duration, percent } from "../format";
import { t } from "./strings";
import type { Row } from "./types";

const SPARK = { width: 104, height: 24 };
export const RANGE_BAR_WIDTH = 120;

export function Sparkline({ row }: { row: Row }) {
  // Once a counter has stopped at its cap, the pace is unknown rather than 0.
  const steps = row.spark.length;
  const spark = row.at_least ? row.spark.slice(0, row.spark.findLastIndex(Boolean) || 1) : row.spark;
  const peak = Math.max(...spark);
  const latest = spark[spark.length - 1];
  const x = scaleLinear([0, steps - 1], [0, SPARK.width - 2]);
  const y = scaleLinear([0, peak || 1], [SPARK.height - 1, 2]);
  const shape = area<number>((_, index) => x(index), y(0), y)
    .curve(curveMonotoneX)
    .digits(1);
  const title = t("paceOf", { step: duration((row.read_age ?? row.age) / steps) });
  const explain = () => (
    <Tip
      title={title}
      rows={[
        [t("peak"), count(peak)],
        [t("lately"), count(latest)],
      ]}
    />
  );
  return (
    <svg class="spark" {...SPARK} role="img" aria-label={title} {...tip(explain)}>
      <path d={shape(spark) ?? ""} />
      <path class="edge" d={shape.lineY1().digits(1)(spark) ?? ""} />
      <circle cx={x(spark.length - 1)} cy={y(latest)} r={2} />
    </svg>
  );
}

interface RangeBarProps {
  row: Pick<Row, "observed" | "forecast" | "low" | "high" | "supercritical">;
  x: (size: number) => number;
  level: number;
  color: string;
}

/** The count so far as a bar, and the forecast as a dot in its range. */
export function RangeBar({ row, x, level, color }: RangeBarProps) {
  const { observed, forecast, low, high } = row;
  const explain = () => (
    <Tip
      rows={[
        [t("observed"), count(observed), "var(--grey)"],
        [t("forecast"), row.supercritical ? "∞" : count(forecast), color],
        ...(low === null
          ? []
          : [[t("range", { level: percent(level) }), `${count(low)} – ${count(high)}`] as const]),
      ]}
    />
  );
  const end = row.supercritical ? RANGE_BAR_WIDTH : x(forecast ?? observed);
  return (
    <svg width={RANGE_BAR_WIDTH} height={20} role="img" aria-label={t("rangeBar")} {...tip(explain)}>
      {low !== null && high !== null && (
        <rect
          x={x(low)}
          y={4}
          width={Math.max(2, x(high) - x(low))}
          height={12}
          rx={3}
          fill={color}
          opacity={0.22}
        />
      )}
      <path
        d={`M${x(observed)} 10H${end}`}
        stroke={color}
        stroke-dasharray={row.supercritical ? "3 3" : undefined}
      />
      <rect y={7} width={Math.max(1, x(observed))} height={6} rx={1.5} fill="var(--grey)" />
      {forecast !== null && <circle cx={end} cy={10} r={3.5} fill={color} stroke="var(--surface)" />}
    </svg>
  );
}
