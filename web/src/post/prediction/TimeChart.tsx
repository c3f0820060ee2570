/** What the charts of the prediction view share: the split time axis, the snapshot's mark, and hovering. */

import { area, line } from "d3-shape";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { hideTip, pointerAt, showTip } from "../../charts/tooltip";
import { duration } from "../../format";
import { disc } from "../layout/shapes";
import { type TimeAxis, timeAxis } from "../layout/timeAxis";
import type { Side } from "../side";
import type { Maybe, Post } from "../types";
import { t } from "./strings";

export const LEFT = 48;
export const RIGHT = 12;
/** What the axis needs below the plot. */
const BELOW = 36;

export function axisOf(side: Side, width: number): TimeAxis {
  return timeAxis(side.edges, LEFT, width - RIGHT);
}

export interface Point {
  x: number;
  y: number;
  frame: number;
}

interface Props {
  side: Side;
  axis: TimeAxis;
  label: string;
  top: number;
  bottom: number;
  /** Without the axis's title, which a chart below it gives. */
  compact?: boolean;
  tip: (point: Point) => ComponentChildren;
  /** A click selects the timeframe, unless this is given. */
  onClick?: (point: Point) => void;
  /** Called while dragging across timeframes. */
  onBrush?: (first: number, last: number) => void;
  onLeave?: () => void;
  children: ComponentChildren;
}

export function TimeChart(props: Props) {
  const { side, axis, label, top, bottom, compact, tip, onBrush, children } = props;
  const { onClick = ({ frame }: Point) => side.select(frame) } = props;
  const [hovered, setHovered] = useState<number>();
  const [drag, setDrag] = useState<{ from: number; moved: boolean }>();
  const { knots, firstDay } = axis;
  const [left, right] = [knots[0], knots[knots.length - 1]];

  const locate = (event: PointerEvent): Point => {
    const { x, y } = pointerAt(event);
    // A timeframe's values are drawn at its end, so that spot and a little more belong to it.
    return { x, y, frame: axis.frameAt(x - 2) };
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    if (onBrush) (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag({ from: locate(event).frame, moved: false });
  };
  const onPointerMove = (event: PointerEvent) => {
    const point = locate(event);
    setHovered(point.frame);
    if (onBrush && drag && point.frame !== drag.from) {
      setDrag({ ...drag, moved: true });
      onBrush(Math.min(drag.from, point.frame), Math.max(drag.from, point.frame));
    } else {
      showTip(event, tip(point));
    }
  };
  const onPointerUp = (event: PointerEvent) => {
    if (drag && !drag.moved) onClick(locate(event));
    setDrag(undefined);
  };
  const onPointerLeave = () => {
    setHovered(undefined);
    props.onLeave?.();
    hideTip();
  };

  // The arrow keys move the snapshot and read out its values.
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const frame = Math.min(Math.max((side.marked[0]?.frame ?? -1) + step, 0), knots.length - 2);
    side.select(frame);
    showTip(event, tip({ frame, x: knots[frame + 1], y: Infinity }));
  };

  const band = (k: number) => ({ x: knots[k], y: top, width: knots[k + 1] - knots[k], height: bottom - top });
  const split = firstDay < knots.length - 1;
  return (
    <svg
      class="time-chart"
      role="img"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys walk through the timeframes
      tabIndex={0}
      onBlur={onPointerLeave}
      width={right + RIGHT}
      height={bottom + (compact ? 22 : BELOW)}
      {...{ onPointerDown, onPointerMove, onPointerUp, onPointerLeave, onKeyDown }}
    >
      {children}
      {split && <path class="day-line" d={`M${knots[firstDay]} ${top}V${bottom}`} />}
      {hovered !== undefined && hovered < knots.length - 1 && <rect class="hovered" {...band(hovered)} />}
      {side.marked.map(({ frame, tag }) => (
        <g key={tag} class="marked" data-side={tag} data-frame={frame}>
          <rect {...band(frame)} />
          <path d={`M${knots[frame + 1]} ${top}V${bottom}`} />
          {side.marked.length > 1 && (
            <text x={knots[frame + 1] + 3} y={bottom - 4}>
              {tag}
            </text>
          )}
        </g>
      ))}
      <g class="axis">
        <line x1={left} x2={right} y1={bottom} y2={bottom} />
        {axis.ticks.map((k) => (
          <line key={k} x1={knots[k]} x2={knots[k]} y1={bottom} y2={bottom + 4} />
        ))}
        <AgeTicks axis={axis} y={bottom + 16} />
        {!compact && (
          <g text-anchor="middle">
            <text class="axis-label" x={(left + knots[firstDay]) / 2} y={bottom + 32}>
              {t(split ? "ageFirstDay" : "age")}
            </text>
            {split && right - knots[firstDay] > 70 && (
              <text class="axis-label" x={(knots[firstDay] + right) / 2} y={bottom + 32}>
                {t("ageLater")}
              </text>
            )}
          </g>
        )}
      </g>
    </svg>
  );
}

export function AgeTicks({ axis, y }: { axis: TimeAxis; y: number }) {
  const last = axis.edges.length - 1;
  return (
    <g class="axis" text-anchor="middle">
      {axis.ticks.map((k) => {
        const text = duration(axis.edges[k]);
        const long = k === last && text.length > 3;
        return (
          <text key={k} x={axis.knots[k] + (long ? RIGHT : 0)} y={y} text-anchor={long ? "end" : undefined}>
            {text}
          </text>
        );
      })}
    </g>
  );
}

/** A cell for each timeframe, from light blue for the lowest speed to deep blue for the highest. */
export function SpeedStrip(props: { post: Post; axis: TimeAxis; y: number; height: number }) {
  const { post, axis, y, height } = props;
  const highest = Math.max(1, ...post.frames.map(({ speed }) => speed));
  return (
    <g data-series="speed" fill="var(--speed)">
      {post.frames.map(({ age, speed }, k) => {
        const width = axis.knots[k + 1] - axis.knots[k];
        const gap = Math.min(1.5, width / 5);
        const cell = { x: axis.knots[k] + gap / 2, y, width: width - gap, height, rx: gap * 1.5 };
        return <rect key={age} {...cell} fill-opacity={0.1 + (0.9 * speed) / highest} />;
      })}
    </g>
  );
}

type Values = (Maybe | undefined)[];

interface SeriesProps {
  name: string;
  /** Where each value stands. */
  xs: number[];
  values: Values;
  y: (value: number) => number;
  color: string;
  kind?: "dashed" | "dotted" | "faded" | "strong" | "thin";
  /** The values that get a dot. One without a neighbour always does. */
  dots?: number[];
}

export function Series({ name, xs, values, y, color, kind, dots = [] }: SeriesProps) {
  const path = line<Values[number]>()
    .defined((value) => value != null)
    .x((_, k) => xs[k])
    .y((value) => y(value as number))
    .digits(1);
  const shown = values.flatMap((value, k) => {
    const alone = values[k - 1] == null && values[k + 1] == null;
    return value != null && (alone || dots.includes(k))
      ? [disc(xs[k], y(value), dots.includes(k) ? 3.6 : 3)]
      : [];
  });
  return (
    <g class={`series ${kind ?? ""}`} data-series={name}>
      <path class="line" d={path(values) ?? ""} stroke={color} />
      <path class="dots" d={shown.join("")} fill={color} />
    </g>
  );
}

type BandProps = Pick<SeriesProps, "xs" | "y" | "color"> & { lows: Values; highs: Values };

export function Band({ xs, lows, highs, y, color }: BandProps) {
  const path = area<Values[number]>()
    .defined((low, k) => low != null && highs[k] != null)
    .x((_, k) => xs[k])
    .y0((low) => y(low as number))
    .y1((_, k) => y(highs[k] as number))
    .digits(1);
  return <path class="band" d={path(lows) ?? ""} fill={color} stroke={color} />;
}

/** The smallest and the largest of the values that a log scale can show. */
export function positiveExtent(values: Values): [number, number] {
  const positive = values.filter((value): value is number => value != null && value > 0);
  return positive.length ? [Math.min(...positive), Math.max(...positive)] : [1, 1];
}
