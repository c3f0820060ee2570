/** What the server has open, for every page to consult. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Moment } from "./format";

export interface LogSummary {
  posts: number;
  shares: number;
  views: number;
  first: Moment;
  last: Moment;
  dated: boolean;
  timezone: string;
  simulated: boolean;
  /** Which of user, parent, degree, channel, parent_channel, gender, age and region it has. */
  columns: string[];
  /** What is known of its posts, such as title and category. */
  post_columns: string[];
}

export interface Overview {
  log: (LogSummary & { name: string; live: boolean }) | null;
  /** The default comes first. */
  models: string[];
  model_file: string | null;
}

export const OverviewContext = createContext<Overview & { reload: () => void }>({
  log: null,
  models: [],
  model_file: null,
  reload: () => {},
});

/** The open log. Only the page that opens a file is ever shown without one. */
export function useLog() {
  const { log, models, model_file } = useContext(OverviewContext);
  if (!log) throw new Error("No log is open.");
  return { ...log, models, model_file };
}
