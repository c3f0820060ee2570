import { scaleLinear } from "d3-scale";
import { param } from "../../address";
import { AxisLeft } from "../../charts/axes";
import { ChartCard } from "../../charts/ChartCard";
import { Tip, type TipRow } from "../../charts/tooltip";
import { duration } from "../../format";
import { Select } from "../../ui/controls";
import { frameHolding, type TimeAxis, timeAxis } from "../layout/timeAxis";
import type { EventSide, Side } from "../side";
import { common, significant, titled } from "../words";
import { t } from "./strings";
import { axisOf, Band, LEFT, RIGHT, Series, TimeChart } from "./TimeChart";

const [ORIGINAL, ADJUSTED, HINDSIGHT] = ["var(--green)", "var(--blue)", "var(--immediate)"];
const TOP = 24;

export function showsHindsight(side: Side): boolean {
  return param("hindsight") === "on" && side.events !== undefined && side.post.day_size !== null;
}

export function Infectiousness({ side }: { side: EventSide }) {
  const { post, edges } = side;
  const [first, last] = zoomed(side);
  const zoom = (from: number, to: number) => side.set({ zoom: `${edges[from + 1]}-${edges[to + 1]}` });
  const ages = post.frames.map(({ age }, k) => [k, duration(age)] as const);
  return (
    <ChartCard
      name="infectiousness"
      title={titled(side, t("infectiousness"))}
      hint={t("infectiousnessHint")}
      legend={[
        { label: t("original"), color: ORIGINAL },
        { label: t("interval"), color: ORIGINAL, mark: "band" },
        { label: t("adjusted"), color: ADJUSTED },
        ...(showsHindsight(side) ? [{ label: t("hindsight"), color: HINDSIGHT, mark: "dash" as const }] : []),
      ]}
    >
      {(width) => (
        <>
          <Plot side={side} axis={axisOf(side, width)} bottom={136} brushed={[first, last]} onBrush={zoom} />
          <div class="row zoom">
            <Select
              label={t("zoomFrom")}
              value={first}
              options={ages.slice(0, last + 1)}
              onChange={(k) => zoom(k, last)}
            />
            <Select
              label={t("zoomTo")}
              value={last}
              options={ages.slice(first)}
              onChange={(k) => zoom(first, k)}
            />
            <span class="muted">{t("zoomHint")}</span>
          </div>
          <Zoom side={side} first={first} last={last} width={width} />
        </>
      )}
    </ChartCard>
  );
}

/** The brushed timeframes. By default they start after the opening spike, which flattens all the rest. */
function zoomed({ get, edges, post }: EventSide): [number, number] {
  const ages = (get("zoom") ?? "").split("-").map(Number.parseFloat);
  if (ages.length === 2 && ages[0] <= ages[1])
    return [frameHolding(edges, ages[0]), frameHolding(edges, ages[1])];
  const last = Math.min(post.frames.length - 1, 16);
  return [Math.floor(last / 3), last];
}

function Zoom({ side, first, last, width }: { side: EventSide; first: number; last: number; width: number }) {
  const within = ({ frame }: { frame: number }) => first <= frame && frame <= last;
  const part: EventSide = {
    ...side,
    events: { ...side.events, timeline: side.events.timeline.slice(first, last + 1) },
    marked: side.marked.filter(within).map((mark) => ({ ...mark, frame: mark.frame - first })),
    select: (frame) => side.select(frame + first),
  };
  const axis = timeAxis(side.edges.slice(first, last + 2), LEFT, width - RIGHT, { even: true });
  return <Plot side={part} axis={axis} bottom={92} />;
}

interface PlotProps {
  side: EventSide;
  axis: TimeAxis;
  bottom: number;
  /** Only the whole course has a brush. */
  brushed?: [number, number];
  onBrush?: (first: number, last: number) => void;
}

function Plot({ side, axis, bottom, brushed, onBrush }: PlotProps) {
  const frames = side.events.timeline;
  const hindsight = showsHindsight(side);
  const column = <Key extends keyof (typeof frames)[number]>(key: Key) => frames.map((frame) => frame[key]);
  const top = brushed ? TOP : 8;
  const highest = Math.max(...column("infectiousness_high").map(Number)) || 1;
  const y = scaleLinear([0, highest], [bottom, top]);
  const placed = { xs: axis.knots.slice(1), y, dots: side.marked.map(({ frame }) => frame) };
  const tip = ({ frame }: { frame: number }) => {
    const one = frames[frame];
    const rows: TipRow[] = [
      [t("original"), significant(one.infectiousness), ORIGINAL],
      [t("interval"), `${significant(one.infectiousness_low)} – ${significant(one.infectiousness_high)}`],
      [t("adjusted"), significant(one.adjusted_infectiousness), ADJUSTED],
    ];
    if (hindsight) rows.push([t("hindsight"), significant(one.hindsight_infectiousness), HINDSIGHT]);
    return <Tip title={common("atAge", { age: duration(one.age) })} rows={rows} />;
  };
  const label = t(brushed ? "infectiousness" : "zoomed");
  return (
    <TimeChart {...{ side, axis, label, top, bottom, tip, onBrush }} compact={brushed !== undefined}>
      <AxisLeft
        scale={y}
        at={LEFT}
        gridTo={axis.knots.at(-1)}
        ticks={y.ticks(3)}
        format={significant}
        label={brushed && t("perExposed")}
      />
      {brushed && (
        <rect
          class="brush"
          x={axis.knots[brushed[0]]}
          y={top}
          width={axis.knots[brushed[1] + 1] - axis.knots[brushed[0]]}
          height={bottom - top}
        />
      )}
      <Band
        {...placed}
        lows={column("infectiousness_low")}
        highs={column("infectiousness_high")}
        color={ORIGINAL}
      />
      <Series {...placed} name="original" values={column("infectiousness")} color={ORIGINAL} />
      {hindsight && (
        <Series
          {...placed}
          name="hindsight"
          values={column("hindsight_infectiousness")}
          color={HINDSIGHT}
          kind="dashed"
        />
      )}
      <Series {...placed} name="adjusted" values={column("adjusted_infectiousness")} color={ADJUSTED} />
    </TimeChart>
  );
}
