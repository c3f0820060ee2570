/** Each group's complementary distribution of one measure, raw or at equal sizes, on the same axes. */

import { scaleLog } from "d3-scale";
import { area, curveStepBefore, line } from "d3-shape";
import type { Api } from "../api";
import { AxisBottom, AxisLeft } from "../charts/axes";
import { ChartCard } from "../charts/ChartCard";
import { DAY, duration, HOUR, MINUTE } from "../format";
import { padded, probability } from "./charts";
import { t } from "./strings";
import type { Measure } from "./types";

type Point = Api["GroupCurvePoint"];

const HEIGHT = 290;
const MARGIN = { top: 24, right: 14, bottom: 38, left: 40 };
const BOTTOM = HEIGHT - MARGIN.bottom;
const TIMES = [1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];
const LEVEL = 0.99;

interface Props {
  name: string;
  caption?: string;
  measure: Measure;
  matched: boolean;
  /** Both raw and matched, which set the axes together. */
  points: Point[];
  series: { group: string; label: string; color: string }[];
}

export function GroupChart({ name, caption, measure, matched, points, series }: Props) {
  const kind = matched ? "equal" : "raw";
  const lines = series
    .map((one) => ({
      ...one,
      points: points.filter((point) => point.matched === matched && point.group === one.group),
    }))
    .filter(({ points }) => points.length);
  const falling = points.filter(({ share }) => share < LEVEL).map(({ at_least }) => at_least);
  return (
    <ChartCard
      name={`groups_${kind}`}
      title={t(kind)}
      hint={t(`${kind}Hint`)}
      legend={lines}
      caption={caption}
      missing={!lines.length && t("unmatched")}
    >
      {(width) => {
        const [low, high] = padded(falling, 1.1);
        const x = scaleLog([Math.max(low / 2, 0.9), high], [MARGIN.left, width - MARGIN.right]).clamp(true);
        const shares = points.map(({ share }) => share);
        const y = scaleLog([padded(shares, 1.5)[0], 1], [BOTTOM, MARGIN.top]).clamp(true);
        const xOf = (point: Point) => x(point.at_least);
        const curve = line(xOf, (point) => y(point.share)).curve(curveStepBefore);
        const band = area<Point>()
          .x(xOf)
          .y0((point) => y(point.low))
          .y1((point) => y(point.high))
          .curve(curveStepBefore);
        const times = TIMES.filter((time) => time >= x.domain()[0] && time <= high);
        const ticks = times.filter((_, k) => k % Math.ceil((times.length * 60) / width) === 0);
        return (
          <svg width={width} height={HEIGHT} role="img" aria-label={`${name}: ${t(kind)}`}>
            <AxisLeft
              scale={y}
              at={MARGIN.left}
              gridTo={width - MARGIN.right}
              format={probability}
              label={t("atLeast")}
            />
            <AxisBottom
              scale={x}
              at={BOTTOM}
              gridTo={MARGIN.top}
              label={name}
              {...(measure.is_time && { ticks, format: duration })}
            />
            {lines.map(({ group, color, points }) => (
              <g key={group} data-group={group}>
                <path d={band(points) ?? ""} fill={color} opacity={0.3 / Math.max(2, lines.length)} />
                <path d={curve(points) ?? ""} fill="none" stroke={color} stroke-width={1.8} />
              </g>
            ))}
          </svg>
        );
      }}
    </ChartCard>
  );
}
