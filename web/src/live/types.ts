import type { Explained } from "../reasons";

export const MARKS = ["watch", "promote", "check", "dismissed"] as const;

export interface Named {
  cascade: string;
  title?: string | null;
  link?: string | null;
  publisher?: string | null;
  category?: string | null;
}

export interface Row extends Named, Explained {
  rank: number;
  age: number;
  posted: string;
  observed: number;
  forecast: number | null;
  low: number | null;
  high: number | null;
  to_come: number | null;
  supercritical: boolean;
}

export interface Marking extends Named {
  mark: (typeof MARKS)[number];
  note: string;
}

export interface Rule {
  size: number;
  level: number;
}

export interface Alert extends Rule, Omit<Row, "rank"> {
  id: string;
  time: string;
  probability: number;
  delivery: "pending" | "delivered" | "failed" | null;
  attempts: number;
  error: string | null;
}

/** One server-sent event. */
export interface Feed {
  version: number;
  revision: number;
  now: string | null;
  timezone: string;
  events: number;
  growing: number;
  silence: number;
  quiet: boolean;
  held_back: number;
  problems: string[];
  model: string;
  horizon: number;
  level: number;
  rows: Row[];
  rules: Rule[];
  webhook: boolean;
  alerts: Alert[];
  marks: Marking[];
}

export interface Outcome {
  actual: number | null;
  /** Its true rank among the day's posts, where that is near the top. */
  place: number | null;
}

export interface DayList {
  day: string;
  timezone: string;
  time: string;
  closed: boolean;
  final: boolean;
  model: string;
  horizon: number;
  level: number;
  posts: number;
  found: number;
  rows: (Row & Outcome)[];
  missed: (Named & Outcome)[];
}
