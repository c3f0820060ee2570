import type { LogSummary } from "../log";

export type Role = "log" | "posts" | "users";

export interface Upload {
  upload: string;
  files: string[];
}

export interface Corrections {
  roles: Role[];
  /** The file's name for any of our columns. An empty one leaves that column out. */
  columns: Record<string, string>;
  timezone?: string;
  dates?: string;
  numeric_times?: string;
  repeated_hour?: string;
  encoding?: string;
  sheet?: string;
}

export type Findings = Record<string, { count: number; examples: string[]; first: string | null }>;

export interface Reading {
  problem?: string;
  columns?: Record<string, string>;
  available?: string[];
  summary?: LogSummary;
  report?: { layout: string; rows: number; passed_over: string[] } & Record<
    "set_aside" | "repairs" | "skipped",
    Findings
  >;
  preview?: Record<string, string | number | null>[];
}
