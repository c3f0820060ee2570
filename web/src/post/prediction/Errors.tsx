import { ChartCard } from "../../charts/ChartCard";
import { Tip, type TipRow } from "../../charts/tooltip";
import { duration, percent } from "../../format";
import { box } from "../layout/shapes";
import type { Side } from "../side";
import { common, titled } from "../words";
import { type ModelLine, modelLines } from "./lines";
import { t } from "./strings";
import { axisOf, LEFT, RIGHT, TimeChart } from "./TimeChart";

const [LANE, BAR, TOP] = [60, 38, -4];

export function Errors({ side }: { side: Side }) {
  return (
    <ChartCard
      name="errors"
      title={titled(side, t("errors"))}
      hint={t("errorsHint")}
      legend={[
        { label: t("apeLegend"), color: "var(--grey)", mark: "box" },
        { label: t("overLegend"), color: "var(--ink)", mark: "line" },
        { label: t("missedLegend"), color: "var(--grey)", mark: "band" },
      ]}
    >
      {(width) => <Bars side={side} width={width} />}
    </ChartCard>
  );
}

function Bars({ side, width }: { side: Side; width: number }) {
  const axis = axisOf(side, width);
  const lines = modelLines(side);
  const tip = ({ frame }: { frame: number }) => (
    <Tip
      title={common("atAge", { age: duration(side.edges[frame + 1]) })}
      rows={lines.map(({ label, color, frames }): TipRow => {
        const { ape2, supercritical } = frames[frame];
        return [label, supercritical ? `∞ ${common("supercritical")}` : percent(ape2), color];
      })}
    />
  );

  const bars = (line: ModelLine, base: number) => {
    const paths = { bars: "", over: "", missed: "" };
    line.frames.forEach(({ ape2 }, k) => {
      const slot = axis.knots[k + 1] - axis.knots[k];
      const barWidth = Math.min(slot * 0.7, 28);
      const x = axis.knots[k] + (slot - barWidth) / 2;
      const height = Math.max(BAR * Math.min(ape2 ?? 1, 1), 0.5);
      paths[ape2 === null ? "missed" : "bars"] += box(x, base - height, barWidth, height);
      if (ape2 !== null && ape2 > 1) paths.over += box(x, base - BAR, barWidth, 2);
    });
    return paths;
  };

  return (
    <TimeChart
      side={side}
      axis={axis}
      label={t("errors")}
      top={TOP + LANE - BAR}
      bottom={TOP + Math.max(lines.length, 1) * LANE}
      tip={tip}
    >
      {lines.map((line, k) => {
        const base = TOP + (k + 1) * LANE;
        const paths = bars(line, base);
        return (
          <g key={line.model} data-series={line.model}>
            <g class="axis" text-anchor="end">
              <line class="grid" x1={LEFT} x2={width - RIGHT} y1={base - BAR} y2={base - BAR} />
              <line x1={LEFT} x2={width - RIGHT} y1={base} y2={base} />
              <text x={LEFT - 7} y={base - BAR + 4}>
                {percent(1)}
              </text>
              <text x={LEFT - 7} y={base + 2}>
                0
              </text>
            </g>
            <text class="lane-name" x={LEFT} y={base - BAR - 5}>
              {line.label}
            </text>
            <path class="bars" d={paths.bars} fill={line.color} />
            <path d={paths.missed} fill={line.color} fill-opacity={0.22} />
            <path d={paths.over} fill="var(--ink)" />
          </g>
        );
      })}
    </TimeChart>
  );
}
