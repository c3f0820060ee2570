import { strings } from "../i18n";

export const t = strings({
  loading: ["Working…", "计算中…"],
  measure: ["Measure", "指标"],
  simulated: ["Simulated data", "模拟数据"],
  retry: ["Try again", "重试"],
  startOver: ["Start over", "回到首页"],
  original: ["Open the original post", "打开原文"],
  saveAs: ["Save “{title}” as {format}", "将“{title}”保存为 {format}"],
});
