import { scaleLinear } from "d3-scale";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Params, param, setParams } from "../address";
import { Legend } from "../charts/Legend";
import { compact, count, percent, titleOf, zoned } from "../format";
import { modelColor } from "../models";
import { patternName } from "../reasons";
import { Link, OriginalLink } from "../ui/links";
import { ageFacts, CountCell, ForecastCell, toCome, Unknown, Why } from "./cells";
import { FlagBadge } from "./Flags";
import { RANGE_BAR_WIDTH, RangeBar, Sparkline } from "./glyphs";
import { t } from "./strings";
import type { Ranking, Row } from "./types";

const SCREENFUL = 14;
/** Rows that are out of sight wait this long, so that typing or dragging does not draw them at every step. */
const SETTLE_DELAY = 150;
/** From here on, figures get wider columns. */
const LARGE = 1e6;

export function RankingTable({ ranking }: { ranking: Ranking }) {
  const { rows, level } = ranking;
  const color = modelColor(ranking.model);
  const large = rows.some((row) => (row.forecast ?? row.observed) >= LARGE);
  // The first screenful is painted before the rows below it are brought up to date.
  const [settled, setSettled] = useState<Ranking>();
  const below = useRef<HTMLTableSectionElement>(null);
  useEffect(() => {
    const unseen = settled && below.current && below.current.getBoundingClientRect().top > innerHeight;
    if (!unseen) return setSettled(ranking);
    const timer = setTimeout(() => setSettled(ranking), SETTLE_DELAY);
    return () => clearTimeout(timer);
  }, [ranking]);
  const first = useMemo(() => drawRows(ranking, 0, SCREENFUL), [ranking]);
  const rest = useMemo(() => settled && drawRows(settled, SCREENFUL), [settled]);
  const ranged = rows[0].low !== null;
  const range = t("range", { level: percent(level) });
  const sorted = (column: string) => (ranking.sort === column ? "descending" : undefined);
  const sizes = {
    shown: count(rows.length),
    matching: count(ranking.matching),
    triaged: count(ranking.triaged),
  };
  return (
    <>
      <table
        class={large ? "post-table ranking large" : "post-table ranking"}
        aria-label={t("title")}
        data-now={ranking.now}
        data-model={ranking.model}
      >
        <thead>
          <tr>
            <th class="number rank">#</th>
            <th>{t("post")}</th>
            <th class="pace">{t("pace")}</th>
            <th class="number figure" aria-sort={sorted("observed")}>
              {t("observed")}
            </th>
            <th class="number forecast" aria-sort={sorted("forecast")}>
              {t("forecast")}
            </th>
            <th class="scale">{t("rangeBar")}</th>
            <th class="number figure" aria-sort={sorted("to-come")}>
              {t("to-come")}
            </th>
            {ranged && (
              <th class="number chance">
                <Threshold passing={ranking.passing} />
              </th>
            )}
            {ranged && <th class="reasons">{t("why")}</th>}
          </tr>
        </thead>
        <tbody>{first}</tbody>
        <tbody ref={below} aria-busy={settled !== ranking}>
          {rest}
        </tbody>
      </table>
      <footer class="row ranking-foot">
        <span class="muted">{t(param("flagged") ? "shownFlagged" : "shown", sizes)}</span>
        <Legend
          items={[
            { label: t("observed"), color: "var(--grey)", mark: "box" },
            { label: t("forecast"), color, mark: "dot" },
            ...(ranged ? [{ label: range, color, mark: "band" as const }] : []),
          ]}
        />
      </footer>
    </>
  );
}

/** A wide range may run off the scale, rather than squeeze the count and the forecast. */
function sizeScale({ observed, forecast, high }: Row) {
  const end = Math.min(high ?? Infinity, (high === null ? 1 : 2.5) * (forecast ?? 2 * observed));
  return scaleLinear([0, end || 1], [0, RANGE_BAR_WIDTH]).clamp(true);
}

/** Rows are keyed by their place, since patching one is cheaper than making one. */
function drawRows(ranking: Ranking, from: number, to?: number) {
  const { rows, level } = ranking;
  const [color, ranged] = [modelColor(ranking.model), rows[0].low !== null];
  const opening = {
    now: ranking.latest ? null : ranking.now,
    model: ranking.model,
    horizon: ranking.horizon,
  };
  return rows.slice(from, to).map((row, place) => (
    <tr key={place} data-cascade={row.cascade}>
      <td class="number rank">{row.rank}</td>
      <About {...{ row, opening }} />
      <td class="pace">
        <Sparkline row={row} />
        <small data-value="pattern">{row.pattern ? patternName(row.pattern) : "\u00a0"}</small>
      </td>
      <CountCell row={row} label={t("observed")} />
      <ForecastCell row={row} />
      <td class="scale">
        <RangeBar x={sizeScale(row)} {...{ row, level, color }} />
      </td>
      <td
        class={(row.to_come ?? 0) >= 0.5 ? "number to-come" : "number muted"}
        data-value="to_come"
        data-label={t("to-come")}
      >
        {toCome(row)}
      </td>
      {ranged && <Chance row={row} passing={ranking.passing} />}
      {ranged && <Why row={row} />}
    </tr>
  ));
}

function Threshold({ passing }: { passing: number }) {
  return (
    <label>
      {t("passing")}
      <input
        key={passing}
        inputMode="numeric"
        pattern="[\d, ]*"
        maxLength={15}
        title={t("breakout")}
        defaultValue={count(passing)}
        onChange={({ currentTarget }) =>
          currentTarget.validity.valid && setParams({ passing: currentTarget.value.replace(/\D/g, "") })
        }
      />
    </label>
  );
}

function About({ row, opening }: { row: Row; opening: Params }) {
  const title = titleOf(row);
  const facts = [
    ...ageFacts(row),
    row.completeness != null && row.completeness < 1 && t("crawled", { share: percent(row.completeness) }),
    row.publisher,
    row.category,
  ];
  return (
    <th scope="row" class="ranked-post">
      <div>
        <Link page="post" params={{ id: row.cascade, ...opening }} title={title}>
          {title}
        </Link>
        <OriginalLink href={row.link} />
      </div>
      <div class="ranked-facts">
        <small title={row.posted ? zoned(row.posted) : undefined}>{facts.filter(Boolean).join(" · ")}</small>
        <span class="ranked-flags">
          <Unknown row={row} />
          {row.flags.map((flag) => (
            <FlagBadge key={flag.code} flag={flag} />
          ))}
        </span>
      </div>
    </th>
  );
}

function Chance({ row: { probability, observed }, passing }: { row: Row; passing: number }) {
  const share = probability ?? 0;
  // Rounding must not promise what has not happened yet.
  const nearly =
    probability != null && observed <= passing && (share < 0.005 ? "<1%" : share >= 0.995 && ">99%");
  return (
    <td class="number chance" data-label={t("over", { size: compact(passing) })}>
      <span
        class={`odds ${share < 0.005 ? "muted" : ""}`}
        style={{ "--filled": `${100 * share}%` }}
        data-value="probability"
      >
        {nearly || percent(probability)}
      </span>
    </td>
  );
}
