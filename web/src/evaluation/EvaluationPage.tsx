import { numberParam, type Params, param, setParams } from "../address";
import { useApi } from "../api";
import { ChartCard } from "../charts/ChartCard";
import { count, duration, percent, zoned } from "../format";
import { useLog } from "../log";
import { Segmented, Select } from "../ui/controls";
import { PageHead } from "../ui/layout";
import { MeasureSelect } from "../ui/MeasureSelect";
import { Loaded, Missing, Notes, Waiting } from "../ui/states";
import { ApeBins, BinPosts } from "./ApeBins";
import { ByAge, modelLegend } from "./ByAge";
import { CoverageGrid } from "./CoverageGrid";
import { Scoreboard } from "./Scoreboard";
import { t } from "./strings";
import type { Evaluation, Scored } from "./types";
import "./evaluation.css";

const MIN_SHARES = [1, 5, 10, 50, 100, 500];
const DEFAULT_MIN_SHARES = 10;
const TOPS = [10, 20, 50, 100, 200];

const optionsOf = (values: number[], chosen: number, format: (value: number) => string = count) =>
  [...new Set([...values, chosen])].sort((a, b) => a - b).map((value) => [value, format(value)] as const);

export function EvaluationPage() {
  const log = useLog();
  const trial = { horizon: param("horizon"), min_shares: param("min_shares"), folds: param("folds") };
  const fetched = useApi<Evaluation>("evaluation", { ...trial, top: param("top") });
  const { data, progress } = fetched;
  const minShares = numberParam("min_shares") ?? DEFAULT_MIN_SHARES;
  const horizon = numberParam("horizon") ?? data?.horizon;
  return (
    <>
      <PageHead
        title={t("title")}
        hint={
          data && "posts" in data
            ? t("hint", { posts: count(data.posts), horizon: duration(data.horizon) })
            : "\u00a0"
        }
      >
        <MeasureSelect />
        {data && horizon && (
          <Select
            label={t("horizon")}
            value={horizon}
            options={optionsOf(data.horizons, horizon, duration)}
            onChange={(horizon) => setParams({ horizon })}
          />
        )}
        <Select
          label={t("minShares")}
          value={minShares}
          options={optionsOf(MIN_SHARES, minShares)}
          onChange={(min_shares) => setParams({ min_shares })}
        />
        {log.dated && (
          <Segmented
            label={t("split")}
            value={trial.folds ?? ""}
            options={[
              ["", t("byTime")],
              ["true", t("byFolds")],
            ]}
            onChange={(folds) => setParams({ folds })}
          />
        )}
      </PageHead>
      {fetched.loading && progress ? (
        <Waiting progress={progress} label={t("working")} />
      ) : (
        <Loaded from={fetched} label={t("working")}>
          {(evaluation) => (
            <>
              {"missing" in evaluation ? (
                <Missing>{`${t("nothing")}\n${evaluation.missing}`}</Missing>
              ) : (
                <Results scored={evaluation} trial={trial} />
              )}
              <Notes
                notes={[
                  evaluation.since && t("since", { since: zoned(evaluation.since) }),
                  ...evaluation.notes,
                ]}
              />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

function Results({ scored, trial }: { scored: Scored; trial: Params }) {
  const { scores, top } = scored;
  const level = percent(scored.level);
  const ranged = scores.filter((score) => score.interval_coverage !== null);
  const cell = param("cell");
  const opening = {
    horizon: scored.horizon,
    backtest: scored.folds ? "folds" : "time",
    min_shares: trial.min_shares,
    now: null,
  };
  return (
    <>
      <div class="columns">
        <ChartCard
          name="errors"
          title={t("errors")}
          hint={t("errorsHint")}
          legend={[...modelLegend(scores), { label: t("offScale"), color: "var(--grey)", mark: "up" }]}
        >
          {(width) => <ByAge {...{ width, scores }} measure="median_ape" label={t("median_ape")} />}
        </ChartCard>
        <Scoreboard scores={scores} />
      </div>
      <ApeBins scores={scores} />
      {cell && <BinPosts {...{ cell, trial, opening }} />}
      <div class="columns">
        <ChartCard
          name="breakouts"
          title={t("breakouts")}
          hint={t("breakoutsHint", { top })}
          legend={modelLegend(scores)}
          controls={
            <Select
              label={t("top")}
              value={top}
              options={optionsOf(TOPS, top)}
              onChange={(top) => setParams({ top })}
            />
          }
        >
          {(width) => (
            <ByAge {...{ width, scores }} measure="breakout_coverage" label={t("breakoutsAxis", { top })} />
          )}
        </ChartCard>
        <ChartCard
          name="intervals"
          title={t("intervals")}
          hint={t("intervalsHint", { level })}
          legend={[
            ...modelLegend(ranged),
            { label: t("promised", { level }), color: "var(--ink-2)", mark: "dash" },
          ]}
        >
          {(width) => (
            <ByAge
              width={width}
              scores={ranged}
              measure="interval_coverage"
              label={t("intervalsAxis")}
              reference={scored.level}
            />
          )}
        </ChartCard>
      </div>
      <CoverageGrid {...{ scored, opening }} />
    </>
  );
}
