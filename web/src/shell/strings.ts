import { strings } from "../i18n";

export const t = strings({
  ranking: ["Ranking", "排行"],
  evaluation: ["Evaluation", "评估"],
  structure: ["Structure", "结构"],
  open: ["Open a file", "打开文件"],
  pages: ["Pages", "页面"],
  skip: ["Skip to the content", "跳到正文"],
  simulated: ["Simulated data", "模拟数据"],
  size: ["{posts} posts · {shares} shares", "{posts} 篇 · {shares} 次分享"],
  otherLanguage: ["中文", "English"],
  light: ["Switch to the light theme", "切换到浅色主题"],
  dark: ["Switch to the dark theme", "切换到深色主题"],
  broken: ["This page could not be drawn: {cause}", "无法绘制此页面：{cause}"],
});
