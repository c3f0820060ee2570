/** What a row shows both in the ranking and on the live page. */

import { Tip, tip } from "../charts/tooltip";
import { count, decimal } from "../format";
import { type Explained, factorName, reasonText } from "../reasons";

const SHOWN_FACTORS = 2;

export function toCome({ to_come }: { to_come: number | null }): string {
  return to_come === null ? "–" : `+${count(to_come)}`;
}

export function Why({ row }: { row: Explained }) {
  const reason = reasonText(row);
  const factors = row.factors?.slice(0, SHOWN_FACTORS) ?? [];
  return (
    <td>
      <button type="button" class="pushes" aria-label={reason} {...tip(() => <Tip>{reason}</Tip>)}>
        {factors.map(({ code, push }) => (
          <span key={code}>
            <i class={push > 1 ? "up" : "down"}>{push > 1 ? "▲" : "▼"}</i>
            <span>{factorName(code)}</span>
            <b>×{decimal(Number(push.toPrecision(2)))}</b>
          </span>
        ))}
        {!factors.length && "–"}
      </button>
    </td>
  );
}
