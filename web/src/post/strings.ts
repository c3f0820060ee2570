import { strings } from "../i18n";

export const t = strings({
  onePost: ["One post", "单篇帖子"],
  choose: ["Open a post from the ranking, or find it here.", "从排行榜打开一篇帖子，或在此查找。"],
  find: ["Find a post by title or id", "按标题或 ID 查找帖子"],
  noMatch: ["No post matches.", "没有匹配的帖子。"],
  prediction: ["Prediction", "预测"],
  predictionHint: [
    "How each model saw the post as it aged. Select a timeframe on the strip above, or in a chart.",
    "各模型在帖子不同阶段的判断。可在上方色带或图表中选择时间段。",
  ],
  exploration: ["Exploration", "探索"],
  explorationHint: [
    "What the people of the selected timeframe did to the forecast.",
    "所选时间段内的参与者如何影响预测。",
  ],
  propagation: ["Propagation", "传播"],
  propagationHint: ["Who passed the post to whom, through which channel.", "谁通过什么渠道把帖子传给了谁。"],

  snapshot: ["Timeframe", "时间段"],
  earlier: ["Earlier timeframe", "上一个时间段"],
  later: ["Later timeframe", "下一个时间段"],
  play: ["Play through the timeframes", "依次播放各时间段"],
  pause: ["Pause", "暂停"],
  compareFrames: ["Compare timeframes", "对比时间段"],
  comparePost: ["Compare with a post…", "与另一篇帖子对比…"],
  stopComparing: ["Stop comparing", "结束对比"],

  noSecond: ["The log had no post with the id {id} at this moment.", "此刻日志中没有 ID 为 {id} 的帖子。"],
  quoted: ["“{name}”", "“{name}”"],
  notShown: ["Not shown: {parts}.", "未显示：{parts}。"],
  because: ["Not shown, as {reason}.", "未显示：{reason}。"],
  needEvents: [
    "SEISMIC, WeSeer and trees need a row for each {one}, and this log has only totals, so their cards are left out.",
    "SEISMIC、WeSeer 和传播树需要逐条的{measure}记录，而此日志只有累计数，因此相关卡片未显示。",
  ],
  onlyTotals: ["the log has only its totals", "日志中只有它的累计数"],
  noneYet: ["the post has no {measure}", "帖子没有{measure}"],
  noColumn: ["the log has no column {names}", "日志中没有 {names} 列"],
  unexposed: ["every degree is 0, so nobody was exposed", "所有好友数都是 0，没有人接触到帖子"],
  noTree: [
    "the log does not say from whom each {one} came (columns user and parent)",
    "日志没有记录每次{measure}的上游（user 和 parent 列）",
  ],
  part: ["{names}, as {reason}", "{names}（{reason}）"],
  semicolon: ["; ", "；"],
  growing: ["the post is still growing", "帖子仍在传播"],
  noSize: ["its final size is unknown", "最终规模未知"],
});
