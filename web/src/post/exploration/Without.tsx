/** Who mattered most in the timeframe, and the forecasts at its end had the selected people not taken part. */

import type { Api } from "../../api";
import { Swatch } from "../../charts/Legend";
import { amount, count, duration, percent } from "../../format";
import { measureWords } from "../../i18n";
import { modelColor, modelName } from "../../models";
import { CardHead } from "../../ui/layout";
import { Loaded, Missing } from "../../ui/states";
import { formatRanges } from "../layout/ranges";
import { type EventSide, NO_SELECTION } from "../side";
import type { Dot, Maybe, Person, Timeframe } from "../types";
import { boundText, common, listed, significant, titled } from "../words";
import { t } from "./strings";

const MOST_NAMED = 5;

export function Without({ side }: { side: EventSide }) {
  const { timeframe, selecting } = side;
  const dots = timeframe.data?.exploration.dots ?? [];
  const choices: [string, Dot[]][] = [
    [t("big"), dots.filter(({ big }) => big)],
    [t("small"), dots.filter(({ big }) => !big)],
  ];
  return (
    <section class="card narrow without" data-view="without" data-side={side.tag}>
      <CardHead
        title={titled(side, t("without"))}
        hint={t("withoutHint", { age: duration(side.edges[side.frame + 1]) })}
      />
      <div class="row">
        {choices.map(([label, some]) => {
          const ranges = formatRanges(some.map(({ dot }) => dot));
          const pressed = ranges === side.get("without");
          return (
            <button
              key={label}
              type="button"
              class="small"
              disabled={!some.length}
              aria-pressed={pressed}
              onClick={() => side.set({ ...NO_SELECTION, without: !pressed && ranges })}
            >
              {label}
            </button>
          );
        })}
        <button
          type="button"
          class="small quiet push"
          disabled={!selecting}
          onClick={() => side.set(NO_SELECTION)}
        >
          {t("clear")}
        </button>
      </div>
      {selecting ? (
        <Loaded from={side.without}>{(leftOut) => <Comparison leftOut={leftOut} />}</Loaded>
      ) : timeframe.data && dots.length ? (
        <Strongest side={side} timeframe={timeframe.data} />
      ) : (
        <Missing>{timeframe.data && common("empty")}</Missing>
      )}
    </section>
  );
}

function nameOf({ user, age }: Person): string {
  return user == null ? t("personAt", { age: duration(age) }) : common("user", { id: user });
}

function Strongest({ side, timeframe }: { side: EventSide; timeframe: Timeframe }) {
  const p = side.events.timeline[timeframe.frame].adjusted_infectiousness;
  const strongest = timeframe.exploration.strongest
    .filter((one) => one.deleted_change)
    .slice(0, side.tag ? 5 : undefined);
  const friends = strongest.some(({ degree }) => degree !== null);
  const repeats = strongest.some(({ events }) => events > 1);
  if (!p || !strongest.length) return <Missing>{t("selectSome")}</Missing>;
  return (
    <div class="strongest">
      <p class="muted">{t("selectSome")}</p>
      <h3>{t("strongest")}</h3>
      <table>
        <thead>
          <tr>
            <th>{t("person")}</th>
            {repeats && <th class="number">{measureWords().Measure}</th>}
            {friends && <th class="number">{common("friends")}</th>}
            <th class="number">{t("effect")}</th>
          </tr>
        </thead>
        <tbody>
          {strongest.map((one, place) => (
            <tr key={place}>
              <th>
                <button
                  type="button"
                  class="small quiet"
                  title={t("clickDot")}
                  onClick={() => side.set({ person: one.event })}
                >
                  {nameOf(one)}
                </button>
              </th>
              {repeats && <td class="number">{count(one.events)}</td>}
              {friends && <td class="number">{count(one.degree)}</td>}
              <td class="number">{change(p, p + Number(one.deleted_change))}</td>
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
    : `${after > before ? "+" : "−"}${share < 0.1 ? `${significant(100 * share, 2)}%` : percent(share)}`;
}

function Comparison({ leftOut }: { leftOut: Api["PostWithout"] }) {
  const { forecasts, people, shares } = leftOut;
  if (!people) return <Missing>{t("selectSome")}</Missing>;
  const models = [...new Set(forecasts.map(({ model }) => model))];
  const largest = Math.max(1, ...forecasts.map(({ forecast }) => forecast ?? 0));
  const names = leftOut.named.slice(0, MOST_NAMED).map(nameOf);
  const terms: [string, (one: Api["TermsWithout"]) => string][] = [
    [common("observed"), (one) => count(one.observed)],
    [t("infectiousness"), (one) => significant(one.adjusted_infectiousness)],
    [t("bound"), (one) => boundText(one.safe_mean_degree)],
  ];
  return (
    <div class="comparison">
      <div>
        <h3>{t("leftOut", { n: people, amount: amount(shares) })}</h3>
        <p class="muted" data-value="names">
          {listed(people > names.length ? [...names, t("others", { n: people - names.length })] : names)}
        </p>
      </div>
      {models.map((model) => {
        const [before, after] = forecasts.filter((one) => one.model === model);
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
          {terms.map(([label, format]) => (
            <tr key={label}>
              <th>{label}</th>
              {leftOut.terms.map((one, k) => (
                <td key={k} class="number">
                  {format(one)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <p class="muted">{t("followersStay")}</p>
    </div>
  );
}
