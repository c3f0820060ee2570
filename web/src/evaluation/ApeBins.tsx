import { scaleBand, scaleLinear } from "d3-scale";
import { type Params, param, setParams } from "../address";
import { type Api, useApi } from "../api";
import { AxisBottom } from "../charts/axes";
import { ChartCard } from "../charts/ChartCard";
import { Tip, tip } from "../charts/tooltip";
import { count, duration, percent, titleOf } from "../format";
import { modelName } from "../models";
import { IconButton } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { Link } from "../ui/links";
import { Loaded } from "../ui/states";
import { modelPanels } from "./panels";
import { t } from "./strings";
import { agesOf, BINS, modelsOf, type Score } from "./types";

const LEFT = 56;
const TOP = 22;
const ROW = 19;
/** From best to worst, with the missing forecasts last. */
const DRAWN = [1, 2, 3, 4, 5, 0];

const binColor = (bin: number) => `var(--ape-${bin})`;

export function ApeBins({ scores }: { scores: Score[] }) {
  const [models, ages] = [modelsOf(scores), agesOf(scores)];
  const bottom = TOP + ROW * ages.length;
  const y = scaleBand(ages, [TOP, bottom]).padding(0.16);
  const legend = DRAWN.map((bin) => ({ label: t(BINS[bin]), color: binColor(bin), mark: "box" as const }));

  const bar = (score: Score, x: (share: number) => number) => {
    let filled = 0;
    const title = t("at", { model: modelName(score.model), age: duration(score.age) });
    const rows = DRAWN.map((bin) => {
      const share = score[BINS[bin]];
      return [t(BINS[bin]), `${count(share * score.cascades)} · ${percent(share)}`, binColor(bin)] as const;
    });
    return DRAWN.filter((bin) => score[BINS[bin]] > 0).map((bin) => {
      const cell = [score.model, score.age, bin].join();
      const left = x(filled);
      filled += score[BINS[bin]];
      const pick = () => setParams({ cell });
      return (
        // biome-ignore lint/a11y/useSemanticElements: SVG has no button element
        <rect
          key={cell}
          role="button"
          tabindex={0}
          aria-label={`${title}: ${t(BINS[bin])}`}
          aria-pressed={cell === param("cell")}
          data-cell={cell}
          x={left}
          y={y(score.age)}
          width={x(filled) - left}
          height={y.bandwidth()}
          fill={binColor(bin)}
          onClick={pick}
          onKeyDown={(event) => event.key === "Enter" && pick()}
          {...tip(() => <Tip title={title} rows={rows} />)}
        />
      );
    });
  };

  return (
    <ChartCard name="ape-bins" title={t("bins")} hint={t("binsHint")} legend={legend} class="wide">
      {(room) => {
        const { leftOf, panelWidth, width } = modelPanels(models, LEFT, room);
        return (
          <svg class="ape-bins" width={width} height={bottom + 38} aria-label={t("bins")}>
            <text y={12}>{t("age")}</text>
            {ages.map((age) => (
              <text
                key={age}
                x={LEFT - 8}
                y={(y(age) ?? 0) + y.bandwidth() / 2}
                dy="0.35em"
                text-anchor="end"
              >
                {duration(age)}
              </text>
            ))}
            {models.map((model, index) => {
              const x = scaleLinear([0, 1], [leftOf(model), leftOf(model) + panelWidth]);
              return (
                <g key={model}>
                  <text class="panel-title" x={x(0)} y={12}>
                    {modelName(model)}
                  </text>
                  {scores.filter((score) => score.model === model).map((score) => bar(score, x))}
                  <AxisBottom
                    scale={x}
                    at={bottom}
                    ticks={panelWidth < 120 ? [0.5] : [0.25, 0.5, 0.75]}
                    format={percent}
                    label={index ? "" : t("postsAxis")}
                  />
                </g>
              );
            })}
          </svg>
        );
      }}
    </ChartCard>
  );
}

interface BinProps {
  cell: string;
  trial: Params;
  /** What a post's page needs to show this backtest's forecast. */
  opening: Params;
}

/** The posts behind the chosen part of a bar. */
export function BinPosts({ cell, trial, opening }: BinProps) {
  const [model, age, bin] = cell.split(",");
  const fetched = useApi<Partial<Api["BinPosts"]>>("evaluation/posts", { ...trial, model, age, bin });
  const title = `${t("at", { model: modelName(model), age: duration(Number(age)) })}: ${t.named(BINS[Number(bin)] ?? "")}`;
  return (
    <section class="card bin-posts">
      <CardHead title={title} hint={t("listHint", { count: count(fetched.data?.count) })}>
        <IconButton icon="close" label={t("close")} onClick={() => setParams({ cell: null })} />
      </CardHead>
      <Loaded from={fetched}>
        {({ posts = [] }) => (
          <div class="scroll">
            <table>
              <thead>
                <tr>
                  <th>{t("post")}</th>
                  {[t("observed"), t("forecast"), t("final"), "APE"].map((name) => (
                    <th key={name} class="number">
                      {name}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {posts.map((post) => (
                  <tr key={post.cascade} data-cascade={post.cascade}>
                    <td>
                      <Link page="post" params={{ id: post.cascade, frame: age, model, ...opening }}>
                        {titleOf(post)}
                      </Link>
                    </td>
                    <td class="number">{count(post.observed)}</td>
                    <td class="number">{count(post.forecast)}</td>
                    <td class="number">{count(post.final)}</td>
                    <td class="number">{percent(post.ape)}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )}
      </Loaded>
    </section>
  );
}
