import { strings } from "../../i18n";

export const t = strings({
  title: ["Each sharer's effect", "每位分享者的影响"],
  hint: [
    "A dot is a sharer. A river widens from its lowest value to its highest: look for who makes it jump.",
    "每个点是一位分享者。河流越宽数值越高（从其最小值到最大值）：留意是谁让它突变。",
  ],
  deleted_infectiousness: ["Infectiousness, deleting one sharer at a time", "感染力：每次删除一位分享者"],
  added_infectiousness: ["Infectiousness, adding the sharers in order", "感染力：依次加入分享者"],
  deleted_bound: ["Mean degree's bound, deleting one sharer at a time", "平均度上限：每次删除一位分享者"],
  added_bound: ["Mean degree's bound, adding the sharers in order", "平均度上限：依次加入分享者"],
  infectiousness: ["Infectiousness p′", "感染力 p′"],
  bound: ["Mean degree's bound", "平均度上限"],
  narrowest: ["Where it is narrowest", "最窄处"],
  widest: ["Where it is widest", "最宽处"],
  first: ["first", "起"],
  last: ["last", "止"],
  unbounded: ["No bound: there is no infectiousness to limit it.", "没有上限：感染力为 0 或无法估计。"],
  noEstimate: ["No estimate: nobody was exposed.", "无法估计：没有人接触到帖子。"],
  ageAxis: ["Age of the post", "发布后的时间"],
  big: ["Big nodes", "大节点"],
  small: ["Small nodes", "小节点"],
  bigMeans: ["{n} friends or more", "好友不少于 {n}"],
  smallMeans: ["under {n} friends", "好友少于 {n}"],
  pack: ["{kind} from {age}: {shares}", "{kind}（{age}起）：{shares}"],
  ifDeleted: ["Change in p′ if one is deleted", "删除一位时 p′ 的变化"],
  whenAdded: ["Change in p′ as one is added", "加入一位时 p′ 的变化"],
  clickDot: ["Click to see the forecast without them", "点击查看去掉他们之后的预测"],
  signs: [
    "+ and − say whether infectiousness rises or falls on deleting (left, blue) or adding (right, green) a sharer there.",
    "+ 和 − 表示删除（左，蓝色）或加入（右，绿色）该处的分享者时，感染力上升还是下降。",
  ],
  crowded: ["In a crowd, a dot stands for a run of sharers.", "人数较多时，一个点代表连续的多位分享者。"],
  noDegrees: [
    "Without the column degree, everyone counts as a small node with {n} friends.",
    "缺少 degree 列，所有人都按有 {n} 位好友的小节点计算。",
  ],

  without: ["The forecast without them", "去掉他们之后的预测"],
  withoutHint: [
    "The final size as forecast at the age of {age}, had the selected people not shared.",
    "假如所选的人没有分享，发布 {age}时预测的最终规模。",
  ],
  mostFriends: ["Most friends", "好友最多者"],
  clear: ["Clear", "清除"],
  selectSome: [
    "Click a dot or a circle, drag across several, or use a button above.",
    "点击一个点或圆、拖动框选多个，或使用上方的按钮。",
  ],
  leftOut: ["{shares} left out", "去掉了 {shares}"],
  withThem: ["With", "保留"],
  withoutThem: ["Without", "去掉"],
  followersStay: [
    "Only the selected shares go; those that they caused stay.",
    "只去掉所选的分享，由它们引发的分享仍然保留。",
  ],
});
