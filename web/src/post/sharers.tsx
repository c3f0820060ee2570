/** What the views of a timeframe's sharers have in common: their colours, and the wait for their data. */

import type { ComponentChildren } from "preact";
import type { LegendItem } from "../charts/Legend";
import { compact } from "../format";
import { Loaded, Missing } from "../ui/states";
import { busiestFrame, type Side } from "./side";
import type { Maybe, Timeframe } from "./types";
import { common } from "./words";

export function friendsColor(degree: Maybe, bands: number[]): string {
  return degree === null ? "var(--grey)" : `var(--friends-${bands.filter((edge) => degree >= edge).length})`;
}

export function friendsLegend(timeframe: Timeframe | undefined): LegendItem[] {
  if (!timeframe?.portrait.degree) return [];
  const bands = timeframe.friend_bands;
  return [0, ...bands].map((edge, k) => ({
    label: k ? `${compact(edge)}+` : common("fewFriends", { n: compact(bands[0]) }),
    color: friendsColor(edge, bands),
    mark: "dot",
  }));
}

/** The least width of a chart of people. On a narrower screen it scrolls sideways. */
export const NARROWEST = 480;

interface Props {
  side: Side;
  /** Kept while waiting, so that the page does not jump. */
  height: number;
  children: (timeframe: Timeframe) => ComponentChildren;
}

export function WithSharers({ side, height, children }: Props) {
  const busiest = busiestFrame(side.post);
  return (
    <div
      class="sharers"
      style={{ minHeight: `${side.timeframe.data?.shares !== 0 ? height : 0}px` }}
      data-frame={side.timeframe.data?.frame}
    >
      <Loaded from={side.timeframe}>
        {(timeframe) =>
          timeframe.shares > 0 ? (
            children(timeframe)
          ) : (
            <Missing>
              {common("empty")}
              <button type="button" class="small" onClick={() => side.select(busiest)}>
                {common("busiest")}
              </button>
            </Missing>
          )
        }
      </Loaded>
    </div>
  );
}
