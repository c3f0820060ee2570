/** What a row shows both in the ranking and on the live page. */

import { Tip, tip } from "../charts/tooltip";
import { count, decimal } from "../format";
import { type Explained, factorName } from "../reasons";
import { t } from "./strings";

const SHOWN_FACTORS = 2;

const rounded = (ratio: number) => decimal(Number(ratio.toPrecision(2)));

export function toCome({ to_come }: { to_come: number | null }): string {
  return to_come === null ? "–" : `+${count(to_come)}`;
}

/** Says so where the log missed a post's start. */
export function Unknown({ row: { unknown } }: { row: { unknown?: string | null } }) {
  if (!unknown) return null;
  const what = unknown === "post time" ? "unknownTime" : "unknownCount";
  return (
    <button type="button" class="badge" data-unknown {...tip(() => <Tip>{t(`${what}Means`)}</Tip>)}>
      {t(what)}
    </button>
  );
}

export function Why({ row }: { row: Explained }) {
  const reason = row.reason ?? "";
  const factors = row.factors?.slice(0, SHOWN_FACTORS) ?? [];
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
