import { scaleLinear } from "d3-scale";
import { area, curveMonotoneX } from "d3-shape";
import { AxisLeft } from "../../charts/axes";
import { ChartCard } from "../../charts/ChartCard";
import { Tip } from "../../charts/tooltip";
import { count, decimal } from "../../format";
import type { Side } from "../side";
import { common, span, titled } from "../words";
import { t } from "./strings";
import { axisOf, LEFT, RIGHT, SpeedStrip, TimeChart } from "./TimeChart";

const [STRIP, IMMEDIATE, CUMULATIVE] = [
  [18, 34],
  [70, 170],
  [208, 292],
];

export function Volume({ side }: { side: Side }) {
  return (
    <ChartCard
      name="volume"
      title={titled(side, t("volume"))}
      hint={t("volumeHint")}
      legend={[
        { label: t("speedLegend"), color: "var(--speed)", mark: "box" },
        { label: t("immediate"), color: "var(--immediate)", mark: "box" },
        { label: t("cumulative"), color: "var(--pink)", mark: "box" },
      ]}
    >
      {(width) => <Lanes side={side} width={width} />}
    </ChartCard>
  );
}

function Lanes({ side, width }: { side: Side; width: number }) {
  const { post } = side;
  const axis = axisOf(side, width);
  const rates = post.volume.map(({ start, age, per_hour }) => [(axis.x(start) + axis.x(age)) / 2, per_hour]);
  const immediate = [[LEFT, rates[0][1]], ...rates, [width - RIGHT, rates[rates.length - 1][1]]];
  const cumulative = [[LEFT, 0], ...post.volume.map(({ age, observed }) => [axis.x(age), observed])];
  const tip = ({ frame, x }: { frame: number; x: number }) => {
    const { start, age, added, speed, observed } = post.frames[frame];
    const bin = post.volume.find((one) => axis.x(one.age) >= x) ?? post.volume[post.volume.length - 1];
    return (
      <Tip
        title={span(start, age)}
        rows={[
          [t("inFrame"), count(added), speed === added ? "var(--speed)" : undefined],
          ...(speed === added ? [] : [[t("trailing"), count(speed), "var(--speed)"] as const]),
          [t("perHourAt", { span: span(bin.start, bin.age) }), decimal(bin.per_hour), "var(--immediate)"],
          [common("observed"), count(observed), "var(--pink)"],
        ]}
      />
    );
  };
  return (
    <TimeChart side={side} axis={axis} label={t("volume")} top={STRIP[0]} bottom={CUMULATIVE[1]} tip={tip}>
      <g class="axis">
        <text class="axis-label" y={STRIP[0] - 7}>
          {t("speedAxis", { most: count(Math.max(...post.frames.map(({ speed }) => speed))) })}
        </text>
      </g>
      <SpeedStrip post={post} axis={axis} y={STRIP[0]} height={STRIP[1] - STRIP[0]} />
      <Lane
        name="immediate"
        points={immediate}
        lane={IMMEDIATE}
        label={t("perHour")}
        color="var(--immediate)"
      />
      <Lane
        name="cumulative"
        points={cumulative}
        lane={CUMULATIVE}
        label={common("observed")}
        color="var(--pink)"
      />
    </TimeChart>
  );
}

function Lane(props: { name: string; points: number[][]; lane: number[]; label: string; color: string }) {
  const { name, points, lane, label, color } = props;
  const y = scaleLinear([0, Math.max(2, ...points.map(([, value]) => value))], [lane[1], lane[0]]).nice(4);
  const shape = area<number[]>(
    ([x]) => x,
    lane[1],
    ([, value]) => y(value),
  ).curve(curveMonotoneX);
  return (
    <>
      <AxisLeft
        scale={y}
        at={LEFT}
        gridTo={points[points.length - 1][0]}
        ticks={y.ticks(3).filter(Number.isInteger)}
        label={label}
      />
      <g class="series thin" data-series={name}>
        <path d={shape(points) ?? ""} fill={color} fill-opacity={0.28} />
        <path class="line" d={shape.lineY1()(points) ?? ""} stroke={color} />
      </g>
    </>
  );
}
