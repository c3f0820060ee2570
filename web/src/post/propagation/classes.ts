import type { Trait } from "../types";
import { common, labelName } from "../words";

const CHANNELS = ["moments", "group_chat", "private_chat", "favourites", "official_account", "chat"];
const PALETTE = ["blue", "green", "orange", "pink", "sky", "red", "yellow"];

export interface Class {
  /** Its position in the server's counts. */
  index: number;
  label: string;
  color: string;
  frame: number;
  whole: number;
}

/** A trait's classes, without `other` and `unknown` where the post has none of them. */
export function classesOf(name: string, { labels, frame, whole }: Trait): Class[] {
  // WeChat's channels keep their colours from post to post.
  const known = labels.every((label) => CHANNELS.includes(label));
  const color = (k: number) => {
    if (k >= labels.length) return k === labels.length ? "var(--grey)" : "var(--line-strong)";
    if (name === "degree") return `var(--friends-${k})`;
    if (!name.endsWith("channel")) return "var(--accent)";
    return `var(--${PALETTE[known ? CHANNELS.indexOf(labels[k]) : k]})`;
  };
  return [...labels.map(labelName), common("other"), common("unknown")]
    .map((label, index) => ({ index, label, color: color(index), frame: frame[index], whole: whole[index] }))
    .filter((one) => one.index < labels.length || one.whole > 0);
}

export function total(classes: Class[], scope: "frame" | "whole"): number {
  return classes.reduce((sum, one) => sum + one[scope], 0);
}
