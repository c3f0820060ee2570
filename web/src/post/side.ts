/**
 * A side is one post with its selected timeframe. The page shows one, or two to compare.
 * A try is WeSeer's forecasts from an initial mean degree that the user has chosen, or from a preset.
 */

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { numberParam, type Params, param, setParams, stateWithout } from "../address";
import { type Api, type Fetched, useApi } from "../api";
import { DAY } from "../format";
import { frameHolding } from "./layout/timeAxis";
import type { About, Answer, Maybe, Post, Timeframe, Try, Usual } from "./types";

const MOST_EARLIER_TRIES = 6;
export const LARGEST_DEGREE = 1e10;

/** What each side keeps in the address. The second side's names start with `vs`. */
const NAMES = ["frame", "n0", "tries", "zoom", "without", "person"] as const;
type Name = (typeof NAMES)[number];
type Prefix = "" | "vs";

export const NO_SELECTION = { without: null, person: null };
export const NO_SELECTIONS = { ...NO_SELECTION, vswithout: null, vsperson: null };
export const SECOND_SIDE_CLEARED: Params = Object.fromEntries(
  ["", ...NAMES].map((name) => [`vs${name}`, null]),
);

export interface Side {
  tag: "" | "A" | "B";
  post: Post;
  edges: number[];
  frame: number;
  /** The selected timeframes that this post's charts mark. */
  marked: { frame: number; tag: Side["tag"] }[];
  /** The age at which the answer's forecast is made. A finished post has none until one is chosen. */
  at?: number;
  answer: Fetched<Answer>;
  usual: Fetched<Usual>;
  forecasts: Fetched<Api["PostForecasts"]>;
  /** Like `current`, absent for totals. */
  events?: Api["PostEvents"];
  current?: Try;
  /** The user's earlier tries, then the presets. */
  others: Try[];
  /** The request behind the user's own tries. */
  tried: Fetched<unknown>;
  timeframe: Fetched<Timeframe>;
  without: Fetched<Api["PostWithout"]>;
  /** Whether any people are selected to be left out. */
  selecting: boolean;
  tree: Fetched<Api["PostTree"]>;
  get(name: Name): string | undefined;
  set(changes: Partial<Record<Name, Params[string]>>): void;
  select(frame: number): void;
  tryDegree(initial: Maybe): void;
}

/** A side whose post has single events, which WeSeer's views need. */
export type EventSide = Side & Required<Pick<Side, "events" | "current">>;

export function hasEvents(side: Side): side is EventSide {
  return side.events !== undefined;
}

export function partsOf(side: Side): Fetched<unknown>[] {
  return [side.answer, side.usual, side.forecasts, side.timeframe, side.tree, side.without, side.tried];
}

/** All that a card can draw from, with or without the tries. While these stay the same, so does the card. */
export function inputsOf(side: Side, tries: boolean): unknown[] {
  const parts = [side.forecasts, side.tree, side.timeframe, ...(tries ? [side.tried, side.without] : [])];
  return [
    side.post,
    side.tag,
    side.frame,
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
  // The second side keeps to the first one's age until it is given its own.
  const asked = numberParam(`${prefix}frame`) ?? numberParam("frame");
  const frame = !post ? 0 : asked === undefined ? openingFrame(post) : frameHolding(edges, asked);
  const age = post && Math.min(Math.max(asked ?? post.present, 0), post.reached);
  const at = post && age !== post.horizon ? age : undefined;
  const events = post?.events ?? undefined;
  const withEvents = events && post;

  const model = { model: param("model"), backtest: param("backtest"), min_shares: param("min_shares") };
  const answer = useAnswer(post, at, model);
  const usual = useUsual(post);
  // These need every earlier checkpoint, so they wait until the answer has had its own.
  const answered = at === undefined || answer.ever;
  const forecasts = usePart<Api["PostForecasts"]>(answered ? post : undefined, "forecasts", model);
  const tree = usePart<Api["PostTree"]>(events?.linked ? post : undefined, "tree");
  const neighbours = [edges[frame + 2], edges[frame]].filter(Boolean).map((at) => ({ at }));
  const wantedFrame = { at: edges[frame + 1], columns: paired ? 6 : 10 };
  const timeframe = usePart<Timeframe>(withEvents, "timeframe", wantedFrame, neighbours);

  const [chosen] = degrees(get("n0"));
  const earlier = degrees(get("tries")).slice(-MOST_EARLIER_TRIES);
  const wanted = [...new Set(chosen ? [...earlier, chosen] : earlier)];
  const tried = usePart<Api["PostTries"]>(wanted.length ? withEvents : undefined, "tries", {
    initial: wanted.join(),
  });
  const selection = { dots: get("without"), event: get("person") };
  const selecting = Boolean(selection.dots || selection.event);
  const without = usePart<Api["PostWithout"]>(selecting ? withEvents : undefined, "without", {
    ...{ ...model, ...wantedFrame, ...selection },
    initial: chosen ?? degrees(param("vs") === param("id") ? param("n0") : "")[0],
  });
  if (!post) return undefined;

  // Until a new try has come, the one before it stays current.
  const own = tried.data?.tries ?? [];
  const current =
    (chosen && (own.find(({ initial }) => initial === chosen) ?? own.at(-1))) || events?.standard;
  const presets = param("presets") === "off" ? [] : (events?.presets ?? []);
  const others = (events ? [...own, events.standard, ...presets] : [])
    .filter((one, k, all) => all.findIndex(({ initial }) => initial === one.initial) === k)
    .filter(({ initial }) => initial !== current?.initial);
  const tag = paired ? (prefix ? "B" : "A") : "";

  return {
    ...{ tag, post, edges, frame, at, events, current, others, selecting, get, set },
    ...{ answer, usual, forecasts, timeframe, without, tree, tried },
    marked: [{ frame, tag }],
    select(next) {
      // The last timeframe reaches to the horizon, so that selecting it keeps up with a feed.
      const end = next === post.frames.length - 1 ? post.horizon : edges[next + 1];
      if (end !== asked && post.frames[next]) set({ frame: end, ...(next !== frame && NO_SELECTION) });
    },
    tryDegree(initial) {
      const kept = wanted.filter((degree) => degree !== initial).slice(-MOST_EARLIER_TRIES);
      set({ n0: initial === events?.standard.initial ? null : initial, tries: kept.join() });
    },
  };
}

/** A growing post opens on its latest counts, and a finished one on its first day's busiest timeframe. */
function openingFrame(post: Post): number {
  if (post.present === post.horizon) return busiestFrame(post, post.day_size ? DAY : Infinity);
  const begun = post.frames.filter(({ start }, k) => k === 0 || start < post.present);
  const latest = begun.findLastIndex(({ added }) => added > 0);
  return latest < 0 ? begun.length - 1 : latest;
}

export function busiestFrame(post: Post, before = Infinity): number {
  const counts = post.frames.filter(({ start }) => start < before).map(({ added }) => added);
  return counts.indexOf(Math.max(...counts));
}

function degrees(text = ""): number[] {
  return text
    .split(",")
    .map(Number)
    .filter((degree) => degree > 0 && degree <= LARGEST_DEGREE);
}

function aboutOf({ id, revision, age, horizon }: About): About {
  return { id, revision, age, horizon };
}

/** Part of a post's page. The last reply stays while the next loads, unless it is of another revision. */
function usePart<Reply extends About>(
  post: Post | undefined,
  part: string,
  params: Params = {},
  ahead?: Params[],
) {
  const about = post && aboutOf(post);
  const fetched = useApi<Reply>(post ? `post/${part}` : null, { ...about, ...params }, { ahead });
  const { data, error, loading } = fetched;
  const stale = loading && data && JSON.stringify(aboutOf(data)) !== JSON.stringify(about);
  return { ...fetched, data: stale ? undefined : data, ever: Boolean(data ?? error) };
}

/** While the strip is dragged, one answer is asked for at a time, and then the latest. */
function useAnswer(post: Post | undefined, at: number | undefined, model: Params) {
  const [sent, setSent] = useState<number>();
  const answer = usePart<Answer>(at === undefined ? undefined : post, "answer", { ...model, at: sent ?? at });
  useLayoutEffect(() => setSent(answer.loading ? at : undefined), [answer.loading]);
  return answer;
}

/** It describes other posts, so it stays as this one grows. */
function useUsual(post: Post | undefined): Fetched<Usual> {
  const at = post && (post.replayed ? post.present : post.age);
  const fetched = useApi<Usual>(post ? "post/usual" : null, { ...(post && aboutOf(post)), at });
  return fetched.data?.id === post?.id ? fetched : { ...fetched, data: undefined };
}
