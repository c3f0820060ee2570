/** The forecasts at the timeframe's end, had the selected sharers not shared. */

import { useApi } from "../../api";
import { Swatch } from "../../charts/Legend";
import { count, duration, percent } from "../../format";
import { modelColor, modelName } from "../../models";
import { CardHead } from "../../ui/layout";
import { Loaded, Missing } from "../../ui/states";
import { spellRanges } from "../layout/ranges";
import { fourthModel, type Side } from "../side";
import type { Dot, LeftOut, Maybe, Verdict } from "../types";
import { boundText, common, shares, tiny, titled } from "../words";
import { t } from "./strings";

export function Without({ side }: { side: Side }) {
  const { post, timeframe } = side;
  const selection = side.get("without");
  const at = side.edges[side.frame + 1];
  const result = useApi<LeftOut>(selection && timeframe.data ? "post/without" : null, {
    ...{ id: post.id, age: post.age, at, dots: selection, columns: timeframe.data?.columns },
    ...{ initial: side.current.initial, model: fourthModel() },
  });
  const dots = timeframe.data?.exploration.dots ?? [];
  const choices: [string, Dot[]][] = [
    [t("big"), dots.filter(({ big }) => big)],
    [t("small"), dots.filter(({ big }) => !big)],
  ];
  return (
    <section class="card narrow without" data-view="without" data-side={side.tag}>
      <CardHead title={titled(side, t("without"))} hint={t("withoutHint", { age: duration(at) })} />
      <div class="row">
        {choices.map(([label, some]) => {
          const ranges = spellRanges(some.map(({ dot }) => dot));
          const pressed = ranges === selection;
          return (
            <button
              key={label}
              type="button"
              class="small"
              disabled={!some.length}
              aria-pressed={pressed}
              onClick={() => side.set({ without: pressed ? null : ranges })}
            >
              {label}
            </button>
          );
        })}
        <button
          type="button"
          class="small quiet push"
          disabled={!selection}
          onClick={() => side.set({ without: null })}
        >
          {t("clear")}
        </button>
      </div>
      {selection ? (
        <Loaded from={result}>{(leftOut) => <Comparison leftOut={leftOut} />}</Loaded>
      ) : dots.length ? (
        <Strongest side={side} dots={dots} />
      ) : (
        <Missing>{timeframe.data && common("empty")}</Missing>
      )}
    </section>
  );
}

/** The sharers with a dot of their own whose deletion moves the infectiousness most. */
function Strongest({ side, dots }: { side: Side; dots: Dot[] }) {
  const p = side.post.frames[side.timeframe.data?.frame ?? side.frame].adjusted_infectiousness;
  const strongest = dots
    .filter(({ shares: n, deleted_change: step }) => n === 1 && step)
    .sort((a, b) => Math.abs(Number(b.deleted_change)) - Math.abs(Number(a.deleted_change)))
    .slice(0, side.tag ? 5 : 11);
  const friends = strongest.some(({ degree }) => degree !== null);
  if (!p || !strongest.length) return <Missing>{t("selectSome")}</Missing>;
  return (
    <div class="strongest">
      <p class="muted">{t("selectSome")}</p>
      <h3>{t("strongest")}</h3>
      <table>
        <thead>
          <tr>
            <th>{t("sharer")}</th>
            {friends && <th class="number">{common("friends")}</th>}
            <th class="number">{t("effect")}</th>
          </tr>
        </thead>
        <tbody>
          {strongest.map(({ dot, user, age, degree, deleted_change: step }, place) => (
            <tr key={place}>
              <th>
                <button
                  type="button"
                  class="small quiet"
                  title={t("clickDot")}
                  onClick={() => side.set({ without: dot })}
                >
                  {user === null ? t("sharerAt", { age: duration(age) }) : common("user", { id: user })}
                </button>
              </th>
              {friends && <td class="number">{count(degree)}</td>}
              <td class="number">{change(p, p + Number(step))}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function change(before: Maybe, after: Maybe): string {
  if (!before || after === null) return "";
  const share = Math.abs(after / before - 1);
  return share === 0
    ? "0%"
    : `${after > before ? "+" : "−"}${share < 0.1 ? `${tiny(100 * share, 2)}%` : percent(share)}`;
}

function Comparison({ leftOut }: { leftOut: LeftOut }) {
  const both = [leftOut.with, leftOut.without];
  const models = Object.keys(leftOut.with.forecasts);
  const largest = Math.max(
    1,
    ...both.flatMap(({ forecasts }) => models.map((model) => forecasts[model].forecast ?? 0)),
  );
  const terms: [string, (verdict: Verdict) => Maybe, (value: Maybe) => string][] = [
    [common("observed"), ({ observed }) => observed, count],
    [t("infectiousness"), ({ adjusted_infectiousness: p }) => p, tiny],
    [t("bound"), ({ safe_mean_degree: bound }) => bound, boundText],
  ];
  return (
    <div class="comparison">
      <h3>{t("leftOut", { shares: shares(leftOut.shares) })}</h3>
      {models.map((model) => {
        const [before, after] = both.map(({ forecasts }) => forecasts[model]);
        return (
          <div key={model} class="model" data-model={model} style={{ "--color": modelColor(model) }}>
            <p>
              <Swatch color={modelColor(model)} mark="dot" />
              <strong>{modelName(model)}</strong>
              <b class="push">{change(before.forecast, after.forecast)}</b>
            </p>
            {[before, after].map(({ forecast, supercritical }, k) => (
              <p key={k} class={k ? "after" : "before"}>
                <span class="muted">{t(k ? "withoutThem" : "withThem")}</span>
                <i
                  class={supercritical ? "endless" : ""}
                  style={{ "--length": `${(100 * (forecast ?? 0)) / largest}%` }}
                />
                <output>{supercritical ? "∞" : count(forecast)}</output>
              </p>
            ))}
          </div>
        );
      })}
      <table>
        <thead>
          <tr>
            <td />
            <th class="number">{t("withThem")}</th>
            <th class="number">{t("withoutThem")}</th>
          </tr>
        </thead>
        <tbody>
          {terms.map(([label, value, spell]) => (
            <tr key={label}>
              <th>{label}</th>
              <td class="number">{spell(value(leftOut.with))}</td>
              <td class="number">{spell(value(leftOut.without))}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="muted">{t("followersStay")}</p>
    </div>
  );
}
