import { strings } from "../../i18n";

export const t = strings({
  arcs: ["From parent to child", "从上游到下游"],
  arcsHint: [
    "Larger circles caused more {measure}. Many blue arcs mean quick word of mouth.",
    "圆越大，引发的{measure}越多。蓝色弧线多，说明帖子正在快速地口口相传。",
  ],
  lineHint: ["Look for where the people with many friends come in.", "留意好友多的人出现在哪里。"],
  onlyRuns: ["A square stands for a run of people.", "方块代表连续的多个人。"],
  within: ["Parent in this timeframe", "上游在本时间段"],
  fromEarlier: ["Earlier parent", "上游在更早的时间段"],
  parents: ["The parent's timeframe", "上游所在的时间段"],
  thePost: ["The post itself", "原帖"],
  children: ["{Measure} in this timeframe that came from there", "本时间段中来自该处的{measure}"],
  lineAxis: ["People in order, with the post's age", "按先后排列（标注发布后的时间）"],
  channel: ["Channel", "渠道"],
  caused: ["{Measure} caused", "引发的{measure}"],
  noParents: [
    "There are no arcs or sizes: they need shares with the columns user and parent.",
    "没有弧线和大小：它们需要带 user 和 parent 列的转发记录。",
  ],
  noDegrees: ["The column degree would colour people by their friends.", "有 degree 列时，可按好友数着色。"],
  runs: [
    "Those who caused the most keep a circle; a square stands for a run of the others.",
    "影响最大的人单独显示为圆，方块代表连续的多个其他人。",
  ],
  unlinked: [
    "{Measure} without an arc, as repeats or with an unknown or later parent: {n}.",
    "有 {n} 次{measure}没有弧线：它们是重复的，或上游未知、晚于本时间段。",
  ],
  undrawn: [
    "The lightest arcs, of {n} {measure} in all, are left out.",
    "最细的弧线未画出，共 {n} 次{measure}。",
  ],

  channels: ["Channels", "渠道"],
  channelsHint: [
    "{Measure} in the timeframe. Much private chat means spread out of public sight.",
    "本时间段的{measure}数。私聊多，说明传播发生在公众视野之外。",
  ],
  sharedTo: ["Channel of the {one}", "{measure}渠道"],
  reachedBy: ["Reached the person through", "来源渠道"],
  thisFrame: ["This timeframe", "本时间段"],
  wholePost: ["All timeframes", "所有时间段"],

  portrait: ["Portrait of the people", "人群画像"],
  portraitHint: [
    "Each group's part of the {measure}. A bar far from its ring means an unusual crowd.",
    "各群体所占的{measure}比例。条形远离圆环，说明本时间段的人群与整体不同。",
  ],
  gender: ["Gender", "性别"],
  age: ["Age, in years", "年龄（岁）"],
  region: ["Region", "地区"],
  degree: ["Friends", "好友数"],
  lacking: ["These columns would complete the portrait: {columns}.", "这些列可以补全画像：{columns}。"],

  tree: ["The whole tree", "完整的传播树"],
  treeHint: [
    "The post is in the middle, and each ring is a generation. Press play to see it grow.",
    "原帖位于中心，每向外一环就多传一层。播放时间段即可看到它生长。",
  ],
  before: ["Earlier", "更早"],
  after: ["Still to come", "之后"],
  by: ["By the age of {age}", "截至发布后 {age}"],
  sharers: ["People: {n}", "人数：{n}"],
  generations: ["Generations: {n}", "层数：{n}"],
  hung: ["Unknown links, drawn from the post: {n}", "上游未知、连到原帖：{n}"],
  spreaders: ["Top spreaders", "主要传播者"],
  spreadersHint: [
    "The ten from whom the most people had the post, over all timeframes.",
    "在所有时间段中，直接带动最多人的十位用户。",
  ],
  noSpreaders: ["Everyone had it straight from the post.", "所有人都直接来自原帖。"],
  user: ["User", "用户"],
  reach: ["All below", "全部下游"],
  direct: ["Directly", "直接带动"],
  generation: ["Generation", "层级"],
  sharedAt: ["Age", "时间"],
  goToFrame: ["Select this timeframe", "选择该时间段"],
  line: ["In order of arrival", "先后顺序"],
  inferred: ["These links were inferred from who follows whom.", "这些连线是根据关注关系推断的。"],
});
