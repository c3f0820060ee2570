/** Words and spellings that several views share. */

import { count, decimal, duration } from "../format";
import { strings } from "../i18n";
import { textWidth } from "./layout/timeAxis";
import type { Side } from "./side";
import type { Maybe, Sharer } from "./types";

export const common = strings({
  span: ["{from} to {to}", "{from}至{to}"],
  atAge: ["At the age of {age}", "发布后 {age}"],
  share: ["1 share", "1 次分享"],
  shares: ["{n} shares", "{n} 次分享"],
  sharesLabel: ["Shares", "分享数"],
  observed: ["Shares so far", "已有分享"],
  supercritical: ["supercritical", "超临界"],
  friends: ["Friends", "好友数"],
  meanFriends: ["Friends, on average", "平均好友数"],
  sharedAt: ["Shared at the age of", "分享时间（发布后）"],
  fromAge: ["From the age of", "起始时间（发布后）"],
  fewFriends: ["Friends: under {n}", "好友数：不足 {n}"],
  user: ["User {id}", "用户 {id}"],
  unknown: ["Unknown", "未知"],
  other: ["Other", "其他"],
  auto: ["auto", "自动"],
  empty: ["Nobody shared the post in this timeframe.", "此时间段内无人分享。"],
  unshared: ["This post has no shares.", "这篇帖子没有分享。"],
  busiest: ["Go to the busiest timeframe", "转到分享最多的时间段"],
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

export function shares(n: number): string {
  return n === 1 ? common("share") : common("shares", { n: count(n) });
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

/** Infectiousness can be as small as 1e-9. */
export function tiny(value: Maybe | undefined, digits = 3): string {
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

export function sharerTip(sharer: Sharer) {
  const alone = sharer.shares === 1;
  return {
    title: alone && sharer.user !== null ? common("user", { id: sharer.user }) : shares(sharer.shares),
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
