/** The information view: the post, its publisher, and the forecast at the snapshot with its reasons. */

import { param, setParams } from "../address";
import { count, decimal, duration, moment, percent } from "../format";
import { MarkButton } from "../live/marks";
import { useLog } from "../log";
import { modelName } from "../models";
import { factorName, patternName } from "../reasons";
import { Stat } from "../ui/layout";
import { OriginalLink } from "../ui/links";
import { Loaded, Notes } from "../ui/states";
import { busiestFrame, type Side } from "./side";
import { t } from "./strings";
import type { Course, ModelForecast, Post } from "./types";
import { common, forecastText, shares, span } from "./words";

const STRONGEST_PUSH = 4;

export function Information({ side }: { side: Side }) {
  const { post } = side;
  const { live } = useLog();
  const { title, link, category, publisher, subscribers, length } = post.post;
  const facts = [
    subscribers != null && t("subscribers", { n: count(subscribers) }),
    subscribers == null &&
      post.poster_degree !== null &&
      t("posterFriends", { n: count(post.poster_degree) }),
    post.posted && t("posted", { time: moment(post.posted) }),
    length != null && t("length", { n: count(length) }),
    title && `ID ${post.id}`,
  ];
  return (
    <section class="card full information" data-view="information" data-side={side.tag}>
      <div class="about">
        <div class="row">
          {side.tag && <b class="tag">{side.tag}</b>}
          {post.final_size === null ? (
            <span class="badge good">{t("growing", { age: duration(post.age) })}</span>
          ) : (
            <span class="badge">{t("finished")}</span>
          )}
          {post.pattern && <span class="badge accent">{patternName(post.pattern)}</span>}
          {category && <span class="badge">{category}</span>}
          {live && <MarkButton post={{ cascade: post.id, title }} />}
        </div>
        <h1>
          {title || t("post", { id: post.id })} <OriginalLink href={link} />
        </h1>
        <p class="facts">
          {publisher && <strong>{publisher}</strong>}
          {facts.map((fact) => fact && <span key={fact}>{fact}</span>)}
        </p>
        <Sizes post={post} />
        <Caveats post={post} />
      </div>
      <div class="outlook">
        <Loaded from={side.course} label={t("learning")}>
          {(course) => <Forecast side={side} course={course} />}
        </Loaded>
      </div>
    </section>
  );
}

function Sizes({ post }: { post: Post }) {
  const { final_size: final, day_size: day, frames } = post;
  const { observed, age } = frames[frames.length - 1];
  const peak = frames[busiestFrame(post)];
  return (
    <dl class="stats">
      <Stat
        label={final === null ? common("observed") : t("finalSize")}
        value={count(observed)}
        detail={t("sharesIn", { age: duration(age) })}
      />
      {day !== null && (
        <Stat
          label={t("daySize")}
          value={count(day)}
          detail={final ? t("ofFinal", { share: percent(day / final) }) : ""}
        />
      )}
      {peak.shares > 0 && (
        <Stat label={t("peak")} value={count(peak.shares)} detail={span(peak.start, peak.age)} />
      )}
      {post.views > 0 && <Stat label={t("views")} value={count(post.views)} />}
      {post.post.reported != null && (
        <Stat label={t("reported")} value={count(post.post.reported)} detail={t("reportedDetail")} />
      )}
    </dl>
  );
}

function Caveats({ post }: { post: Post }) {
  const all = count(post.frames[post.frames.length - 1].observed);
  const degrees = t("noDegrees", {
    unknown: count(post.unknown_degrees),
    all,
    n: count(post.assumed_degree),
  });
  const late = t("late", { n: count(post.late_shares), age: duration(post.horizon) });
  return (
    <>
      <Notes notes={[...(post.unknown_degrees ? [degrees] : []), ...(post.late_shares ? [late] : [])]} />
      {post.more_known && (
        <p class="row muted">
          {t("asOf", { time: moment(post.posted ? param("now") : post.age) })}
          <button type="button" class="small" onClick={() => setParams({ now: null }, { push: true })}>
            {t("showLater")}
          </button>
        </p>
      )}
    </>
  );
}

function Forecast({ side, course }: { side: Side; course: Course }) {
  const { post } = side;
  // Until a timeframe is chosen, a growing post shows the forecast that the ranking gave: the present one.
  const frame = post.final_size === null && !side.get("frame") ? post.frames.length - 1 : side.frame;
  const { age, observed } = post.frames[frame];
  const outlook = course.frames[frame];
  const { forecast, low, high, ape2, versus_usual: usual } = outlook;
  const details = [
    t("from", { shares: shares(observed) }),
    usual != null && t("usual", { n: decimal(Number(usual.toPrecision(2))) }),
  ];
  return (
    <>
      <h2>{t("outlook", { model: modelName(course.model), age: duration(age) })}</h2>
      <p class="headline">
        <strong data-value="forecast">{forecastText(forecast, outlook.supercritical)}</strong>
        {low !== null && (
          <span data-value="range">
            {t("range", { level: percent(post.level), low: count(low), high: count(high) })}
          </span>
        )}
        {ape2 !== null && <span class="badge">{t("off", { ape: percent(ape2) })}</span>}
      </p>
      <p class="facts">{details.map((detail) => detail && <span key={detail}>{detail}</span>)}</p>
      {age >= post.horizon ? <p class="muted why">{t("over")}</p> : <Reasons outlook={outlook} />}
    </>
  );
}

function Reasons({ outlook: { factors } }: { outlook: ModelForecast }) {
  if (!factors?.length) return <p class="muted why">{t(factors ? "noReasons" : "reasonless")}</p>;
  return (
    <div class="why">
      <p class="muted">{t("why")}</p>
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
    </div>
  );
}
