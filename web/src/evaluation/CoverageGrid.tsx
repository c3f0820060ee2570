import type { Params } from "../address";
import { ChartCard } from "../charts/ChartCard";
import { Tip, tip } from "../charts/tooltip";
import { count, duration, HOUR, titleOf } from "../format";
import { modelName } from "../models";
import { linkTo } from "../ui/links";
import { modelPanels } from "./panels";
import { t } from "./strings";
import { agesOf, modelsOf, type Scored } from "./types";

const LEFT = 56;
const TOP = 22;
const TALLEST = 420;
const COLORS = { found: "var(--green)", missed: "var(--grid)" };

export function CoverageGrid({ scored, opening }: { scored: Scored; opening: Params }) {
  const { leaders, covered, top } = scored;
  const [models, ages] = [modelsOf(covered), agesOf(covered)];
  const row = Math.max(3, Math.min(14, Math.floor(TALLEST / leaders.length)));
  const bottom = TOP + row * leaders.length;
  const labelEvery = row >= 12 ? 1 : row >= 6 ? 5 : 10;
  const legend = (["found", "missed"] as const).map((key) => ({
    label: t(key),
    color: COLORS[key],
    mark: "box" as const,
  }));

  return (
    <ChartCard
      name="coverage-grid"
      title={t("grid")}
      hint={t("gridHint", { top })}
      legend={legend}
      class="wide"
    >
      {(room) => {
        const { leftOf, panelWidth, width } = modelPanels(models, LEFT, room);
        const cell = panelWidth / ages.length;
        const xOf = (model: string, age: number) => leftOf(model) + cell * ages.indexOf(age);
        return (
          <svg class="coverage-grid" width={width} height={bottom + 36} aria-label={t("grid")}>
            <text y={12}>#</text>
            {covered.map(({ model, age, covered: found }) => (
              <g key={`${model} ${age}`} data-column={`${model},${age}`}>
                {(["found", "missed"] as const).map((kind) => (
                  <path
                    key={kind}
                    class={kind}
                    fill={COLORS[kind]}
                    d={found
                      .map((hit, index) =>
                        hit === (kind === "found")
                          ? `M${xOf(model, age).toFixed(1)} ${TOP + row * index}h${(cell - 1).toFixed(1)}v${row - 1}h${(1 - cell).toFixed(1)}z`
                          : "",
                      )
                      .join("")}
                  />
                ))}
              </g>
            ))}
            {models.map((model) => (
              <g key={model}>
                <text class="panel-title" x={leftOf(model)} y={12}>
                  {modelName(model)}
                </text>
                <text x={leftOf(model)} y={bottom + 14}>
                  {duration(ages[0])}
                </text>
                {ages.length > 1 && (
                  <text x={leftOf(model) + panelWidth} y={bottom + 14} text-anchor="end">
                    {duration(ages.at(-1))}
                  </text>
                )}
              </g>
            ))}
            <text x={LEFT} y={bottom + 31}>
              {t("ageAxis")}
            </text>
            {leaders.map((post, index) => {
              const title = titleOf(post);
              const rows = [
                [t("rank"), count(post.rank)],
                [t("final"), count(post.final)],
              ] as const;
              return (
                // biome-ignore lint/a11y/useAriaPropsSupportedByRole: the spread gives it an href
                <a
                  key={post.cascade}
                  aria-label={title}
                  data-cascade={post.cascade}
                  {...linkTo("post", {
                    id: post.cascade,
                    model: models[0],
                    frame: ages.find((age) => age >= HOUR),
                    ...opening,
                  })}
                  {...tip(() => <Tip title={title} rows={[...rows]} />)}
                >
                  {(post.rank === 1 || post.rank % labelEvery === 0) && (
                    <text x={LEFT - 8} y={TOP + row * (index + 0.5)} dy="0.3em" text-anchor="end">
                      {post.rank}
                    </text>
                  )}
                  <rect x={LEFT - 1} y={TOP + row * index - 0.5} width={width - LEFT + 1} height={row} />
                </a>
              );
            })}
          </svg>
        );
      }}
    </ChartCard>
  );
}
