export const BINS = [
  "no_forecast",
  "ape_to_25",
  "ape_to_50",
  "ape_to_75",
  "ape_to_100",
  "ape_over_100",
] as const;

type Measure =
  "median_ape" | "ape_75" | "ape_95" | "msle" | "interval_coverage" | "interval_width" | "breakout_coverage";

/** One model at one age. An infinite APE arrives as null. */
export type Score = { model: string; age: number; cascades: number } & Record<Measure, number | null> &
  Record<(typeof BINS)[number], number>;

export interface Post {
  cascade: string;
  title?: string | null;
  final: number;
}

export interface Scored {
  posts: number;
  top: number;
  level: number;
  scores: Score[];
  leaders: (Post & { rank: number })[];
  /** For each model and age, whether its own top held each of the leaders. */
  covered: { model: string; age: number; covered: boolean[] }[];
}

export type Evaluation = { horizon: number; horizons: number[]; since: string | null; notes: string[] } & (
  | Scored
  | { missing: string }
);

export function modelsOf(scores: { model: string }[]): string[] {
  return [...new Set(scores.map(({ model }) => model))];
}

export function agesOf(scores: { age: number }[]): number[] {
  return [...new Set(scores.map(({ age }) => age))].sort((a, b) => a - b);
}
