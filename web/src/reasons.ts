/** Short names for a forecast's factors and a post's pattern. The server words the whole reason. */

import { measureWords, strings } from "./i18n";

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
