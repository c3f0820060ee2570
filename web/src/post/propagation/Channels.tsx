import { ChartCard } from "../../charts/ChartCard";
import { Tip, tip } from "../../charts/tooltip";
import { count, percent } from "../../format";
import { textWidth } from "../layout/timeAxis";
import { WithSharers } from "../sharers";
import type { Side } from "../side";
import type { Trait } from "../types";
import { clipped, frameTitled } from "../words";
import { type Class, classesOf, total } from "./classes";
import { t } from "./strings";

const [HEIGHT, BAR_TOP, BAR_BOTTOM] = [176, 38, 134];

export function Channels({ side }: { side: Side }) {
  const portrait = side.timeframe.data?.portrait;
  const names = (["channel", "parent_channel"] as const).filter((name) => portrait?.[name]);
  return (
    <ChartCard
      name="channels"
      class="narrow"
      title={frameTitled(side, t("channels"))}
      hint={t("channelsHint")}
    >
      {(width) => (
        <WithSharers side={side} height={HEIGHT * names.length}>
          {(timeframe) => (
            <svg width={width} height={HEIGHT * names.length} role="img" aria-label={t("channels")}>
              {names.map((name, k) => (
                <g key={name} transform={`translate(0,${k * HEIGHT})`} data-trait={name}>
                  <text class="lane-name" y={14}>
                    {t(name === "channel" ? "sharedTo" : "reachedBy")}
                  </text>
                  <Bars classes={classesOf(name, timeframe.portrait[name] as Trait)} width={width} />
                </g>
              ))}
            </svg>
          )}
        </WithSharers>
      )}
    </ChartCard>
  );
}

export function ClassTip({ one, classes }: { one: Class; classes: Class[] }) {
  const part = (scope: "frame" | "whole") =>
    `${count(one[scope])} (${percent(one[scope] / total(classes, scope))})`;
  return (
    <Tip
      title={one.label}
      rows={[
        [t("thisFrame"), part("frame"), one.color],
        [t("wholePost"), part("whole")],
      ]}
    />
  );
}

function Bars({ classes, width }: { classes: Class[]; width: number }) {
  const step = width / Math.max(classes.length, 3);
  const barWidth = Math.min(step * 0.62, 52);
  const most = Math.max(1, ...classes.map(({ frame }) => frame));
  return (
    <g text-anchor="middle">
      {classes.map((one, k) => {
        const height = ((BAR_BOTTOM - BAR_TOP) * one.frame) / most;
        const x = (k + 0.5) * step;

        const lines = textWidth(one.label) > step ? one.label.split(/ (.+)/, 2) : [one.label];
        return (
          <g key={one.index} data-shares={one.frame} {...tip(() => <ClassTip one={one} classes={classes} />)}>
            <rect x={k * step} y={BAR_TOP} width={step} height={HEIGHT - BAR_TOP} fill="transparent" />
            <rect
              x={x - barWidth / 2}
              y={BAR_BOTTOM - height}
              width={barWidth}
              height={height}
              rx={2}
              fill={one.color}
            />
            <text class="figure" x={x} y={BAR_BOTTOM - height - 5}>
              {count(one.frame)}
            </text>
            {lines.map((text, line) => (
              <text key={text} x={x} y={BAR_BOTTOM + 15 + 13 * line}>
                {clipped(text, step)}
              </text>
            ))}
          </g>
        );
      })}
      <g class="axis">
        <line x2={width} y1={BAR_BOTTOM} y2={BAR_BOTTOM} />
      </g>
    </g>
  );
}
