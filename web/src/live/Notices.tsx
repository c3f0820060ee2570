/** What every page of a live server says at its top: trouble with the feed, and new alerts. */

import { useContext, useEffect, useState } from "preact/hooks";
import { count, duration, titleOf, zoned } from "../format";
import { OverviewContext } from "../log";
import { IconButton } from "../ui/controls";
import { Link } from "../ui/links";
import { alertText } from "./Alerts";
import { useFeed } from "./feed";
import { MarkDialog } from "./marks";
import { t } from "./strings";
import "./live.css";
import "./narrow.css";

const LEARNED_FROM_ROWS = ["measure", "timezone", "simulated"] as const;

export function Notices({ page }: { page: string }) {
  const { feed, lost } = useFeed();
  const { log, reload } = useContext(OverviewContext);
  // The newest alert that the reader has had in front of them; null where there were none.
  const [seen, setSeen] = useState<string | null>();
  const newest = feed && (feed.alerts[0]?.id ?? null);
  const watching = seen === undefined || page === "live";
  useEffect(() => {
    if (watching) setSeen(newest);
  }, [watching, newest]);

  // An empty store could not tell the pages which columns it has, what it counts, or its time zone.
  const outdated =
    feed &&
    log &&
    ((!log.posts && feed.posts > 0) || LEARNED_FROM_ROWS.some((name) => feed[name] !== log[name]));
  useEffect(() => {
    if (outdated) reload();
  }, [outdated && feed.revision]);

  const alerts = feed?.alerts ?? [];
  const known = alerts.findIndex(({ id }) => id === seen);
  const unseen = watching ? [] : alerts.slice(0, known < 0 ? undefined : known);
  const quiet =
    feed?.quiet && feed.now && t("quiet", { silence: duration(feed.silence), now: zoned(feed.now) });
  const notices = [
    ["bad", lost && t("lost")],
    ...(feed?.problems ?? []).map((problem) => ["bad", problem]),
    ["warn", !lost && quiet],
    ...(page === "live" ? (feed?.warnings ?? []) : []).map((warning) => ["warn", warning]),
  ].filter(([, text]) => text);
  return (
    <div class="notices" role="status">
      {notices.map(([tone, text]) => (
        <p key={text} class={`notice ${tone}`}>
          {text}
        </p>
      ))}
      {unseen.length > 0 && (
        <p class="notice accent">
          <span>
            {t("newAlerts", { n: count(unseen.length) })} <strong>{titleOf(unseen[0])}</strong> ·{" "}
            {alertText(unseen[0])}
          </span>
          <Link page="live">{t("seeAlerts")}</Link>
          <IconButton icon="close" class="quiet small" label={t("dismiss")} onClick={() => setSeen(newest)} />
        </p>
      )}
      <MarkDialog />
    </div>
  );
}
