/** One post with its selected timeframe and tries. The page shows one side, or two next to each other. */

import { useMemo } from "preact/hooks";
import { numberParam, type Params, param, setParams, stateWithout } from "../address";
import { type Fetched, useApi } from "../api";
import { DAY } from "../format";
import { frameHolding } from "./layout/timeAxis";
import type { About, Course, Maybe, Post, Timeframe, Tree, Try } from "./types";

const MOST_EARLIER_TRIES = 6;
export const LARGEST_DEGREE = 1e10;

/** What each side keeps in the address. The second side's names start with `vs`. */
const NAMES = ["frame", "n0", "tries", "zoom", "without"] as const;
type Name = (typeof NAMES)[number];
type Prefix = "" | "vs";

export interface Side {
  tag: "" | "A" | "B";
  post: Post;
  edges: number[];
  frame: number;
  /** The selected timeframes that this post's charts mark. */
  marked: { frame: number; tag: Side["tag"] }[];
  course: Fetched<Course>;
  current: Try;
  /** The user's earlier tries, then the presets. */
  others: (Try & { preset: boolean })[];
  /** The request behind the user's own tries. */
  tried: Fetched<unknown>;
  timeframe: Fetched<Timeframe>;
  tree: Fetched<About & { tree: Tree | null }>;
  get(name: Name): string | undefined;
  set(changes: Partial<Record<Name, Params[string]>>): void;
  select(frame: number): void;
  tryDegree(initial: Maybe): void;
}

export const SECOND_SIDE_CLEARED: Params = Object.fromEntries(
  ["", ...NAMES].map((name) => [`vs${name}`, null]),
);

/** All that a card can draw from, with or without the tries. While these stay the same, so does the card. */
export function inputsOf(side: Side, tries: boolean): unknown[] {
  const parts = [side.course, side.tree, side.timeframe, ...(tries ? [side.tried] : [])];
  return [
    side.post,
    side.tag,
    side.marked.length,
    stateWithout(tries ? [] : ["n0", "tries", "vsn0", "vstries"]),
    tries && side.current,
    ...parts.flatMap(({ data, error, loading, progress }) => [data, error, loading, progress]),
  ];
}

export function useSide(post: Post | undefined, prefix: Prefix, paired: boolean): Side | undefined {
  const get = (name: Name) => param(prefix + name);
  const set: Side["set"] = (changes) =>
    setParams(Object.fromEntries(Object.entries(changes).map(([name, value]) => [prefix + name, value])));

  const edges = useMemo(() => [0, ...(post?.frames.map(({ age }) => age) ?? [])], [post]);
  const asked = numberParam(`${prefix}frame`);
  const frame = !post ? 0 : asked === undefined ? openingFrame(post) : frameHolding(edges, asked);
  const [chosen] = degrees(get("n0"));
  const earlier = degrees(get("tries")).slice(-MOST_EARLIER_TRIES);
  const wanted = [...new Set(chosen ? [...earlier, chosen] : earlier)];

  const course = usePart<Course>(post, "forecast", { model: fourthModel() });
  const tree = usePart<About & { tree: Tree | null }>(post, "tree");
  const neighbours = [edges[frame + 2], edges[frame]].filter(Boolean).map((at) => ({ at }));
  const wantedFrame = { at: edges[frame + 1], columns: paired ? 6 : 10 };
  const timeframe = usePart<Timeframe>(post, "timeframe", wantedFrame, neighbours);
  const tried = usePart<About & { tries: Try[] }>(wanted.length ? post : undefined, "tries", {
    initial: wanted.join(),
  });
  if (!post) return undefined;

  // Until a new try has come, the one before it stays current.
  const own = tried.data?.tries ?? [];
  const current = (chosen && (own.find(({ initial }) => initial === chosen) ?? own.at(-1))) || post.standard;
  const presets = param("presets") === "off" ? [] : post.presets;
  const others = [...own, post.standard, ...presets]
    .filter((one, k, all) => all.findIndex(({ initial }) => initial === one.initial) === k)
    .filter(({ initial }) => initial !== current.initial)
    .map((one) => ({ ...one, preset: !own.includes(one) }));
  const tag = paired ? (prefix ? "B" : "A") : "";

  return {
    ...{ tag, post, edges, frame, course, current, others, timeframe, tree, get, set },
    marked: [{ frame, tag }],
    tried,
    select(next) {
      if (next !== frame && post.frames[next]) set({ frame: edges[next + 1], without: null });
    },
    tryDegree(initial) {
      const kept = wanted.filter((degree) => degree !== initial).slice(-MOST_EARLIER_TRIES);
      set({ n0: initial === post.standard.initial ? null : initial, tries: kept.join() });
    },
  };
}

/** A growing post opens on its latest shares, and a finished one on its first day's busiest timeframe. */
function openingFrame(post: Post): number {
  if (post.final_size !== null) return busiestFrame(post, post.day_size ? DAY : Infinity);
  const latest = post.frames.findLastIndex(({ shares }) => shares > 0);
  return latest < 0 ? post.frames.length - 1 : latest;
}

export function busiestFrame(post: Post, before = Infinity): number {
  const shares = post.frames.filter(({ start }) => start < before).map(({ shares }) => shares);
  return shares.indexOf(Math.max(...shares));
}

/** The model that is drawn beside the papers' three. */
export function fourthModel(): string | undefined {
  const model = param("model");
  return ["seismic", "speed", "weseer"].includes(model ?? "") ? "ripple" : model;
}

function degrees(text = ""): number[] {
  return text
    .split(",")
    .map(Number)
    .filter((degree) => degree > 0 && degree <= LARGEST_DEGREE);
}

/** Part of a post's page. The last reply stays while the next loads, unless it is about another post. */
function usePart<Reply extends About>(
  post: Post | undefined,
  part: string,
  params: Params = {},
  ahead?: Params[],
): Fetched<Reply> {
  const fetched = useApi<Reply>(
    post ? `post/${part}` : null,
    { id: post?.id, age: post?.age, ...params },
    { ahead },
  );
  const stale = fetched.data?.id !== post?.id || fetched.data?.age !== post?.age;
  return stale ? { ...fetched, data: undefined } : fetched;
}
