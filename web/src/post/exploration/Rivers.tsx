/** A river: one what-if over the timeframe as a width, flowing into an axis with its first and last value. */

import { scaleLinear, scaleLog } from "d3-scale";
import { area, curveMonotoneX } from "d3-shape";
import { hideTip, showTip, Tip } from "../../charts/tooltip";
import { count, duration } from "../../format";
import type { Maybe, Timeframe } from "../types";
import { common, significant } from "../words";
import { t } from "./strings";

export const LANE = 58;
const [LABEL, WIDEST, NARROWEST] = [18, 34, 2];
const LOG_FROM_RATIO = 30;

export const RIVER_COLORS = {
  deleted_infectiousness: "var(--blue)",
  added_infectiousness: "var(--green)",
  deleted_bound: "var(--pink)",
  added_bound: "var(--immediate)",
};
type RiverName = keyof typeof RIVER_COLORS;
export const RIVERS = Object.keys(RIVER_COLORS) as RiverName[];

interface Props {
  name: RiverName;
  timeframe: Timeframe;
  y: number;
  /** Where the timeframe ends. It starts at 0. */
  right: number;
}

export function RiverLane({ name, timeframe, y, right }: Props) {
  const { first, last, low, high, position, value } = timeframe.exploration.rivers[name];
  const color = RIVER_COLORS[name];
  const bound = name.endsWith("bound");
  const [top, middle, bottom] = [0, 0.5, 1].map((part) => y + LABEL + part * WIDEST);
  const heading = (
    <text class="lane-name" y={y + 12}>
      {t(name)}
    </text>
  );
  if (low === null || high === null) {
    return (
      <g data-river={name}>
        {heading}
        <text class="remark" y={middle}>
          {t(bound ? "unbounded" : "noEstimate")}
        </text>
      </g>
    );
  }

  const logarithmic = low > 0 && high / low > LOG_FROM_RATIO;
  const level = (logarithmic ? scaleLog([low, high], [0, 1]) : scaleLinear([low, high], [0, 1])).clamp(true);
  const half = (one: number) => (NARROWEST + (WIDEST - NARROWEST) * level(one)) / 2;
  const points = position.map((along, k) => [along * right, half(value[k])]);
  const end = points[points.length - 1][1];
  const banks = area<number[]>()
    .x(([x]) => x)
    .y0(([, width]) => middle - width)
    .y1(([, width]) => middle + width)
    .curve(curveMonotoneX)
    .digits(1);

  // Leaving out one share among thousands shows only in the later digits.
  const digits = Math.min(Math.max(2 + Math.ceil(Math.log10(high / (high - low || high)) || 0), 3), 6);
  const format = (one: Maybe) =>
    one === null
      ? bound
        ? "∞"
        : significant(one)
      : one >= 10 ** (digits - 1)
        ? count(one)
        : significant(one, digits);
  const at = (one: Maybe) => bottom - WIDEST * (one === null ? Number(bound) : level(one));
  const axisX = right + 30;
  const rising = at(last) < at(first);
  const onPointerMove = (event: PointerEvent) => {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    const distances = position.map((along) => Math.abs(along - (event.clientX - box.left) / box.width));
    const k = distances.indexOf(Math.min(...distances));
    const age = duration(timeframe.start + position[k] * (timeframe.end - timeframe.start));
    const rows = [
      [common("sharedAt"), age],
      [t(bound ? "bound" : "infectiousness"), format(value[k]), color],
      [t("narrowest"), format(low)],
      [t("widest"), format(high)],
    ] as const;
    showTip(event, <Tip title={t(name)} rows={[...rows]} />);
  };

  return (
    <g class="river" data-river={name}>
      {heading}
      <path class="bed" d={`M0 ${middle}H${right}`} />
      <path d={banks([...points, [right, end]]) ?? ""} fill={color} fill-opacity={0.7} />
      <path
        d={`M${right} ${middle - end}C${right + 16} ${middle - end} ${right + 12} ${at(last)} ${axisX} ${at(last)}C${right + 12} ${at(last)} ${right + 16} ${middle + end} ${right} ${middle + end}`}
        fill={color}
        fill-opacity={0.3}
      />
      <path class="gauge" d={`M${axisX - 3} ${top}h6m-3 0V${bottom}m-3 0h6`} />
      <circle cx={axisX} cy={at(first)} r={3.5} fill="var(--surface)" stroke={color} stroke-width={1.5} />
      <circle cx={axisX} cy={at(last)} r={3} fill={color} />
      {(["first", "last"] as const).map((which) => (
        <text key={which} x={axisX + 11} y={(which === "last") === rising ? top + 9 : bottom - 2}>
          <tspan class="remark">{t(which)} </tspan>
          <tspan class="figure" data-end={which}>
            {format(which === "first" ? first : last)}
          </tspan>
        </text>
      ))}
      <rect
        y={top}
        width={right}
        height={WIDEST}
        fill="transparent"
        onPointerMove={onPointerMove}
        onPointerLeave={hideTip}
      />
    </g>
  );
}
