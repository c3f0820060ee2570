import type { Moment } from "../format";
import type { Explained } from "../reasons";

export type FlagCode = "deep_tree" | "private_chat" | "narrow_audience" | "repeat_sharers" | "second_wave";

export interface Flag {
  code: FlagCode;
  value: number;
  usual: number;
}

export interface Row extends Explained {
  rank: number;
  cascade: string;
  age: number;
  observed: number;
  forecast: number | null;
  low: number | null;
  high: number | null;
  to_come: number | null;
  supercritical: boolean;
  probability?: number | null;
  pattern: string | null;
  posted?: string;
  title?: string | null;
  link?: string | null;
  category?: string | null;
  publisher?: string | null;
  completeness?: number | null;
  flags: Flag[];
  spark: number[];
}

export interface Ranking {
  now: Moment;
  latest: boolean;
  model: string;
  horizon: number;
  level: number;
  growing: number;
  matching: number;
  triaged: number;
  passing: number;
  rows: Row[];
  choices: { category?: string[]; publisher?: string[] };
  notes: string[];
}

export interface Replay {
  steps: Moment[];
  shares: number[];
  previous?: string | null;
  next?: string | null;
  calendar: { bar: number; shares: number; first: string; last: string; busiest: string }[];
}
