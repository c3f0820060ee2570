import { ChartCard } from "../../charts/ChartCard";
import { tip } from "../../charts/tooltip";
import { percent } from "../../format";
import { Notes } from "../../ui/states";
import { WithSharers } from "../sharers";
import type { EventSide } from "../side";
import type { Timeframe, Trait } from "../types";
import { clipped, frameTitled } from "../words";
import { ClassTip } from "./Channels";
import { type Class, classesOf, total } from "./classes";
import { t } from "./strings";

export const TRAITS = ["gender", "age", "region", "degree"] as const;
const [HEAD, ROW, GAP, LABELS, FIGURES] = [24, 20, 24, 84, 36];

export function Portrait({ side }: { side: EventSide }) {
  const lacking = TRAITS.filter((name) => !side.events.traits.includes(name));
  return (
    <ChartCard
      name="portrait"
      class="full"
      title={frameTitled(side, t("portrait"))}
      hint={t("portraitHint")}
      legend={[
        { label: t("thisFrame"), color: "var(--accent)", mark: "box" },
        { label: t("wholePost"), color: "var(--ink)", mark: "ring" },
      ]}
    >
      {(width) => (
        <WithSharers side={side} height={HEAD + 6 * ROW}>
          {(timeframe) => (
            <div>
              <Panels timeframe={timeframe} width={width} />
              <Notes notes={[lacking.length > 0 && t("lacking", { columns: lacking.join(", ") })]} />
            </div>
          )}
        </WithSharers>
      )}
    </ChartCard>
  );
}

function Panels({ timeframe: { portrait }, width }: { timeframe: Timeframe; width: number }) {
  const panels = TRAITS.filter((name) => portrait[name]).map((name) => ({
    name,
    classes: classesOf(name, portrait[name] as Trait),
  }));
  const across = Math.min(width > 900 ? 4 : 2, Math.max(panels.length, width > 900 ? 2 : 1));
  const step = (width + GAP) / across;
  const heightOf = (some: typeof panels) =>
    Math.max(0, ...some.map(({ classes }) => HEAD + ROW * classes.length + 10));
  const firstRow = heightOf(panels.slice(0, across));
  return (
    <svg
      width={width}
      height={firstRow + heightOf(panels.slice(across))}
      role="img"
      aria-label={t("portrait")}
    >
      {panels.map(({ name, classes }, k) => (
        <g
          key={name}
          transform={`translate(${(k % across) * step},${k < across ? 0 : firstRow})`}
          data-trait={name}
        >
          <text class="lane-name" y={14}>
            {t(name)}
          </text>
          <Bars classes={classes} width={step - GAP} />
        </g>
      ))}
    </svg>
  );
}

function Bars({ classes, width }: { classes: Class[]; width: number }) {
  const [frame, whole] = [total(classes, "frame"), total(classes, "whole")];
  const most = Math.max(...classes.flatMap((one) => [one.frame / frame, one.whole / whole]));
  const length = (share: number) => ((width - LABELS - FIGURES - 8) * share) / most;
  return (
    <>
      {classes.map((one, k) => (
        <g
          key={one.index}
          transform={`translate(0,${HEAD + k * ROW})`}
          data-shares={one.frame}
          {...tip(() => <ClassTip one={one} classes={classes} />)}
        >
          <rect width={width} height={ROW} fill="transparent" />
          <text y={14}>{clipped(one.label, LABELS - 3)}</text>
          <path d={`M${LABELS} 10H${width - FIGURES}`} stroke="var(--grid)" />
          <rect x={LABELS} y={4} width={length(one.frame / frame)} height={12} rx={2} fill={one.color} />
          <circle class="whole" cx={LABELS + length(one.whole / whole)} cy={10} r={3} />
          <text class="figure" x={width - 4} y={14} text-anchor="end">
            {percent(one.frame / frame)}
          </text>
        </g>
      ))}
    </>
  );
}
