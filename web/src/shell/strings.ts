import { strings } from "../i18n";

export const t = strings({
  ranking: ["Ranking", "排行"],
  evaluation: ["Evaluation", "评估"],
  structure: ["Structure", "结构"],
  open: ["Open a file", "打开文件"],
  pages: ["Pages", "页面"],
  skip: ["Skip to the content", "跳到正文"],
  simulated: ["Simulated data", "模拟数据"],
  size: ["{posts|post|posts} · {amount}", "{posts} 篇帖子 · {amount}"],
  events: ["{posts|post|posts} · {n|event|events}", "{posts} 篇帖子 · {n} 条事件"],
  rows: ["{posts|post|posts} · {n|row|rows}", "{posts} 篇帖子 · {n} 条记录"],
  replaced: [
    "This server now has “{name}” open. The page still shows the log that it replaced.",
    "此服务器现已打开“{name}”，而本页显示的仍是被替换的日志。",
  ],
  opened: ["“{name}” has been opened on this server.", "此服务器已打开“{name}”。"],
  closed: ["This server no longer has this log open.", "此服务器已不再打开这份日志。"],
  showOpened: ["Show what is open", "查看当前日志"],
  otherLanguage: ["中文", "English"],
  light: ["Switch to the light theme", "切换到浅色主题"],
  dark: ["Switch to the dark theme", "切换到深色主题"],
  broken: ["This page could not be drawn: {cause}", "无法绘制此页面：{cause}"],
});
