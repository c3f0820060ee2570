import { max } from "d3-array";
import { scaleLinear } from "d3-scale";
import { useEffect, useMemo, useState } from "preact/hooks";
import { param, setParams } from "../address";
import { Legend } from "../charts/Legend";
import { Tip, tip } from "../charts/tooltip";
import { compact, count, duration, moment, percent } from "../format";
import { modelColor } from "../models";
import { theme } from "../preferences";
import { patternName } from "../reasons";
import { Link, OriginalLink } from "../ui/links";
import { toCome, Why } from "./cells";
import { FlagBadge } from "./Flags";
import { OUTLOOK_WIDTH, Outlook, Sparkline } from "./glyphs";
import { t } from "./strings";
import type { Ranking, Row } from "./types";

const SCREENFUL = 14;

export function RankingTable({ ranking }: { ranking: Ranking }) {
  const { rows, level } = ranking;
  const color = modelColor(ranking.model);
  const x = outlookScale(rows);
  // The first screenful is painted before the rows below it are brought up to date.
  const [settled, setSettled] = useState<Ranking>();
  useEffect(() => setSettled(ranking), [ranking]);
  const first = useMemo(() => drawRows(ranking, 0, SCREENFUL), [ranking, theme()]);
  const rest = useMemo(() => settled && drawRows(settled, SCREENFUL), [settled, theme()]);
  const ranged = rows[0].low !== null;
  const range = t("range", { level: percent(level) });
  const sizes = {
    shown: count(rows.length),
    matching: count(ranking.matching),
    triaged: count(ranking.triaged),
  };
  return (
    <>
      <table class="ranking" aria-label={t("title")} data-now={ranking.now} data-model={ranking.model}>
        <thead>
          <tr>
            <th class="number rank">#</th>
            <th>{t("post")}</th>
            <th class="pace">{t("pace")}</th>
            <th class="number figure">{t("observed")}</th>
            <th class="number forecast">{t("forecast")}</th>
            <th class="scale">
              <span>
                <span>0</span>
                {t("outlook")}
                <span>{compact(x.domain()[1])}</span>
              </span>
            </th>
            <th class="number figure">{t("to-come")}</th>
            {ranged && (
              <th class="number chance">
                <Threshold passing={ranking.passing} />
              </th>
            )}
            {ranged && <th class="reasons">{t("why")}</th>}
          </tr>
        </thead>
        <tbody>{first}</tbody>
        <tbody aria-busy={settled !== ranking}>{rest}</tbody>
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

function outlookScale(rows: Row[]) {
  // A wide range may run off the scale, rather than squeeze every other row.
  const largest =
    max(rows, (row) => Math.min(row.high ?? Infinity, 1.5 * (row.forecast ?? row.observed))) || 1;
  return scaleLinear([0, largest], [0, OUTLOOK_WIDTH]).nice().clamp(true);
}

/** Rows are keyed by their place, since patching one is cheaper than making one. */
function drawRows(ranking: Ranking, from: number, to?: number) {
  const { rows, level } = ranking;
  const [x, color, ranged] = [outlookScale(rows), modelColor(ranking.model), rows[0].low !== null];
  return rows.slice(from, to).map((row, place) => (
    <tr key={place} data-cascade={row.cascade}>
      <td class="number rank">{row.rank}</td>
      <About row={row} now={ranking.latest ? null : ranking.now} />
      <td>
        <Sparkline row={row} />
        <small data-value="pattern">{row.pattern ? patternName(row.pattern) : "\u00a0"}</small>
      </td>
      <td class="number" data-value="observed">
        {count(row.observed)}
      </td>
      <Forecast row={row} />
      <td>
        <Outlook {...{ row, x, level, color }} />
      </td>
      <td class="number" data-value="to_come">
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
        type="number"
        min={0}
        title={t("breakout")}
        defaultValue={passing}
        onChange={({ currentTarget }) =>
          currentTarget.validity.valid && setParams({ passing: currentTarget.value })
        }
      />
    </label>
  );
}

function About({ row, now }: { row: Row; now: Ranking["now"] | null }) {
  const title = row.title || t("untitled", { id: row.cascade });
  const facts = [
    row.publisher,
    row.category,
    t("old", { age: duration(row.age) }),
    row.completeness != null && row.completeness < 1 && t("crawled", { share: percent(row.completeness) }),
  ];
  return (
    <th scope="row" class="ranked-post">
      <div>
        <Link page="post" params={{ id: row.cascade, now }} title={title}>
          {title}
        </Link>
        <OriginalLink href={row.link} />
      </div>
      <div class="ranked-facts">
        <small title={row.posted ? moment(row.posted) : undefined}>{facts.filter(Boolean).join(" · ")}</small>
        <span class="ranked-flags">
          {row.flags.map((flag) => (
            <FlagBadge key={flag.code} flag={flag} />
          ))}
        </span>
      </div>
    </th>
  );
}

function Forecast({ row }: { row: Row }) {
  if (row.supercritical) {
    return (
      <td class="number">
        <button type="button" class="badge bad" {...tip(() => <Tip>{t("supercriticalMeans")}</Tip>)}>
          ∞ {t("supercritical")}
        </button>
      </td>
    );
  }
  return (
    <td class="number">
      <strong data-value="forecast">{count(row.forecast)}</strong>
      {row.low !== null && <small data-value="range">{`${count(row.low)} – ${count(row.high)}`}</small>}
    </td>
  );
}

function Chance({ row: { probability, observed }, passing }: { row: Row; passing: number }) {
  const share = probability ?? 0;
  // Rounding must not promise what has not happened yet.
  const nearly =
    probability != null && observed <= passing && (share < 0.005 ? "<1%" : share >= 0.995 && ">99%");
  return (
    <td class="number">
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
