/** Axes for D3 scales. A scale's range is in the chart's own pixels, margins included. */

import { compact } from "../format";

interface Scale {
  (value: number): number;
  range(): number[];
  domain(): number[];
  ticks?(count?: number): number[];
  base?(): number;
}

interface AxisProps {
  scale: Scale;
  /** Where the axis lies on the other dimension. */
  at: number;
  /** Where grid lines end on the other dimension. Without it there are none. */
  gridTo?: number;
  ticks?: number[];
  format?: (value: number) => string;
  /** What is measured, with its unit. */
  label?: string;
}

/** Round values at least `spacing` pixels apart: on a log scale, powers of ten, or 1, 2 and 5 if they fit. */
export function ticksOf(scale: Scale, spacing: number): number[] {
  const room = Math.abs(last(scale.range()) - scale.range()[0]) / spacing;
  if (!scale.base) return scale.ticks?.(Math.max(2, Math.floor(room))) ?? scale.domain();
  const [low, high] = scale.domain();
  const decades = Math.log10(high / low);
  const steps = decades * 3 <= room ? [1, 2, 5] : [1];
  const stride = Math.ceil(decades / Math.max(1, room)) || 1;
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power += stride) {
    ticks.push(...steps.map((step) => Number(`${step}e${power}`)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/** Needs 22 pixels below `at`, or 38 with a label. */
export function AxisBottom({ scale, at, gridTo, ticks, format = compact, label }: AxisProps) {
  const [left, right] = [scale.range()[0], last(scale.range())];
  return (
    <g class="axis" text-anchor="middle">
      {(ticks ?? ticksOf(scale, scale.base ? 44 : 64)).map((tick) => (
        <g key={tick} transform={`translate(${scale(tick)},${at})`}>
          {gridTo !== undefined && <line class="grid" y2={gridTo - at} />}
          <line y2={4} />
          <text y={16}>{format(tick)}</text>
        </g>
      ))}
      <line x1={left} x2={right} y1={at} y2={at} />
      {label && (
        <text class="axis-label" x={(left + right) / 2} y={at + 33}>
          {label}
        </text>
      )}
    </g>
  );
}

/** Needs about 44 pixels left of `at`. The label lies level above the axis, and needs 22 pixels there. */
export function AxisLeft({ scale, at, gridTo, ticks, format = compact, label }: AxisProps) {
  return (
    <g class="axis">
      {(ticks ?? ticksOf(scale, scale.base ? 26 : 38)).map((tick) => (
        <g key={tick} transform={`translate(${at},${scale(tick)})`}>
          {gridTo !== undefined && <line class="grid" x2={gridTo - at} />}
          <text x={-7} dy="0.33em" text-anchor="end">
            {format(tick)}
          </text>
        </g>
      ))}
      {label && (
        <text class="axis-label" y={Math.min(...scale.range()) - 11}>
          {label}
        </text>
      )}
    </g>
  );
}

function last(values: number[]): number {
  return values[values.length - 1];
}
