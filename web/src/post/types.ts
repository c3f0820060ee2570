/** The replies of /api/post. Ages are in seconds, and null stands for what is unknown or infinite. */

export type Maybe = number | null;

/** Every reply says which post it is about, and up to which age. */
export interface About {
  id: string;
  age: number;
}

/** A post at the end of one timeframe. */
export interface Frame {
  start: number;
  age: number;
  shares: number;
  observed: number;
  speed: number;
  infectiousness: Maybe;
  infectiousness_low: Maybe;
  infectiousness_high: Maybe;
  adjusted_infectiousness: Maybe;
  safe_mean_degree: Maybe;
  recommended_mean_degree: number;
  seismic: Maybe;
  seismic_supercritical: boolean | null;
  seismic_ape2: Maybe;
  speed_forecast: Maybe;
  speed_supercritical: boolean | null;
  speed_ape2: Maybe;
  hindsight_infectiousness: Maybe;
  hindsight: Maybe;
}

/** WeSeer from one initial mean degree, or with null from the recommended one at each age. */
export interface Try {
  initial: Maybe;
  frames: { mean_degree: Maybe; forecast: Maybe; ape1: Maybe; ape2: Maybe }[];
}

export interface Details {
  title?: string | null;
  link?: string | null;
  category?: string | null;
  publisher?: string | null;
  subscribers?: Maybe;
  length?: Maybe;
  reported?: Maybe;
}

export interface Post extends About {
  post: Details;
  posted: string | null;
  /** Whether the log goes on past the moment asked for. */
  more_known: boolean;
  /** Shares after the horizon, which no view counts. */
  late_shares: number;
  horizon: number;
  level: number;
  assumed_degree: number;
  day_size: Maybe;
  final_size: Maybe;
  views: number;
  poster_degree: Maybe;
  unknown_degrees: number;
  pattern: string | null;
  frames: Frame[];
  volume: { start: number; age: number; per_hour: number; total: number }[];
  standard: Try;
  presets: Try[];
}

export interface ModelForecast {
  forecast: Maybe;
  low: Maybe;
  high: Maybe;
  supercritical: boolean;
  ape2: Maybe;
  versus_usual?: Maybe;

  factors?: { code: string; push: number }[] | null;
}

/** The model that stands beside the papers' three, at the end of each timeframe. */
export interface Course extends About {
  model: string;
  frames: ModelForecast[];
}

export interface Changes {
  column: number;
  big: boolean;
  shares: number;
  deleted_change: Maybe;
  added_change: Maybe;
}

/** One share or, in a crowd, a run of them. */
export interface Sharer {
  user: string | null;
  age: number;
  degree: Maybe;
  shares: number;
}

export interface Dot extends Changes, Sharer {
  dot: number;
}

export const RIVERS = [
  "deleted_infectiousness",
  "added_infectiousness",
  "deleted_bound",
  "added_bound",
] as const;
export type RiverName = (typeof RIVERS)[number];

export interface River {
  first: Maybe;
  last: Maybe;
  low: Maybe;
  high: Maybe;
  /** From 0 at the timeframe's start to 1 at its end. */
  position: number[];
  value: number[];
}

/** Shares by class. After the labels come two more classes: other, and unknown. */
export interface Trait {
  labels: string[];
  frame: number[];
  whole: number[];
}

export type TraitName = "channel" | "parent_channel" | "gender" | "age" | "region" | "degree";

export interface Arc {
  source: number;
  target: number;
  earlier: boolean;
  shares: number;
}

export interface Timeframe extends About {
  frame: number;
  start: number;
  end: number;
  shares: number;
  columns: number;
  big_node: number;
  friend_bands: number[];
  linked: boolean;
  exploration: { dots: Dot[]; groups: Changes[]; rivers: Record<RiverName, River> };
  propagation: {
    nodes: (Sharer & { caused: number })[];
    /** The timeframes from `first` to `last`, or the post itself where these are -1. */
    earlier: { first: number; last: number; shares: number }[];
    arcs: Arc[];
    undrawn: number;
    within: number;
    unlinked: number;
  };
  /** For each node of the line in turn, the shares in each class of the portrait's `channel`. */
  channels: number[] | null;
  portrait: Partial<Record<TraitName, Trait>>;
}

export interface Verdict {
  observed: number;
  adjusted_infectiousness: Maybe;
  safe_mean_degree: Maybe;
  forecasts: Record<string, { forecast: Maybe; supercritical: boolean }>;
}

export interface LeftOut {
  shares: number;
  with: Verdict;
  without: Verdict;
}

export interface Spreader {
  user: string;
  age: number;
  depth: number;
  direct: number;
  reach: number;
  degree?: Maybe;
  turn: number;
  radius: number;
  frame: number;
}

export interface Tree {
  marks: { turn: number[]; radius: number[]; frame: number[]; source: number[]; reach: number[] };
  rings: number[];
  /** By the end of each timeframe. */
  sharers: number[];
  depth: number[];
  unknown_links: number;
  spreaders: Spreader[];
}
