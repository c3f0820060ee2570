import { allParams } from "../address";
import type { Api } from "../api";
import { amount, compact, count } from "../format";
import { useFeed } from "../live/feed";
import type { Overview } from "../log";
import { PAGES, type Page } from "../pages";
import { language, prefer, theme } from "../preferences";
import { IconButton } from "../ui/controls";
import { Link } from "../ui/links";
import logo from "./logo.svg";
import { t } from "./strings";

const short = (value?: number | null) => (Number(value) < 100_000 ? count : compact)(value);

interface Props {
  log: Overview["log"];
  current: Page;
  /** The store's size at the revision that the page shows, where that is not the feed's. */
  size?: Api["StoreSize"] | null;
}

function StoreSize({ size }: Pick<Props, "size">) {
  const { feed } = useFeed();
  if (!feed) return null;
  const { posts, events } = size ?? feed;
  return t(feed.has_events ? "events" : "rows", { posts: short(posts), n: short(events) });
}

export function TopBar({ log, current, size }: Props) {
  const otherTheme = theme() === "dark" ? "light" : "dark";
  const offered = PAGES.filter((page) => page === current || (page.offered?.(log) ?? log !== null));
  return (
    <header class="top-bar">
      <Link page="ranking" class="brand">
        <img src={logo} alt="" width={22} height={22} />
        <span>Ripplecast</span>
      </Link>
      <nav aria-label={t("pages")}>
        {offered.map((page) => (
          <Link
            key={page.name}
            page={page.name}
            params={page === current ? allParams() : {}}
            current={page === current}
          >
            {page.title()}
          </Link>
        ))}
      </nav>
      {log && (
        <div class="open-log">
          {log.simulated && <span class="badge warn">{t("simulated")}</span>}
          <strong title={log.name}>{log.name}</strong>
          <span class="muted">
            {log.live ? (
              <StoreSize size={size} />
            ) : (
              t("size", { posts: short(log.posts), amount: amount(log.count, short) })
            )}
          </span>
        </div>
      )}
      <div class="preferences">
        <button type="button" class="quiet" onClick={() => prefer("lang", language() === "zh" ? "en" : "zh")}>
          {t("otherLanguage")}
        </button>
        <IconButton icon={otherTheme} label={t(otherTheme)} onClick={() => prefer("theme", otherTheme)} />
      </div>
    </header>
  );
}
