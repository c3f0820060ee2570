/** A forecast's reasons and a post's pattern, in the reader's language. */

import type { Api } from "./api";
import { decimal } from "./format";
import { measureWords, strings } from "./i18n";
import { language } from "./preferences";

export type Explained = Pick<Api["RankingRow"], "reason" | "versus_usual" | "factors">;

export const patternName = strings({
  "immediate outbreak": ["Immediate outbreak", "即时爆发"],
  "rise and recession": ["Rise and recession", "先升后降"],
  "wave-like": ["Wave-like", "波浪式"],
}).named;

const FACTORS = strings({
  size: ["Size for its age", "同期规模"],
  momentum: ["Recent pace", "近期增速"],
  audience: ["Followers reached", "触达粉丝"],
  spread: ["Onward spread", "人际传播"],
  channels: ["Channels", "传播渠道"],
  category: ["Category", "类别"],
  time_of_day: ["Time of day", "所处时段"],
  poster: ["Poster’s record", "发布者过往表现"],
  sharers: ["Sharers’ record", "转发者过往影响"],
});

/** Another counter and a column of the user's own go by their names. */
export function factorName(code: string): string {
  const named = FACTORS.named(code);
  return named === code ? measureWords(code.replace(/^(counter|feature):/, "")).Measure : named;
}

/** The library's own sentence in English. In Chinese it is put together from the same figures. */
export function reasonText({ reason, versus_usual, factors }: Explained): string {
  if (!reason || language() === "en") return reason ?? "";
  const sentences = versus_usual ? [`分享量为同期普通内容的 ${decimal(versus_usual)} 倍。`] : [];
  for (const [opening, up] of [
    ["推高预测", true],
    ["拉低预测", false],
  ] as const) {
    const named = (factors ?? [])
      .filter(({ push }) => push > 1 === up)
      .map(({ code, push }) => `${factorName(code)}（×${decimal(Number(push.toPrecision(2)))}）`);
    if (named.length) sentences.push(`${opening}：${named.join("、")}。`);
  }
  return sentences.join("") || "目前没有突出的因素。";
}
