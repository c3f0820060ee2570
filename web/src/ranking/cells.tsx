/** The cells that the ranking, the live page and the daily lists share. */

import type { Api } from "../api";
import { Tip, tip } from "../charts/tooltip";
import { compact, count, decimal, duration, MINUTE } from "../format";
import { factorName } from "../reasons";
import { t } from "./strings";

type Row = Api["LiveRow"];

const SHOWN_FACTORS = 2;
/** From here on, a range is rounded to fit its column. */
const ROUNDED_FROM = 1e5;

const rounded = (ratio: number) => decimal(Number(ratio.toPrecision(2)));

export function toCome({ to_come }: Row): string {
  return to_come === null ? "–" : `+${count(to_come)}`;
}

const sinceReading = ({ age, read_age }: Row) => age - (read_age ?? age);

/** The post's age and, for totals, how long ago its counter was read. */
export function ageFacts(row: Row) {
  return [
    row.age < 1 ? t("justPosted") : t("old", { age: duration(row.age) }),
    sinceReading(row) >= MINUTE && t("read", { ago: duration(sinceReading(row)) }),
  ];
}

/** A note for rows whose growth to come starts in the past. At a cap it starts now. */
export function readingNote(rows: Row[]) {
  return rows.some((row) => sinceReading(row) >= MINUTE && !row.at_least) && t("sinceReading");
}

export function CountCell({ row, label }: { row: Row; label: string }) {
  return (
    <td class="number" data-value="observed" data-label={label}>
      {count(row.observed)}
      {row.at_least && "+"}
    </td>
  );
}

export function ForecastCell({ row }: { row: Row }) {
  const format = (row.high ?? 0) >= ROUNDED_FROM ? compact : count;
  return (
    <td class="number" data-label={t("forecast")}>
      {row.supercritical ? (
        <button type="button" class="badge bad" {...tip(() => <Tip>{t("supercriticalMeans")}</Tip>)}>
          ∞ {t("supercritical")}
        </button>
      ) : (
        <strong data-value="forecast">
          {row.at_least && "≥ "}
          {count(row.forecast)}
        </strong>
      )}
      {row.low !== null && <small data-value="range">{`${format(row.low)} – ${format(row.high)}`}</small>}
    </td>
  );
}

/** Says so where the log missed a post's start. */
export function Unknown({ row: { unknown } }: { row: Row }) {
  if (!unknown) return null;
  const what = unknown === "post time" ? "unknownTime" : "unknownCount";
  return (
    <button type="button" class="badge" data-unknown {...tip(() => <Tip>{t(`${what}Means`)}</Tip>)}>
      {t(what)}
    </button>
  );
}

export function Why({ row }: { row: Row }) {
  const reason = row.reason ?? "";
  // Size is the strongest factor of nearly every leading post, and its count stands in the same row.
  const factors = (row.factors ?? [])
    .toSorted((a, b) => Number(a.code === "size") - Number(b.code === "size"))
    .slice(0, SHOWN_FACTORS);
  return (
    <td class="reasons">
      <button type="button" class="pushes" aria-label={reason} {...tip(() => <Tip>{reason}</Tip>)}>
        {factors.map(({ code, push }) => (
          <span key={code}>
            <i class={push > 1 ? "up" : "down"}>{push > 1 ? "▲" : "▼"}</i>
            <span>{factorName(code)}</span>
            <b>×{rounded(push)}</b>
          </span>
        ))}
        {!factors.length &&
          (row.versus_usual ? <small>{t("timesUsual", { n: rounded(row.versus_usual) })}</small> : "–")}
      </button>
    </td>
  );
}
