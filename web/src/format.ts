/** Numbers, durations, times and titles as people read them. A missing value is a dash. */

import { strings } from "./i18n";
import { language } from "./preferences";
import { served } from "./served";

type Value = number | null | undefined;
/** An ISO time with the log's offset, or seconds since each post where the log has no dates. */
export type Moment = string | number;

export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86400;
const MISSING = "–";

const t = strings({
  d: ["{n}d", "{n}天"],
  h: ["{n}h", "{n}小时"],
  m: ["{n}m", "{n}分"],
  s: ["{n}s", "{n}秒"],
  one: ["{n} {one}", "{n} 次{one}"],
  many: ["{n} {measure}", "{n} 次{measure}"],
  untitled: ["Post {id}", "帖子 {id}"],
});

export function locale(): string {
  return language() === "zh" ? "zh-CN" : "en-US";
}

function numberFormat(options: Intl.NumberFormatOptions): (value: Value) => string {
  const formats = {
    en: new Intl.NumberFormat("en-US", options),
    zh: new Intl.NumberFormat("zh-CN", options),
  };
  return (value) => {
    if (value == null || Number.isNaN(value)) return MISSING;
    return value === Infinity ? "∞" : formats[language()].format(value);
  };
}

/** 12,345 */
export const count = numberFormat({ maximumFractionDigits: 0 });
/** 12.3K, or 1.23万 */
export const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });
/** 0.00123 */
export const decimal = numberFormat({ maximumSignificantDigits: 3 });
/** 42%, from 0.42 */
export const percent = numberFormat({ style: "percent", maximumFractionDigits: 0 });
/** +42% */
export const signedPercent = numberFormat({ style: "percent", signDisplay: "exceptZero" });

export function titleOf(post: { cascade: string; title?: string | null }): string {
  return post.title || t("untitled", { id: post.cascade });
}

/** 1 view, 1,200 views: in the open log's measure. */
export function amount(value: Value, format = count): string {
  const n = format(value);
  return t(n === "1" ? "one" : "many", { n });
}

/** Seconds in their two largest units: 1h 30m. */
export function duration(seconds: Value): string {
  if (seconds == null) return MISSING;
  let rest = Math.round(seconds);
  const parts: string[] = [];
  for (const [unit, length] of [
    ["d", DAY],
    ["h", HOUR],
    ["m", MINUTE],
    ["s", 1],
  ] as const) {
    const n = Math.floor(rest / length);
    rest -= n * length;
    if (n || parts.length) parts.push(n ? t(unit, { n }) : "");
  }
  return (
    parts
      .slice(0, 2)
      .join(language() === "zh" ? "" : " ")
      .trim() || t("s", { n: 0 })
  );
}

/** 2026-03-04 09:00, on the log's own clock rather than the browser's. */
export function moment(value: Moment | null | undefined): string {
  if (value == null) return MISSING;
  return typeof value === "number" ? duration(value) : value.slice(0, 16).replace("T", " ");
}

/** Asia/Shanghai, or UTC+8 for the fixed zone that the tz database calls Etc/GMT-8. */
export function zoneName(zone: string = served.timezone): string {
  return zone.replace(/^Etc\/GMT([+-])/, (_, sign) => (sign === "+" ? "UTC−" : "UTC+"));
}

/** 2026-03-04 09:00 Asia/Shanghai */
export function zoned(value: Moment | null | undefined): string {
  return typeof value === "string" ? `${moment(value)} ${zoneName()}` : moment(value);
}
