import type { Api } from "../api";

export const BINS = [
  "no_forecast",
  "ape_to_25",
  "ape_to_50",
  "ape_to_75",
  "ape_to_100",
  "ape_over_100",
] as const;

export type Score = Api["Score"];
export type Scored = Api["Scored"];
export type Evaluation = Scored | Api["Unscored"];

export function modelsOf(scores: { model: string }[]): string[] {
  return [...new Set(scores.map(({ model }) => model))];
}

export function agesOf(scores: { age: number }[]): number[] {
  return [...new Set(scores.map(({ age }) => age))].sort((a, b) => a - b);
}
