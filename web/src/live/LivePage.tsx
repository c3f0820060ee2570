import { max } from "d3-array";
import { scaleLinear } from "d3-scale";
import { count, duration, MINUTE, percent, zoneName } from "../format";
import { useLog } from "../log";
import { isByPrior, modelColor, modelName } from "../models";
import { ageFacts, CountCell, ForecastCell, readingNote, toCome, Why } from "../ranking/cells";
import { RANGE_BAR_WIDTH, RangeBar } from "../ranking/glyphs";
import { PageHead, Stat } from "../ui/layout";
import { Notes, Waiting } from "../ui/states";
import { Alerts } from "./Alerts";
import { PostCell } from "./cells";
import { useFeed } from "./feed";
import { MarkButton, MarkedPosts } from "./marks";
import { t } from "./strings";
import type { Feed } from "./types";

const BEHIND = 10 * MINUTE;

export function LivePage() {
  const { feed, lost } = useFeed();
  const file = useLog().model_file;
  if (!feed) return <Waiting />;
  const horizon = duration(feed.horizon);
  const [tone, state] = lost ? ["bad", "offline"] : stateOf(feed);
  return (
    <>
      <PageHead title={t("live")} hint={t("liveHint", { horizon })}>
        <span class={`badge pulse ${tone}`}>{t.named(state)}</span>
      </PageHead>
      <Notes notes={[readingNote(feed.rows)]} />
      <div class="live-columns">
        <div class="stack main">
          <dl class="card stats live-stats" data-events={feed.events}>
            <Stat
              label={t("clock")}
              value={feed.now?.slice(0, 19).replace("T", " ") ?? "–"}
              detail={zoneName(feed.timezone)}
            />
            <Stat
              label={t(feed.has_events ? "events" : "readings")}
              value={count(feed.events)}
              detail={feed.following ?? undefined}
            />
            <Stat label={t("growing")} value={count(feed.growing)} />
            <Stat
              label={t("model")}
              value={modelName(feed.model)}
              detail={feed.model !== "prior" && isByPrior(feed.rows[0]) ? t("byPrior") : (file ?? undefined)}
            />
          </dl>
          <section class="card flush">
            {feed.rows.length ? (
              <Leaders feed={feed} />
            ) : (
              <p class="state">
                {feed.events
                  ? t("noneGrowing", { horizon })
                  : feed.following
                    ? t("awaiting", { feed: feed.following })
                    : t("noEvents")}
              </p>
            )}
          </section>
        </div>
        <div class="stack side">
          <Alerts feed={feed} />
          <MarkedPosts marks={feed.marks} />
        </div>
      </div>
    </>
  );
}

function stateOf({ quiet, following, now }: Feed): [tone: string, state: string] {
  if (quiet) return ["warn", "stalled"];
  const behind = following && now && Date.now() - Date.parse(now) > BEHIND * 1000;
  return behind ? ["warn", "behind"] : ["good", "flowing"];
}

function Leaders({ feed }: { feed: Feed }) {
  const { rows, level } = feed;
  const largest =
    max(rows, (row) => Math.min(row.high ?? Infinity, 1.5 * (row.forecast ?? row.observed))) || 1;
  const x = scaleLinear([0, largest], [0, RANGE_BAR_WIDTH]).clamp(true);
  const explained = rows.some(({ reason }) => reason);
  const dismissed = new Set(
    feed.marks.filter(({ mark }) => mark === "dismissed").map(({ cascade }) => cascade),
  );
  return (
    <table class="post-table live-table" aria-label={t("live")}>
      <thead>
        <tr>
          <th class="number rank">#</th>
          <th>{t("post")}</th>
          <th class="number figure">{t("observed")}</th>
          <th class="number forecast">
            {rows[0].low === null ? t("forecast") : t("forecastRange", { level: percent(level) })}
          </th>
          <td class="bars" />
          <th class="number figure" aria-sort="descending">
            {t("toCome")}
          </th>
          {explained && <th class="reasons">{t("why")}</th>}
          <th class="marking">{t("mark")}</th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr
            key={row.cascade}
            data-cascade={row.cascade}
            class={dismissed.has(row.cascade) ? "dismissed" : ""}
          >
            <td class="number rank">{row.rank}</td>
            <PostCell row={row} details={ageFacts(row)} />
            <CountCell row={row} label={t("observed")} />
            <ForecastCell row={row} />
            <td class="bars">
              <RangeBar {...{ row, x, level }} color={modelColor(feed.model)} />
            </td>
            <td class="number" data-value="to_come" data-label={t("toCome")}>
              {toCome(row)}
            </td>
            {explained && <Why row={row} />}
            <td class="marking">
              <MarkButton post={row} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
