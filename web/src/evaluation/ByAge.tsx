import { max } from "d3-array";
import { scaleLinear, scaleLog } from "d3-scale";
import { line } from "d3-shape";
import { AxisBottom, AxisLeft } from "../charts/axes";
import type { LegendItem } from "../charts/Legend";
import { Tip, tip } from "../charts/tooltip";
import { duration, percent } from "../format";
import { modelColor, modelName } from "../models";
import { t } from "./strings";
import { agesOf, modelsOf, type Score } from "./types";

const HEIGHT = 262;
const MARGIN = { top: 24, right: 14, bottom: 38, left: 42 };
const TICK_ROOM = 36;
const BASELINES = ["growth", "typical", "linear", "boosted"];
/** Errors above this run off the top, so that one wild model does not flatten the rest. */
const CEILING = 1;

export function modelLegend(scores: Score[]): LegendItem[] {
  return modelsOf(scores).map((model) => ({
    label: modelName(model),
    color: modelColor(model),
    mark: BASELINES.includes(model) ? "dash" : "line",
  }));
}

interface Props {
  width: number;
  scores: Score[];
  measure: "median_ape" | "breakout_coverage" | "interval_coverage";
  label: string;
  reference?: number;
}

/** A line per model over the ages, for a measure that is a share. */
export function ByAge({ width, scores, measure, label, reference }: Props) {
  const ages = agesOf(scores);
  const bottom = HEIGHT - MARGIN.bottom;
  const x = scaleLog([ages[0] / 1.15, ages[ages.length - 1] * 1.15], [MARGIN.left, width - MARGIN.right]);
  const highest =
    measure === "median_ape" ? Math.min(CEILING, max(scores, (score) => score[measure]) || 1) : 1;
  const y = scaleLinear([0, highest], [bottom, MARGIN.top]).nice(5).clamp(true);
  const value = (score: Score) => score[measure] ?? Infinity;
  const path = line<Score>(
    (score) => x(score.age),
    (score) => y(value(score)),
  ).defined((score) => score[measure] !== null);
  const ticks: number[] = [];
  for (const age of ages)
    if (!ticks.length || x(age) - x(ticks[ticks.length - 1]) >= TICK_ROOM) ticks.push(age);
  const edge = (index: number) =>
    (x(ages[Math.max(0, index - 1)]) + x(ages[Math.min(ages.length - 1, index)])) / 2;

  return (
    <svg width={width} height={HEIGHT} role="img" aria-label={label}>
      <AxisLeft scale={y} at={MARGIN.left} gridTo={width - MARGIN.right} format={percent} label={label} />
      <AxisBottom scale={x} at={bottom} ticks={ticks} format={duration} label={t("ageAxis")} />
      {reference !== undefined && (
        <path
          d={`M${MARGIN.left} ${y(reference)}H${width - MARGIN.right}`}
          stroke="var(--ink-2)"
          stroke-dasharray="4 3"
        />
      )}
      {modelsOf(scores)
        .reverse()
        .map((model) => {
          const own = scores.filter((score) => score.model === model);
          const baseline = BASELINES.includes(model);
          return (
            <g key={model} data-model={model} stroke={modelColor(model)} fill={modelColor(model)}>
              <path
                d={path(own) ?? ""}
                fill="none"
                stroke-width={model === "ripple" ? 2.5 : 1.5}
                stroke-dasharray={baseline ? "4 3" : undefined}
              />
              {own.map((score) =>
                value(score) > CEILING ? (
                  <path key={score.age} d={`M${x(score.age)} ${MARGIN.top - 5}l3 5h-6z`} />
                ) : (
                  <circle
                    key={score.age}
                    cx={x(score.age)}
                    cy={y(value(score))}
                    r={baseline ? 1 : 2}
                    data-value={score[measure]}
                  />
                ),
              )}
            </g>
          );
        })}
      {ages.map((age, index) => {
        const rows = scores
          .filter((score) => score.age === age)
          .sort((a, b) => value(b) - value(a))
          .map((score) => [modelName(score.model), percent(value(score)), modelColor(score.model)] as const);
        return (
          <rect
            key={age}
            class="hover-band"
            tabindex={0}
            x={edge(index) - 8 * Number(index === 0)}
            y={MARGIN.top}
            width={
              edge(index + 1) - edge(index) + 8 * Number(index === 0) + 8 * Number(index === ages.length - 1)
            }
            height={bottom - MARGIN.top}
            {...tip(() => <Tip title={duration(age)} rows={rows} />)}
          />
        );
      })}
    </svg>
  );
}
