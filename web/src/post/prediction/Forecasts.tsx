import { scaleLog } from "d3-scale";
import { setParams } from "../../address";
import { AxisLeft } from "../../charts/axes";
import { ChartCard } from "../../charts/ChartCard";
import type { LegendItem } from "../../charts/Legend";
import { Tip, type TipRow } from "../../charts/tooltip";
import { count, duration, percent } from "../../format";
import { modelColor } from "../../models";
import { Failure, Meter } from "../../ui/states";
import { runsOf } from "../layout/ranges";
import type { TimeAxis } from "../layout/timeAxis";
import type { Side } from "../side";
import { common, forecastText, titled } from "../words";
import { showsHindsight } from "./Infectiousness";
import { type ModelLine, modelLines } from "./lines";
import { t } from "./strings";
import { axisOf, Band, LEFT, type Point, positiveExtent, RIGHT, Series, TimeChart } from "./TimeChart";
import { FadedTries, highlight, TryTip, tryAt } from "./tries";

const [TOP, BOTTOM, LANE] = [24, 250, 15];
const [OBSERVED, HINDSIGHT] = ["var(--ink-2)", "var(--immediate)"];

export function Forecasts({ side }: { side: Side }) {
  const lines = modelLines(side);
  const hindsight = showsHindsight(side);
  const legend: LegendItem[] = lines.map(({ model, label, color }) => ({
    label,
    color,
    mark: model === "speed" ? "dash" : "line",
  }));
  if (side.forecasts.data?.frames[0].low != null) {
    legend.push({
      label: common("range", { level: percent(side.post.level) }),
      color: modelColor(side.forecasts.data.model),
      mark: "band",
    });
  }
  legend.push({ label: common("observed"), color: "var(--grey)", mark: "band" });
  if (hindsight) legend.push({ label: t("hindsight"), color: HINDSIGHT, mark: "dash" });
  return (
    <ChartCard
      name="forecasts"
      title={titled(side, t("forecasts"))}
      hint={t("forecastsHint")}
      legend={legend}
    >
      {(width) => (
        <>
          <Plot side={side} lines={lines} width={width} />
          {side.forecasts.error && <Failure cause={side.forecasts.error} />}
          <div class="row tools">
            {side.forecasts.progress ? (
              <span class="row muted" aria-busy="true">
                <Meter /> {common("learning")}
              </span>
            ) : (
              side.events && <span class="muted">{t("supercriticalHint")}</span>
            )}
            {side.events && side.post.day_size !== null && (
              <button
                type="button"
                class="small push"
                aria-pressed={hindsight}
                title={t("hindsightHint")}
                onClick={() => setParams({ hindsight: !hindsight && "on" })}
              >
                {t("hindsight")}
              </button>
            )}
          </div>
        </>
      )}
    </ChartCard>
  );
}

function Plot({ side, lines, width }: { side: Side; lines: ModelLine[]; width: number }) {
  const { post } = side;
  const axis = axisOf(side, width);
  const [xs, right] = [axis.knots.slice(1), width - RIGHT];
  const chosen = side.forecasts.data;
  const ranges = chosen?.frames ?? [];
  const [lows, highs] = [ranges.map(({ low }) => low), ranges.map(({ high }) => high)];
  const observed = post.frames.map((frame) => frame.observed);
  const hindsight = (showsHindsight(side) && side.events?.timeline.map((frame) => frame.hindsight)) || [];
  const flagged = lines.filter(({ frames }) => frames.some(({ supercritical }) => supercritical));

  const forecasts = [...lines, ...side.others].flatMap(({ frames }) =>
    frames.map(({ forecast }) => forecast),
  );
  const [least, most] = positiveExtent([...observed, ...forecasts, ...highs, ...hindsight]);
  const floor = Math.max(least / 1.2, 0.8);
  const scale = scaleLog([floor, Math.max(most * 1.15, floor * 5)], [BOTTOM, TOP + flagged.length * LANE]);
  const y = (size: number) => scale(Math.max(size, floor));

  const placed = { side, axis, y, measure: "forecast" as const };
  const tip = (point: Point) => {
    const { frame } = point;
    const one = tryAt(placed, point);
    highlight(one);
    if (one) return <TryTip side={side} one={one} frame={frame} />;
    const rows = lines.map(({ label, color, frames }): TipRow => {
      return [label, forecastText(frames[frame].forecast, frames[frame].supercritical), color];
    });
    if (lows[frame] != null) {
      rows.push([
        common("range", { level: percent(post.level) }),
        `${count(lows[frame])} – ${count(highs[frame])}`,
      ]);
    }
    if (hindsight[frame] != null) rows.push([t("hindsight"), count(hindsight[frame]), HINDSIGHT]);
    rows.push([common("observed"), count(observed[frame])]);
    if (post.final_size !== null) rows.push([common("trueSize"), count(post.final_size)]);
    return <Tip title={common("atAge", { age: duration(post.frames[frame].age) })} rows={rows} />;
  };
  const onClick = (point: Point) => {
    const one = tryAt(placed, point);
    if (one) side.tryDegree(one.initial);
    else side.select(point.frame);
  };

  const dots = side.marked.map(({ frame }) => frame);
  return (
    <TimeChart
      {...{ side, axis, tip, onClick }}
      label={t("forecasts")}
      top={TOP}
      bottom={BOTTOM}
      onLeave={highlight}
    >
      <AxisLeft scale={scale} at={LEFT} gridTo={right} />
      <g class="axis">
        <text class="axis-label" y={TOP - 11}>
          {t("sizeAxis", { horizon: duration(post.horizon) })}
        </text>
      </g>
      <Band
        xs={[LEFT, ...xs]}
        lows={[0, ...xs.map(() => 0)]}
        highs={[0, ...observed]}
        y={y}
        color="var(--grey)"
      />
      <Series
        name="observed"
        xs={[LEFT, ...xs]}
        values={[0, ...observed]}
        y={y}
        color="var(--grey)"
        kind="thin"
      />
      {chosen && <Band xs={xs} lows={lows} highs={highs} y={y} color={modelColor(chosen.model)} />}
      <FadedTries {...placed} />
      {post.final_size !== null && (
        <g data-series="truth">
          <path class="truth" d={`M${LEFT} ${y(post.final_size)}H${right}`} stroke={OBSERVED} />
          <text
            class="remark haloed"
            x={right - 4}
            y={y(post.final_size) + (y(post.final_size) < BOTTOM - 20 ? 15 : -6)}
            text-anchor="end"
          >
            {common("trueSize")} {count(post.final_size)}
          </text>
        </g>
      )}
      <Series name="hindsight" xs={xs} values={hindsight} y={y} color={HINDSIGHT} kind="dashed" />
      {/* Speed often agrees with WeSeer, so it goes on top, in dashes. */}
      {lines
        .toSorted((a, b) => Number(a.model === "speed") - Number(b.model === "speed"))
        .map(({ model, color, frames }) => (
          <Series
            key={model}
            name={model}
            values={frames.map(({ forecast }) => forecast)}
            kind={model === "speed" ? "dashed" : model === "seismic" ? undefined : "strong"}
            {...{ xs, y, color, dots }}
          />
        ))}
      {flagged.map((line, k) => (
        <Supercritical key={line.model} line={line} axis={axis} y={TOP + k * LANE} />
      ))}
    </TimeChart>
  );
}

/** Bars over the timeframes at whose end a model's forecast was infinite. */
function Supercritical({ line, axis, y }: { line: ModelLine; axis: TimeAxis; y: number }) {
  const infinite = line.frames.flatMap(({ supercritical }, k) => (supercritical ? [k] : []));
  return (
    <g class="supercritical" data-supercritical={line.model}>
      <text x={LEFT - 7} y={y + 10} text-anchor="end" fill={line.color}>
        ∞
      </text>
      {runsOf(infinite).map(([first, last]) => {
        const [x, width] = [axis.knots[first], axis.knots[last + 1] - axis.knots[first]];
        const text = width > 140 ? `${line.label} ${common("supercritical")}` : width > 58 && line.label;
        return (
          <g key={first} data-frames={`${first}-${last}`}>
            <rect x={x} y={y} width={width} height={LANE - 2} rx={3} fill={line.color} />
            {text && (
              <text x={x + 6} y={y + 10}>
                {text}
              </text>
            )}
          </g>
        );
      })}
    </g>
  );
}
