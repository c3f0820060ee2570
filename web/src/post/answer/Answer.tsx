/** The top of the page: the post, how big it will get, and why. */

import { setParams } from "../../address";
import { count, DAY, decimal, duration, HOUR, MINUTE, moment, percent } from "../../format";
import { measureWords } from "../../i18n";
import { isByPrior, modelColor, modelName } from "../../models";
import { factorName } from "../../reasons";
import { Stat } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { busiestFrame, NO_SELECTION, type Side } from "../side";
import type { Answer as Forecast, Maybe, Post } from "../types";
import { common, countText, span, titled } from "../words";
import { Curve } from "./Curve";
import { Heading } from "./Heading";
import { valueAt } from "./lines";
import { t } from "./strings";

const STRONGEST_PUSH = 4;
const TOSS_UP = 0.35;
const EARLY_AGES = [10 * MINUTE, HOUR, 6 * HOUR, DAY, 3 * DAY];

export function Answer({ sides }: { sides: Side[] }) {
  const headed = sides[0].post === sides[1]?.post ? [{ ...sides[0], tag: "" as const }] : sides;
  return (
    <>
      <div class={headed.length > 1 ? "headings paired" : "headings"}>
        {headed.map((side, k) => (
          <Heading key={k} side={side} first={k === 0} />
        ))}
      </div>
      <div class={sides.length > 1 ? "answers paired" : "answers"}>
        {sides.map((side, k) => (
          <div key={k} class="answer" data-view="answer" data-side={side.tag}>
            {side.at === undefined ? <Finished side={side} /> : <Growing side={side} at={side.at} />}
            <Curve side={side} />
          </div>
        ))}
      </div>
    </>
  );
}

function Finished({ side }: { side: Side }) {
  const { post } = side;
  const size = post.final_size ?? post.frames[post.frames.length - 1].observed;
  const peak = post.frames[busiestFrame(post)];
  const half = post.counts.find(({ observed }) => observed >= size / 2);
  const ages = EARLY_AGES.filter((age) => age < post.horizon && (post.events || age >= side.edges[1]));
  return (
    <>
      <section class="card figures">
        <h2>{titled(side, t("finalSize", { age: duration(post.horizon) }))}</h2>
        <p class="headline">
          <strong data-value="final">
            {post.final_size === null ? `${count(Math.min(size, post.cap ?? size))}+` : count(size)}
          </strong>{" "}
          {noun(size)}
        </p>
        <dl class="stats">
          <UsualStat side={side} age={post.horizon} />
          {post.day_size !== null && post.horizon > DAY && (
            <Stat
              label={t("daySize")}
              value={count(post.day_size)}
              detail={size ? t("ofFinal", { share: percent(Math.min(post.day_size / size, 1)) }) : ""}
            />
          )}
          {size > 0 && half && <Stat label={t("half")} value={roughly(half.age)} />}
          {size > 0 && (
            <Stat label={t("peak")} value={count(peak.added)} detail={span(peak.start, peak.age)} />
          )}
        </dl>
      </section>
      <section class="card why">
        <h2>{t("howEarly")}</h2>
        <p class="muted">{t("howEarlyHint")}</p>
        <div class="row">
          {ages.map((age) => (
            <button key={age} type="button" onClick={() => side.set({ frame: age, ...NO_SELECTION })}>
              {duration(age)}
            </button>
          ))}
        </div>
      </section>
    </>
  );
}

function Growing({ side, at }: { side: Side; at: number }) {
  const { post, answer } = side;
  const made = answer.data?.made_at ?? at;
  const counted = answer.data
    ? { ...answer.data, age: answer.data.counted_at }
    : post.counts.findLast(({ age }) => age <= at);
  return (
    <>
      <section class="card figures">
        <div class="row">
          <h2>{titled(side, t("forecastFor", { age: duration(post.horizon) }))}</h2>
          {at !== post.present && !side.tag && (
            <button
              type="button"
              class="small quiet push"
              onClick={() => setParams({ frame: null, ...NO_SELECTION })}
            >
              {t(post.present < post.horizon ? "toPresent" : "toFinal")}
            </button>
          )}
        </div>
        <Loaded from={answer} label={common("learning")}>
          {(forecast) => <Headline post={post} forecast={forecast} />}
        </Loaded>
        <dl class="stats">
          {counted && (
            <div>
              <dt>{t(made < post.present ? "byThen" : "soFar")}</dt>
              <dd>
                <span data-value="observed">{countText(counted.observed, post)}</span>
                <small>{countedAt(post, counted.age)}</small>
              </dd>
            </div>
          )}
          {post.final_size === null && answer.data?.forecast != null && !isCapped(post, answer.data) && (
            <Stat
              label={t("toCome")}
              value={`+${count(answer.data.forecast - answer.data.observed)}`}
              detail={made - answer.data.counted_at >= MINUTE ? t("sinceReading") : undefined}
            />
          )}
          {answer.data && <Milestone post={post} forecast={answer.data} />}
          <UsualStat side={side} age={counted?.age ?? made} />
          {post.final_size !== null && (
            <Stat
              label={common("trueSize")}
              value={count(post.final_size)}
              detail={answer.data?.ape2 == null ? "" : t("off", { ape: percent(answer.data.ape2) })}
            />
          )}
        </dl>
      </section>
      <section class="card why">
        <h2>{t("why")}</h2>
        {answer.data && <Reasons factors={answer.data.factors} />}
      </section>
    </>
  );
}

/** The true count is unknown then, and so is what is still to come. */
function isCapped({ cap }: Post, { observed }: Forecast): boolean {
  return cap !== null && observed >= cap;
}

function noun(n: Maybe): string {
  return measureWords()[count(n) === "1" ? "one" : "measure"];
}

function countedAt(post: Post, age: number): string {
  if (post.events) return t("atAge", { age: duration(age) });
  return age > 0 ? t("readAt", { age: duration(age) }) : t("unread");
}

function Headline({ post, forecast: one }: { post: Post; forecast: Forecast }) {
  const { forecast, low, high, supercritical, model } = one;
  const range = t("range", { level: percent(post.level), low: count(low), high: count(high) });
  return (
    <>
      <p class="headline" style={{ "--color": modelColor(model) }}>
        <strong data-value="forecast">
          {isCapped(post, one) && "≥ "}
          {supercritical ? "∞" : count(forecast)}
        </strong>{" "}
        {noun(forecast)}
      </p>
      <p data-value="range">
        {supercritical
          ? t("supercritical")
          : forecast === null
            ? t("noForecast")
            : low === null
              ? t("noRange")
              : range}
      </p>
      <p class="muted" data-value="made">
        {t(model !== "prior" && isByPrior(one) ? "madeByPrior" : "madeBy", {
          model: modelName(model),
          age: duration(one.made_at),
        })}
      </p>
    </>
  );
}

function Milestone({ post, forecast }: { post: Post; forecast: Forecast }) {
  const { next_size: size, passes_at: age, passes_on: time, probability, made_at: made } = forecast;
  if (forecast.forecast === null || isCapped(post, forecast)) return null;
  const chance = probability != null && t("chance", { p: chanceText(probability) });
  const when =
    age === null
      ? t((probability ?? 0) < TOSS_UP ? "unlikely" : "perhaps")
      : age <= made
        ? t("byNow")
        : t("inAbout", { time: roughly(age - made) });
  return (
    <div data-value="milestone">
      <dt>{t("passes", { n: count(size) })}</dt>
      <dd>
        <span>{when}</span>
        {age !== null && (
          <small>
            {time
              ? t("around", { time: age - made > DAY ? time.slice(0, 10) : moment(time) })
              : t("atAge", { age: roughly(age) })}
          </small>
        )}
        {chance && <small>{chance}</small>}
      </dd>
    </div>
  );
}

function chanceText(probability: number): string {
  return probability > 0.99
    ? `> ${percent(0.99)}`
    : probability < 0.01
      ? `< ${percent(0.01)}`
      : percent(probability);
}

/** A time, with no more digits than it deserves. */
function roughly(seconds: number): string {
  const step =
    seconds < 20 * MINUTE ? MINUTE : seconds < 2 * HOUR ? 5 * MINUTE : seconds < 2 * DAY ? HOUR : DAY;
  return duration(Math.max(Math.round(seconds / step), 1) * step);
}

function UsualStat({ side: { usual, post }, age }: { side: Side; age: number }) {
  const curve = usual.data?.curve ?? [];
  const [then, end] = [valueAt(curve, "count", age), valueAt(curve, "count", post.horizon)];
  if (then === undefined || age === 0) return null;
  const own = post.final_size;
  return (
    <div data-value="usual">
      <dt>{t(usual.data?.publisher ? "usualOfPublisher" : "usual")}</dt>
      <dd>
        <span>{count(then)}</span>
        {age < post.horizon ? (
          <small>{end === undefined ? t("atThisAge") : t("endsAt", { n: count(end) })}</small>
        ) : (
          own !== null &&
          then >= 1 && <small>{t("timesUsual", { n: decimal(Number((own / then).toPrecision(2))) })}</small>
        )}
      </dd>
    </div>
  );
}

function Reasons({ factors }: Pick<Forecast, "factors">) {
  if (!factors?.length) return <p class="muted">{t(factors ? "noReasons" : "reasonless")}</p>;
  return (
    <>
      <p class="muted">{t("whyHint")}</p>
      <ul>
        {factors.map(({ code, push }) => {
          const length = 50 * Math.min(Math.abs(Math.log(push)) / Math.log(STRONGEST_PUSH), 1);
          return (
            <li key={code} data-factor={code}>
              <span>{factorName(code)}</span>
              <i class={push > 1 ? "up" : "down"} style={{ "--length": `${length}%` }} />
              <b>×{push.toFixed(push < 10 ? 2 : 0)}</b>
            </li>
          );
        })}
      </ul>
    </>
  );
}
