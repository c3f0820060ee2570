import { useMemo } from "preact/hooks";
import { ChartCard } from "../../charts/ChartCard";
import { count } from "../../format";
import { Notes } from "../../ui/states";
import { friendsLegend, NARROWEST, WithSharers } from "../sharers";
import type { EventSide } from "../side";
import type { Timeframe } from "../types";
import { frameTitled } from "../words";
import { CIRCLES_HEIGHT, Circles } from "./Circles";
import { LANE, RIVERS, RiverLane } from "./Rivers";
import { t } from "./strings";

const AXES_WIDTH = 150;
const HEIGHT = 4 * LANE + CIRCLES_HEIGHT;

export function Exploration({ side }: { side: EventSide }) {
  return (
    <ChartCard
      name="exploration"
      class="wide"
      title={frameTitled(side, t("title"))}
      hint={t("hint")}
      legend={friendsLegend(side.timeframe.data)}
    >
      {(width) => (
        <WithSharers side={side} height={HEIGHT + 64}>
          {(timeframe) => <Plot side={side} timeframe={timeframe} width={Math.max(width, NARROWEST)} />}
        </WithSharers>
      )}
    </ChartCard>
  );
}

function Plot({ side, timeframe, width }: { side: EventSide; timeframe: Timeframe; width: number }) {
  const right = width - AXES_WIDTH;
  const rivers = useMemo(
    () =>
      RIVERS.map((name, k) => (
        <RiverLane key={name} {...{ name, timeframe, right }} y={k * LANE + (k < 2 ? 0 : CIRCLES_HEIGHT)} />
      )),
    [timeframe, right],
  );
  const { portrait, exploration, shares } = timeframe;
  const notes = [
    t("signs"),
    !portrait.degree && t("noDegrees", { n: count(side.events.assumed_degree) }),
    exploration.rivers.added_infectiousness.first === 0 && t("outside"),
    exploration.dots.length < shares && t("crowded"),
  ];
  return (
    <div>
      <svg width={width} height={HEIGHT} aria-label={t("title")}>
        {rivers}
        <g transform={`translate(0,${2 * LANE})`}>
          <Circles {...{ side, timeframe, right }} />
        </g>
      </svg>
      <Notes notes={notes} />
    </div>
  );
}
