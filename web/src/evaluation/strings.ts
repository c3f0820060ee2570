import { strings } from "../i18n";

export const t = strings({
  title: ["Evaluation", "评估"],
  hint: [
    "How well each model forecast the {measure} at {horizon} of {posts|finished post|finished posts}, without seeing their outcome.",
    "各模型对 {posts} 篇已结束帖子在发布 {horizon}后{measure}数的预测表现；预测时看不到它们的结果。",
  ],
  working: ["Backtesting every model on the finished posts…", "正在用已结束的帖子回测各模型…"],
  since: [
    "Only posts made from {since} on are scored: before then the baselines had too few finished posts to learn from.",
    "只评估 {since} 之后发布的帖子：在此之前，基线可供学习的已结束帖子太少。",
  ],
  nothing: ["Nothing can be scored with these settings.", "当前设置下没有可评估的帖子。"],
  horizon: ["Horizon", "预测期"],
  minShares: ["Fewest {measure}", "最少{measure}数"],
  split: ["Split", "划分方式"],
  byTime: ["By time", "按时间"],
  byFolds: ["5 folds", "5 折"],
  model: ["Model", "模型"],
  age: ["Age", "发布时长"],
  ageAxis: ["Age of the post at the forecast", "预测时的发布时长"],
  at: ["{model} at {age}", "{model}，发布 {age}后"],

  errors: ["Error by age", "误差随时长的变化"],
  errorsHint: [
    "APE is |forecast − final| ÷ final. A good model stays under the dashed baselines.",
    "APE = |预测 − 最终| ÷ 最终，越低越好；模型应优于各条虚线基线。",
  ],
  offScale: ["Over 100%, or no forecast", "超过 100% 或无预测"],
  median_ape: ["Median APE", "APE 中位数"],
  ape_75: ["75th pct", "75 分位"],
  ape_95: ["95th pct", "95 分位"],
  msle: ["MSLE", "MSLE"],
  no_forecast: ["No forecast", "无预测"],
  scores: ["Scores at {age}", "发布 {age}后的得分"],
  scoresHint: [
    "{posts|post|posts}. The best is marked; a missing forecast is ∞, except in MSLE.",
    "共 {posts} 篇。每列最优值已标出；缺失的预测记为 ∞，且不计入 MSLE。",
  ],

  bins: ["How far off, by age and model", "各时长、各模型的误差分布"],
  binsHint: [
    "Each bar splits the posts by APE. More dark blue is better. Click a part to list its posts.",
    "每个条形按 APE 划分帖子，深蓝越多越好。点击某一段可列出其中的帖子。",
  ],
  ape_to_25: ["APE up to 25%", "APE ≤ 25%"],
  ape_to_50: ["25–50%", "25–50%"],
  ape_to_75: ["50–75%", "50–75%"],
  ape_to_100: ["75–100%", "75–100%"],
  ape_over_100: ["Over 100%", "超过 100%"],
  postsAxis: ["Part of the posts", "帖子占比"],
  listHint: [
    "{count|post|posts}, the largest first. Open one to see its forecast at that age.",
    "共 {count} 篇，按规模排列。点击可查看其在该时长的预测。",
  ],
  close: ["Close the list", "关闭列表"],
  post: ["Post", "帖子"],
  observed: ["{Measure} then", "当时{measure}数"],
  forecast: ["Forecast", "预测"],
  final: ["Final", "最终"],

  top: ["Top", "前"],
  breakout_coverage: ["Top found", "榜单命中"],
  breakouts: ["Breakouts found", "爆款覆盖率"],
  breakoutsHint: [
    "The true top {top} within each model’s top {top}. Higher is better.",
    "真实前 {top} 名中有多少出现在模型的前 {top} 名里，越高、越早越好。",
  ],
  breakoutsAxis: ["Part of the true top {top}", "占真实前 {top} 名的比例"],
  grid: ["Which breakouts were found, and when", "哪些爆款在何时被发现"],
  gridHint: [
    "A row per post of the true top {top}, largest first. Long green rows were spotted early. Click a row to open the post.",
    "每行是真实前 {top} 名中的一篇，按规模排列；绿色越长表示发现越早。点击某一行可打开该帖子。",
  ],
  found: ["In the model’s top", "在模型榜单中"],
  missed: ["Missed", "未命中"],
  rank: ["True rank", "真实排名"],

  intervals: ["Do the ranges hold?", "预测区间是否可靠"],
  intervalsHint: [
    "How often the {level} range held the final size. Below the line is overconfident.",
    "最终规模落在 {level} 区间内的频率。接近参考线为宜，低于参考线表示过于自信。",
  ],
  intervalsAxis: ["Posts inside the range", "落在区间内的比例"],
  promised: ["Promised: {level}", "标称：{level}"],
});
