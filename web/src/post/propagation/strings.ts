import { strings } from "../../i18n";

export const t = strings({
  arcs: ["From parent to child", "从上游到下游"],
  arcsHint: [
    "Larger circles caused more shares. Many blue arcs mean quick word of mouth.",
    "圆越大，引发的分享越多。蓝色弧线多，说明帖子正在快速地口口相传。",
  ],
  lineHint: ["Look for where the sharers with many friends come in.", "留意好友多的分享者出现在哪里。"],
  onlyRuns: ["A square stands for a run of sharers.", "方块代表连续的多位分享者。"],
  within: ["Parent in this timeframe", "上游在本时间段"],
  fromEarlier: ["Earlier parent", "上游在更早的时间段"],
  parents: ["When the parent shared", "上游的分享时间"],
  thePost: ["The post itself", "原帖"],
  children: ["Shares in this timeframe that came from there", "本时间段中来自该处的分享"],
  lineAxis: ["Sharers in order, with the post's age", "按先后排列的分享者（标注发布后的时间）"],
  channel: ["Channel", "渠道"],
  caused: ["Shares caused", "引发的分享"],
  noParents: [
    "There are no arcs or sizes, since no share names its parent. The columns user and parent supply them.",
    "没有分享标明其上游，因此没有弧线和大小。user 和 parent 列可提供这些信息。",
  ],
  noDegrees: [
    "The column degree would colour sharers by their friends.",
    "有 degree 列时，可按好友数为分享者着色。",
  ],
  runs: [
    "Those who caused the most keep a circle; a square stands for a run of the others.",
    "引发分享最多的人单独显示为圆，方块代表连续的多位其他分享者。",
  ],
  unlinked: [
    "Shares without an arc, as repeats or with an unknown or later parent: {n}.",
    "有 {n} 次分享没有弧线：它们是重复分享，或上游未知、晚于本时间段。",
  ],
  undrawn: ["The lightest arcs, of {n} shares in all, are left out.", "最细的弧线未画出，共 {n} 次分享。"],

  channels: ["Channels", "渠道"],
  channelsHint: [
    "Shares in the timeframe. Much private chat means spread out of public sight.",
    "本时间段的分享数。私聊多，说明传播发生在公众视野之外。",
  ],
  sharedTo: ["Shared to", "分享到"],
  reachedBy: ["Reached the sharer through", "分享者的来源"],
  noChannels: ["The log does not say where people shared the post.", "日志没有记录分享的渠道。"],
  thisFrame: ["This timeframe", "本时间段"],
  wholePost: ["All timeframes", "所有时间段"],

  portrait: ["Portrait of the sharers", "分享者画像"],
  portraitHint: [
    "Each group's part of the shares. A bar far from its ring means an unusual crowd.",
    "各群体所占的分享比例。条形远离圆环，说明本时间段的人群与整体不同。",
  ],
  gender: ["Gender", "性别"],
  age: ["Age, in years", "年龄（岁）"],
  region: ["Region", "地区"],
  degree: ["Friends", "好友数"],
  noProfiles: ["The log says nothing about who the sharers are.", "日志中没有分享者的资料。"],
  lacking: ["These columns would complete the portrait: {columns}.", "这些列可以补全画像：{columns}。"],

  tree: ["The whole tree", "完整的传播树"],
  treeHint: [
    "The post is in the middle, and each ring is a generation. Press play to see it grow.",
    "原帖位于中心，每向外一环就多转发一次。播放时间段即可看到它生长。",
  ],
  before: ["Shared earlier", "更早分享"],
  after: ["Still to come", "之后分享"],
  by: ["By the age of {age}", "截至发布后 {age}"],
  sharers: ["Sharers: {n}", "分享者：{n}"],
  generations: ["Generations: {n}", "层数：{n}"],
  hung: ["Unknown links, drawn from the post: {n}", "上游未知、连到原帖：{n}"],
  noTree: [
    "The log does not say from whom each sharer had the post.",
    "日志没有记录分享者是从谁那里看到帖子的。",
  ],
  spreaders: ["Top spreaders", "主要传播者"],
  spreadersHint: [
    "Those through whom the most others came to share, over all timeframes.",
    "在所有时间段中，带动最多人分享的用户。",
  ],
  noSpreaders: ["Everyone shared straight from the post.", "所有人都是直接分享原帖。"],
  user: ["User", "用户"],
  reach: ["Sharers below", "下游分享者"],
  direct: ["Directly", "直接带动"],
  generation: ["Generation", "层级"],
  sharedAt: ["Shared at", "分享时间"],
  goToFrame: ["Select this timeframe", "选择该时间段"],
});
