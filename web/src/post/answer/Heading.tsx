/** WeSeer's information view: the post, its publisher, the moment shown, and what is unknown about it. */

import { param, setParams } from "../../address";
import { amount, count, duration, MINUTE, titleOf, zoned } from "../../format";
import { measureWords } from "../../i18n";
import { MarkButton } from "../../live/marks";
import { useLog } from "../../log";
import { patternName } from "../../reasons";
import { Stat } from "../../ui/layout";
import { OriginalLink } from "../../ui/links";
import { Notes } from "../../ui/states";
import { NO_SELECTIONS, type Side } from "../side";
import type { Post } from "../types";
import { common } from "../words";
import { t } from "./strings";

export function Heading({ side, first }: { side: Side; first: boolean }) {
  const { post } = side;
  const { live } = useLog();
  const { title, link, category, publisher, subscribers, length, reported, unknown } = post.post;
  const facts = [
    subscribers != null && t("subscribers", { n: subscribers }),
    subscribers == null &&
      post.poster_degree !== null &&
      t("posterFriends", { n: count(post.poster_degree) }),
    post.posted && t(unknown === "post time" ? "firstSeen" : "posted", { time: zoned(post.posted) }),
    length != null && t("length", { n: length }),
    title && `ID ${post.id}`,
  ];
  return (
    <header class="heading" data-view="information" data-side={side.tag}>
      <div class="row">
        {side.tag && <b class="tag">{side.tag}</b>}
        <Status post={post} />
        {post.pattern && <span class="badge accent">{patternName(post.pattern)}</span>}
        {category && <span class="badge">{category}</span>}
        {live && <MarkButton post={post.post} />}
        {first && <Moment side={side} />}
      </div>
      <div class="about">
        <h1>
          {titleOf(post.post)} <OriginalLink href={link} />
        </h1>
        <p class="facts">
          {publisher && <strong>{publisher}</strong>}
          {facts.map((fact) => fact && <span key={fact}>{fact}</span>)}
        </p>
        <Notes notes={caveats(post)} />
      </div>
      <dl class="stats">
        {Object.entries(post.other_measures).map(([measure, n]) => (
          <Stat key={measure} label={measureWords(measure).Measure} value={count(n)} />
        ))}
        {reported != null && !post.replayed && <Stat label={t("reported")} value={count(reported)} />}
      </dl>
    </header>
  );
}

function Status({ post }: { post: Post }) {
  const age = post.replayed ? post.present : post.age;
  if (age >= post.horizon) {
    return <span class="badge">{t(post.reached < post.horizon ? "dropped" : "finished")}</span>;
  }
  const known = post.post.unknown !== "post time";
  const text = !known ? t("ageUnknown") : age < 1 ? t("justPosted") : t("growing", { age: duration(age) });
  return <span class={known ? "badge good" : "badge warn"}>{text}</span>;
}

/** In a replay, its moment and the switch for the truth. On a live feed, whether the page follows it. */
function Moment({ side: { post, selecting } }: { side: Side }) {
  const { live } = useLog();
  const later = Boolean(param("later"));
  const change = (params: Record<string, string | false>) =>
    setParams({ ...params, ...NO_SELECTIONS }, { push: true });
  if (!param("now") || !(post.replayed || live)) {
    if (!live) return null;
    return <p class="row push muted">{t(selecting ? "paused" : "following", { time: zoned(post.now) })}</p>;
  }
  return (
    <p class="row push muted">
      {t(post.posted ? "asOf" : "asOfAge", { time: zoned(post.now) })}
      {post.replayed && (
        <button
          type="button"
          class="small"
          aria-pressed={later}
          onClick={() => change({ later: !later && "on" })}
        >
          {common("showLater")}
        </button>
      )}
      {live && (
        <button type="button" class="small" onClick={() => change({ now: false, later: false })}>
          {t("follow")}
        </button>
      )}
    </p>
  );
}

function caveats(post: Post) {
  const { events, horizon, final_size: final, cap } = post;
  const all = events?.timeline.at(-1)?.observed ?? 0;
  const late = final === null ? 0 : post.latest - final;
  return [
    post.post.unknown === "post time" && t("unknownTime"),
    post.post.unknown === "early count" && t("unknownStart"),
    post.age >= horizon &&
      post.reached < horizon &&
      t("droppedAt", { age: duration(post.reached), horizon: duration(horizon) }),
    post.silence >= MINUTE && t("silent", { time: duration(post.silence) }),
    cap !== null && post.latest >= cap && t("capped", { n: count(cap) }),
    late > 0 && t("late", { amount: amount(late), age: duration(horizon) }),
    events !== null &&
      events.unknown_degrees > 0 &&
      events.unknown_degrees < all &&
      t("noDegrees", {
        unknown: count(events.unknown_degrees),
        all: amount(all),
        n: count(events.assumed_degree),
      }),
  ];
}
