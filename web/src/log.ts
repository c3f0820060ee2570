/** What the server has open, for every page to consult. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { navigate, pageHref } from "./address";
import type { Api } from "./api";

export type LogSummary = Omit<Api["OpenLog"], "name" | "live">;
export type Overview = Api["Overview"];

export const OverviewContext = createContext<Overview & { reload: () => void }>({
  log: null,
  models: [],
  model_file: null,
  reload: () => {},
});

/** A page that shows an older revision of a store than the feed's gives the top bar that revision's size. */
export const ShowSizeContext = createContext<(size?: Api["StoreSize"] | null) => void>(() => {});

/** The open log. Only the page that opens a file is ever shown without one. */
export function useLog() {
  const { log, models, model_file } = useContext(OverviewContext);
  if (!log) throw new Error("No log is open.");
  return { ...log, models, model_file };
}

/** Turns to the log that the server has just opened, leaving behind what was chosen for the last one. */
export function useOpening(): () => void {
  const { reload } = useContext(OverviewContext);
  return () => {
    reload();
    navigate(pageHref("ranking", { now: null, model: null, measure: null }));
  };
}
