/** The circular glyphs: a row for each try and a column for each timeframe of the first day. */

import { ChartCard } from "../../charts/ChartCard";
import { DAY, percent } from "../../format";
import { disc, halfDisc, pathsBy } from "../layout/shapes";
import { type TimeAxis, timeAxis } from "../layout/timeAxis";
import type { EventSide } from "../side";
import type { Try } from "../types";
import { degreeText, titled } from "../words";
import { t } from "./strings";
import { LEFT, type Point, RIGHT, TimeChart } from "./TimeChart";
import { highlight, TryTip, useHighlight } from "./tries";

const [TOP, HEIGHT, LOWEST_ROW, MEANS] = [20, 180, 24, 40];
/** Mean errors this close count as equal. */
const TIE = 0.0005;
const UNKNOWN = "var(--grey)";
/** The paper's colours: red where the two errors agree, through blue, to green where they differ most. */
const GAPS = [
  { below: 0.1, color: "var(--red)", label: "gapSmall" },
  { below: 0.3, color: "var(--blue)", label: "gapMiddle" },
  { below: Infinity, color: "var(--green)", label: "gapLarge" },
] as const;

export function Glyphs({ side }: { side: EventSide }) {
  const { day_size: day, final_size: final } = side.post;
  const best = bestTry([side.current, ...side.others]);
  const colors = GAPS.map(({ label, color }) => ({ label: t(label), color, mark: "dot" as const }));
  return (
    <ChartCard
      name="glyphs"
      title={titled(side, t("glyphs"))}
      hint={t("glyphsHint") + (final && day ? t("allRed") : "")}
      legend={[
        ...(final && day
          ? colors
          : [{ label: t(final ? "onlyApe2" : "onlyApe1"), color: UNKNOWN, mark: "dot" as const }]),
        { label: t("best"), color: "var(--ink-2)", mark: "ring" },
      ]}
    >
      {(width) => (
        <>
          <p class="verdict" data-value="best-try" data-saved-text>
            {best
              ? t("bestTry", { n: degreeText(best.initial), error: percent(best.mean_error) })
              : t("allAlike")}
          </p>
          <Grid side={side} best={best} width={width} />
        </>
      )}
    </ChartCard>
  );
}

/** The try with the lowest mean error, or the lowest mean degree of equals. None if all are equal. */
function bestTry(tries: Try[]): Try | undefined {
  const least = Math.min(...tries.map(({ mean_error }) => mean_error ?? Infinity));
  const best = tries.filter(({ mean_error }) => (mean_error ?? Infinity) <= least + TIE);
  if (best.length === tries.length && best.length > 1) return undefined;
  return best.sort((a, b) => (a.initial ?? Infinity) - (b.initial ?? Infinity))[0];
}

function Grid({ side, best, width }: { side: EventSide; best?: Try; width: number }) {
  const frames = side.post.frames.filter(({ start }) => start < DAY).length;
  const axis = timeAxis(side.edges.slice(0, frames + 1), LEFT, width - RIGHT - MEANS);
  const tries = [side.current, ...side.others].sort(
    (a, b) => (b.initial ?? Infinity) - (a.initial ?? Infinity),
  );
  const row = Math.max(HEIGHT / tries.length, LOWEST_ROW);
  const largest = Math.min(row, axis.knots[1] - axis.knots[0], 34) / 2 - 2.5;
  const isHighlighted = useHighlight();

  const error = (one: Try, k: number) => one.frames[k].ape2 ?? one.frames[k].ape1 ?? Infinity;
  // Tries that meet the safe zone's edge forecast alike, and the lowest of them stands for all.
  const isBest = (one: Try, k: number) => {
    const errors = tries.map((other) => error(other, k));
    const least = Math.min(...errors);
    return Math.max(...errors) - least > 0.005 && tries[errors.lastIndexOf(least)] === one;
  };
  const tryAt = ({ y }: Point) => tries[Math.floor((y - TOP) / row)] ?? side.current;
  const tip = (point: Point) => {
    highlight(tryAt(point));
    return <TryTip side={side} one={tryAt(point)} frame={point.frame} />;
  };
  const onClick = (point: Point) => {
    side.tryDegree(tryAt(point).initial);
    side.select(point.frame);
  };

  return (
    <TimeChart
      side={{ ...side, marked: side.marked.filter(({ frame }) => frame < frames) }}
      label={t("glyphs")}
      top={TOP}
      bottom={TOP + row * tries.length}
      onLeave={highlight}
      {...{ axis, tip, onClick }}
    >
      <g class="axis">
        <text class="axis-label" y={TOP - 8}>
          {t("initial")}
        </text>
        <text class="axis-label" x={width - 4} y={TOP - 8} text-anchor="end">
          {t("meanError")}
        </text>
      </g>
      {tries.map((one, k) => {
        const y = TOP + (k + 0.5) * row;
        const state = one === side.current ? "current" : isHighlighted(one) ? "lit" : "";
        return (
          <g key={one.initial} class={`glyph-row ${state}`} data-try={one.initial}>
            <rect y={y - row / 2 + 1} width={width} height={row - 2} rx={5} />
            <text x={LEFT - 7} y={y + 4} text-anchor="end">
              {degreeText(one.initial)}
            </text>
            <text class={one === best ? "mean lowest" : "mean"} x={width - 4} y={y + 4} text-anchor="end">
              {percent(one.mean_error)}
            </text>
            <Row one={one} axis={axis} y={y} largest={largest} isBest={(frame) => isBest(one, frame)} />
          </g>
        );
      })}
    </TimeChart>
  );
}

interface RowProps {
  one: Try;
  axis: TimeAxis;
  y: number;
  largest: number;
  isBest: (frame: number) => boolean;
}

function Row({ one, axis, y, largest, isBest }: RowProps) {
  const glyphs = axis.knots.slice(1).map((end, k) => ({ ...one.frames[k], k, x: (axis.knots[k] + end) / 2 }));
  const half = (x: number, ape: number | null, side: 1 | -1) =>
    ape === null
      ? ""
      : halfDisc(x + side * 0.4, y, Math.max(largest * Math.sqrt(Math.min(ape, 1)), 1.6), side);
  const paths = pathsBy(
    glyphs,
    ({ ape1, ape2 }) =>
      ape1 === null || ape2 === null
        ? UNKNOWN
        : GAPS.find(({ below }) => Math.abs(ape1 - ape2) < below)?.color,
    ({ x, ape1, ape2 }) => half(x, ape1, -1) + half(x, ape2, 1),
  );
  const rings = glyphs.filter(({ k }) => isBest(k)).map(({ x }) => disc(x, y, largest + 1.5));
  return (
    <>
      <path class="plates" d={glyphs.map(({ x }) => disc(x, y, largest)).join("")} />
      {paths.map(([color, path]) => (
        <path key={color} class="glyphs" d={path} fill={color} />
      ))}
      <path class="best" d={rings.join("")} />
    </>
  );
}
