/** The count so far running on into the forecast and its range, beside the usual post and the truth. */

import { scaleLinear, scaleSymlog } from "d3-scale";
import { area, line } from "d3-shape";
import { useId } from "preact/hooks";
import { AxisBottom, AxisLeft } from "../../charts/axes";
import { ChartCard } from "../../charts/ChartCard";
import type { LegendItem } from "../../charts/Legend";
import { count, duration, HOUR, MINUTE, percent, titleOf } from "../../format";
import { measureWords } from "../../i18n";
import { modelColor, modelName } from "../../models";
import { disc } from "../layout/shapes";
import { textWidth } from "../layout/timeAxis";
import type { Side } from "../side";
import { common, countText, titled } from "../words";
import { useCursor } from "./cursor";
import { type Aged, COUNT, type Lines, linesOf, TRUTH, USUAL } from "./lines";
import { t } from "./strings";

const [LEFT, TOP, BELOW] = [44, 26, 38];
/** Round ages in hours, in the order in which they claim room on the axis. */
const TICKS = [24, 1, 6, 1 / 6, 72, 168, 336, 3, 1 / 2, 12, 48, 120, 504, 1 / 30].map(
  (hours) => hours * HOUR,
);
/** A range far wider than its forecast runs off the top, so that the curves stay readable. */
const WIDEST_RANGE = 2.5;

export function Curve({ side }: { side: Side }) {
  const { post, usual } = side;
  const lines = linesOf(side);
  const { forecast } = lines;
  const color = modelColor(forecast?.model ?? "");
  const publisher = usual.data?.publisher;
  const legend: (LegendItem | false)[] = [
    { label: t(post.events ? "counted" : "readings"), color: COUNT },
    lines.curve.length > 0 && {
      label: t("forecastOf", { model: modelName(forecast?.model ?? "") }),
      color,
      mark: "dash",
    },
    forecast?.low != null && { label: common("range", { level: percent(post.level) }), color, mark: "band" },
    lines.truth.length > 0 && { label: t("truth"), color: TRUTH },
    lines.usual.length > 0 && {
      label: t(publisher ? "medianOf" : "median", { publisher: publisher ?? "", n: usual.data?.posts ?? 0 }),
      color: USUAL,
    },
  ];
  return (
    <ChartCard
      name="curve"
      title={titled(side, t(side.at === undefined ? "grew" : "heading"))}
      hint={t(usual.data && !lines.usual.length ? "noUsual" : "curveHint")}
      caption={titleOf(post.post)}
      legend={legend.filter((item) => item !== false)}
    >
      {(width) => <Plot {...{ side, lines, color, width }} />}
    </ChartCard>
  );
}

function Plot({ side, lines, color, width }: { side: Side; lines: Lines; color: string; width: number }) {
  const { post } = side;
  const { forecast, past, truth, curve, usual } = lines;
  const clip = useId();
  const last = past[past.length - 1];
  const ends = endsOf(lines, color, post.horizon);

  const right = width - 12 - Math.max(0, ...ends.map(({ value }) => textWidth(`${count(value)}+`) * 1.1));
  const bottom = (width < 480 ? 250 : side.tag ? 280 : 366) - BELOW;
  // Time is stretched at first, but no finer than the post's age or its readings call for.
  const stretch = post.events
    ? Math.min(Math.max(post.present / 3, 20), 20 * MINUTE)
    : Math.max(side.edges[1], 10 * MINUTE);
  const x = scaleSymlog([0, post.horizon], [LEFT, right]).constant(stretch);
  const sizes = [
    ...post.counts.map(({ observed }) => observed),
    ...usual.map((one) => one.count),
    forecast?.forecast ?? 0,
  ];
  const most = Math.max(...sizes, 4);
  const y = scaleLinear(
    [0, Math.max(most, Math.min(forecast?.high ?? 0, WIDEST_RANGE * most)) * 1.04],
    [bottom, TOP],
  );

  const path = <Key extends string>(points: Aged<Key>[], key: Key) =>
    line<Aged<Key>>(
      (one) => x(one.age),
      (one) => y(one[key] ?? 0),
    ).digits(1)(points) ?? "";
  const band = area<Lines["curve"][number]>(
    (one) => x(one.age),
    (one) => y(one.low ?? 0),
    (one) => y(one.high ?? 0),
  ).digits(1);
  const below = area<Lines["past"][number]>(
    (one) => x(one.age),
    bottom,
    (one) => y(one.observed),
  ).digits(1);
  const dots = (points: Lines["past"]) =>
    points.map(({ age, observed }) => disc(x(age), y(observed), 2.2)).join("");
  const sparse = !post.events && post.counts.length < width / 14;

  const { hovered, handlers } = useCursor(side.post, lines, color, x);

  const unread = !past[0].observed && (!post.events || post.counts[1]?.age > MINUTE);
  const now = forecast?.made_at ?? side.at;
  const passes = forecast?.passes_at;
  return (
    <svg
      class="curve"
      role="img"
      aria-label={t("heading")}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys walk along the curve
      tabIndex={0}
      width={width}
      height={bottom + BELOW}
      {...handlers}
    >
      <clipPath id={clip}>
        <rect y={TOP - 4} width={width} height={bottom} />
      </clipPath>
      <AxisLeft
        scale={y}
        at={LEFT}
        gridTo={right}
        ticks={y.ticks(bottom / 60).filter(Number.isInteger)}
        label={measureWords().Measure}
      />
      <AxisBottom
        scale={x}
        at={bottom}
        ticks={ageTicks(x, post.horizon)}
        format={duration}
        label={t("ageAxis")}
      />
      <path d={below(past) ?? ""} fill={COUNT} fill-opacity={0.05} />
      {forecast?.low != null && (
        <path
          data-series="range"
          d={band(curve) ?? ""}
          fill={color}
          fill-opacity={0.15}
          clip-path={`url(#${clip})`}
        />
      )}
      {now !== undefined && (
        <g class="now">
          <path d={`M${x(now)} ${TOP - 4}V${bottom}`} />
          <text x={Math.max(x(now), LEFT + 56)} y={TOP - 11} text-anchor="middle">
            {now === post.present && !post.replayed && post.age < post.horizon ? t("now") : duration(now)}
          </text>
        </g>
      )}
      <Line name="usual" d={path(usual, "count")} color={USUAL} />
      <Line name="later" d={path(truth, "observed")} color={TRUTH} dots={sparse ? dots(truth) : ""} />
      <Line name="forecast" d={path(curve, "forecast")} color={color} kind="strong dashed" />
      {/* Nothing is known of the way to the first reading. */}
      <Line name="unread" d={unread ? path(past.slice(0, 2), "observed") : ""} color={COUNT} kind="dotted" />
      <Line
        name="count"
        d={path(past.slice(Number(unread)), "observed")}
        color={COUNT}
        kind="strong"
        dots={sparse ? dots(past.slice(1)) : ""}
      />
      {forecast &&
        passes != null &&
        Math.hypot(x(passes) - x(last.age), y(forecast.next_size) - y(last.observed)) > 16 && (
          <g class="milestone" transform={`translate(${x(passes)},${y(forecast.next_size)})`}>
            <circle r={3.5} stroke={color} />
            {x(passes) < right - 50 && (
              <text x={7} y={14} fill={color}>
                {count(forecast.next_size)}
              </text>
            )}
          </g>
        )}
      <circle class="joint" cx={x(last.age)} cy={y(last.observed)} r={4.5} fill={COUNT} />
      {last.age < post.horizon && (
        <text
          class="figure"
          x={x(last.age) + (x(last.age) < LEFT + 50 ? 8 : -8)}
          y={y(last.observed) - 8}
          text-anchor={x(last.age) < LEFT + 50 ? "start" : "end"}
        >
          {countText(last.observed, post)}
        </text>
      )}
      {spreadOut(ends, y, bottom).map(({ name, value, color, at }) => (
        <text key={name} class="end" x={right + 8} y={at + 4} fill={color}>
          {name === "final" ? countText(value, post) : count(value)}
        </text>
      ))}
      {forecast?.high != null && forecast.high > y.domain()[1] && (
        <text x={right - 6} y={TOP + 14} text-anchor="end" fill={color}>
          {t("upTo", { n: count(forecast.high) })}
        </text>
      )}
      {hovered !== undefined && <path class="pointer" d={`M${x(hovered)} ${TOP - 4}V${bottom}`} />}
    </svg>
  );
}

/** The lines that reach the horizon, each with its last value. */
function endsOf({ curve, truth, usual, past }: Lines, color: string, horizon: number) {
  return [
    { name: "forecast", point: curve.at(-1), value: curve.at(-1)?.forecast, color },
    { name: "truth", point: truth.at(-1), value: truth.at(-1)?.observed, color: TRUTH },
    { name: "usual", point: usual.at(-1), value: usual.at(-1)?.count, color: USUAL },
    { name: "final", point: past.at(-1), value: past.at(-1)?.observed, color: COUNT },
  ].flatMap(({ point, value, ...end }) =>
    point?.age === horizon && value != null ? [{ ...end, value }] : [],
  );
}

function Line(props: { name: string; d: string; color: string; kind?: string; dots?: string }) {
  const { name, d, color, kind = "", dots } = props;
  if (!d) return null;
  return (
    <g class={`series ${kind}`} data-series={name}>
      <path class="line" d={d} stroke={color} />
      {dots && <path d={dots} fill={color} />}
    </g>
  );
}

function ageTicks(x: (age: number) => number, horizon: number): number[] {
  const chosen = [0, horizon];
  for (const age of TICKS) {
    if (age < horizon && chosen.every((other) => Math.abs(x(other) - x(age)) > textWidth(duration(age)) + 22))
      chosen.push(age);
  }
  return chosen;
}

/** The labels at the lines' ends, moved spreadOut where they would overlap. */
function spreadOut<End extends { value: number }>(ends: End[], y: (value: number) => number, bottom: number) {
  let floor = bottom + 10;
  return ends
    .toSorted((a, b) => a.value - b.value)
    .map((end) => {
      floor = Math.min(y(end.value), floor - 14);
      return { ...end, at: floor };
    });
}
