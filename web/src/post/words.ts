/** Words and formats that several views share. */

import type { Api } from "../api";
import { amount, count, decimal, duration, locale } from "../format";
import { strings } from "../i18n";
import { textWidth } from "./layout/timeAxis";
import type { Side } from "./side";
import type { Maybe, Post } from "./types";

export const common = strings({
  span: ["{from} to {to}", "{from}至{to}"],
  atAge: ["At the age of {age}", "发布后 {age}"],
  observed: ["{Measure} so far", "已有{measure}"],
  supercritical: ["supercritical", "超临界"],
  friends: ["Friends", "好友数"],
  meanFriends: ["Friends, on average", "平均好友数"],
  sharedAt: ["At the age of", "时间（发布后）"],
  fromAge: ["From the age of", "起始时间（发布后）"],
  fewFriends: ["Friends: under {n}", "好友数：不足 {n}"],
  user: ["User {id}", "用户 {id}"],
  unknown: ["Unknown", "未知"],
  other: ["Other", "其他"],
  auto: ["auto", "自动"],
  empty: ["No {measure} in this timeframe.", "此时间段内没有{measure}。"],
  learning: ["Learning from earlier posts…", "正在从更早的帖子中学习…"],
  showLater: ["Show what came later", "查看之后的情况"],
  trueSize: ["True size", "真实规模"],
  range: ["{level} range", "{level} 区间"],
  busiest: ["Go to the busiest timeframe", "转到最活跃的时间段"],
});

/** Labels that the readers give. Any other is shown as the log has it. */
export const labelName = strings({
  moments: ["Moments", "朋友圈"],
  group_chat: ["Group chat", "群聊"],
  private_chat: ["Private chat", "私聊"],
  chat: ["Chat", "聊天"],
  favourites: ["Favourites", "收藏"],
  official_account: ["Official account", "公众号"],
  female: ["Female", "女"],
  male: ["Male", "男"],
}).named;

export function span(from: number, to: number): string {
  return common("span", { from: duration(from), to: duration(to) });
}

/** "a, b and c" */
export function listed(items: string[]): string {
  return new Intl.ListFormat(locale()).format(items);
}

/** A count, which means "at least" from the counter's cap up. */
export function countText(n: number, { cap }: Post): string {
  return cap !== null && n >= cap ? `${count(cap)}+` : count(n);
}

/** A card's title, which says whose it is when there are two sides. */
export function titled(side: Side, title: string): string {
  return side.tag ? `${side.tag} · ${title}` : title;
}

export function forecastText(forecast: Maybe | undefined, supercritical?: boolean | null): string {
  return supercritical ? `∞ ${common("supercritical")}` : count(forecast);
}

export function degreeText(degree: Maybe): string {
  return degree === null ? common("auto") : degree < 100 ? decimal(degree) : count(degree);
}

/** The bound 1/p′ is infinite, and comes as null, where p′ is 0. */
export function boundText(bound: Maybe): string {
  return bound === null ? "∞" : degreeText(bound);
}

/** To so many significant digits, with an exponent if need be: infectiousness can be as small as 1e-9. */
export function significant(value: Maybe | undefined, digits = 3): string {
  if (value == null) return decimal(value);
  const rounded = Number(value.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

/** `text`, cut short if it is wider than this many pixels in a chart. */
export function clipped(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, width / 6);
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("")}…`;
}

export function sharerTip(sharer: Api["Dot" | "LineNode"]) {
  const alone = sharer.shares === 1;
  return {
    title: alone && sharer.user !== null ? common("user", { id: sharer.user }) : amount(sharer.shares),
    rows: [
      [common(alone ? "sharedAt" : "fromAge"), duration(sharer.age)],
      [common(alone ? "friends" : "meanFriends"), count(sharer.degree)],
    ] as const,
  };
}

/** The title of a card about the selected timeframe. */
export function frameTitled(side: Side, title: string): string {
  return `${titled(side, title)} · ${span(side.edges[side.frame], side.edges[side.frame + 1])}`;
}
