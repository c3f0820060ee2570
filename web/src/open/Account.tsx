/** What an upload was read as, what was assumed, and what could not be used. */

import { count, moment, zoneName } from "../format";
import { measureWords } from "../i18n";
import { CardHead, Stat } from "../ui/layout";
import { Answers } from "./Options";
import { t } from "./strings";
import type { Correcting } from "./types";

const TONES = { set_aside: "bad", repairs: "warn", skipped: "" };

export function Account({ files, ...correcting }: Correcting & { files: string[] }) {
  const { reading, corrections, onChange } = correcting;
  const { summary, report, assumed = [], preview = [] } = reading;
  if (!summary || !report) {
    return (
      <section class="card reading-problem" role="alert">
        <h2>{t("problem")}</h2>
        <p>{reading.problem}</p>
        <Answers options={reading.options} {...correcting} />
      </section>
    );
  }
  const findings = (Object.keys(TONES) as (keyof typeof TONES)[]).flatMap((kind) =>
    Object.entries(report[kind]).map(([reason, finding]) => ({ kind, reason, ...finding })),
  );
  const others = summary.measures
    .filter((name) => name !== summary.measure)
    .map((name) => measureWords(name).measure);
  const shown = Object.keys(preview[0] ?? {});
  return (
    <>
      <section class="card">
        <CardHead title={t("result")} hint={t(summary.has_events ? "events" : "totals")}>
          <code title={t("layout")}>{report.layout}</code>
        </CardHead>
        <dl class="stats">
          <Stat label={t("posts")} value={count(summary.posts)} />
          <Stat
            label={measureWords(summary.measure).Measure}
            value={count(summary.count)}
            detail={others.length ? t("alsoCounts", { measures: others.join(t("comma")) }) : undefined}
          />
          <Stat
            label={t("span")}
            value={
              summary.dated ? `${moment(summary.first)} – ${moment(summary.last)}` : moment(summary.last)
            }
            detail={summary.dated ? zoneName(summary.timezone) : t("relative")}
          />
        </dl>
      </section>
      {(assumed.length > 0 || report.passed_over.length > 0) && (
        <section class="card reading-assumed">
          <CardHead title={t("assumed")} />
          {report.passed_over.map((name) => (
            <div key={name}>
              <p>{t("passedOver", { name })}</p>
              <div class="row answers">
                {files.includes(name) &&
                  (["posts", "users"] as const).map((role) => (
                    <button
                      key={role}
                      type="button"
                      class="small"
                      onClick={() => onChange({ roles: corrections.roles.with(files.indexOf(name), role) })}
                    >
                      {t(`role_${role}`)}
                    </button>
                  ))}
              </div>
            </div>
          ))}
          {assumed.map(({ error, options }) => (
            <div key={error}>
              <p>{error}</p>
              <Answers options={options} {...correcting} />
            </div>
          ))}
        </section>
      )}
      <section class="card reading-findings">
        <CardHead title={t("findings")} hint={t("findingsHint", { rows: count(report.rows) })} />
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
                        : name === "action"
                          ? t.named(`action_${row[name]}`)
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
