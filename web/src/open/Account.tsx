/** What an upload was read as, and what could not be used. */

import { count, moment } from "../format";
import { CardHead, Stat } from "../ui/layout";
import { t } from "./strings";
import type { Reading } from "./types";

const TONES = { set_aside: "bad", repairs: "warn", skipped: "" };

export function Account({ reading: { summary, report, preview = [], problem } }: { reading: Reading }) {
  if (!summary || !report) {
    return (
      <section class="card reading-problem" role="alert">
        <h2>{t("problem")}</h2>
        <p>{problem}</p>
      </section>
    );
  }
  const findings = (Object.keys(TONES) as (keyof typeof TONES)[]).flatMap((kind) =>
    Object.entries(report[kind]).map(([reason, finding]) => ({ kind, reason, ...finding })),
  );
  const shown = Object.keys(preview[0] ?? {});
  return (
    <>
      <section class="card">
        <CardHead title={t("result")} hint={t("layout", { layout: report.layout })} />
        <dl class="stats">
          <Stat label={t("posts")} value={count(summary.posts)} />
          <Stat label={t("shares")} value={count(summary.shares)} />
          <Stat label={t("views")} value={count(summary.views)} />
          <Stat
            label={t("span")}
            value={
              summary.dated ? `${moment(summary.first)} – ${moment(summary.last)}` : moment(summary.last)
            }
            detail={summary.dated ? summary.timezone : t("relative")}
          />
        </dl>
      </section>
      <section class="card reading-findings">
        <CardHead title={t("findings")} hint={t("findingsHint", { rows: count(report.rows) })} />
        {report.passed_over.length > 0 && <p>{t("passedOver", { files: report.passed_over.join(", ") })}</p>}
        {!findings.length && <p>{t("clean")}</p>}
        <table>
          <tbody>
            {findings.map(({ kind, reason, count: rows, first, examples }) => (
              <tr key={kind + reason}>
                <td>
                  <span class={`badge ${TONES[kind]}`}>{t(kind)}</span>
                </td>
                <td class="number">{count(rows)}</td>
                <td>
                  {reason}
                  <small>{first ? [first, ...examples.slice(1)].join("; ") : examples.join("; ")}</small>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      <section class="card reading-preview">
        <CardHead title={t("preview")} hint={t("previewHint")} />
        <div>
          <table>
            <thead>
              <tr>
                {shown.map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {preview.map((row, index) => (
                <tr key={index}>
                  {shown.map((name) => (
                    <td key={name}>
                      {name === "time" && summary.dated
                        ? String(row[name]).slice(0, 19).replace("T", " ")
                        : row[name]}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </section>
    </>
  );
}
