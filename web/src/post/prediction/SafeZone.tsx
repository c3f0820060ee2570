import { scaleLog } from "d3-scale";
import { useLayoutEffect, useState } from "preact/hooks";
import { param, setParams } from "../../address";
import { AxisLeft } from "../../charts/axes";
import { ChartCard } from "../../charts/ChartCard";
import { Tip } from "../../charts/tooltip";
import { duration } from "../../format";
import { Failure } from "../../ui/states";
import { type EventSide, LARGEST_DEGREE } from "../side";
import { boundText, common, degreeText, titled } from "../words";
import { t } from "./strings";
import { axisOf, LEFT, type Point, positiveExtent, RIGHT, Series, TimeChart } from "./TimeChart";
import { FadedTries, highlight, TryTip, tryAt, WESEER } from "./tries";

const [TOP, BOTTOM] = [24, 250];
const RECOMMENDED = "var(--ink-2)";

export function SafeZone({ side }: { side: EventSide }) {
  return (
    <ChartCard
      name="safe-zone"
      title={titled(side, t("safeZone"))}
      hint={t("safeZoneHint")}
      legend={[
        { label: t("safeLegend"), color: "var(--grey)", mark: "band" },
        { label: t("boundedFrom", { n: degreeText(side.current.initial) }), color: WESEER },
        { label: t("otherTries"), color: "var(--faded)" },
        { label: t("recommended"), color: RECOMMENDED, mark: "dash" },
      ]}
    >
      {(width) => (
        <>
          <Zone side={side} width={width} />
          <Controls side={side} />
          {side.tried.error && <Failure cause={side.tried.error} />}
        </>
      )}
    </ChartCard>
  );
}

function Controls({ side }: { side: EventSide }) {
  const recommended = Number(side.events.timeline[side.frame].recommended_mean_degree.toPrecision(3));
  const presets = param("presets") !== "off";
  const initial = side.get("n0") ?? side.events.standard.initial ?? "";
  // Only Enter or the button makes a try, so that the field's arrows can step to a value first.
  const onSubmit = (event: Event) => {
    event.preventDefault();
    side.tryDegree(Number(draft));
  };
  const [draft, setDraft] = useState(String(initial));
  useLayoutEffect(() => setDraft(String(initial)), [initial]);
  return (
    <form class="row tools" aria-busy={side.tried.loading} onSubmit={onSubmit}>
      <label class="field">
        <span>{t("initial")}</span>
        <input
          type="number"
          required
          min={0.01}
          max={LARGEST_DEGREE}
          step="any"
          placeholder={common("auto")}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
      </label>
      <button type="submit" class="small">
        {t("tryIt")}
      </button>
      <button
        type="button"
        class="small"
        title={t("recommendedHint")}
        onClick={() => side.tryDegree(recommended)}
      >
        {t("useRecommended", { n: degreeText(recommended) })}
      </button>
      <button
        type="button"
        class="small push"
        aria-pressed={presets}
        onClick={() => setParams({ presets: presets && "off" })}
      >
        {t("presets")}
      </button>
      <button
        type="button"
        class="small"
        disabled={!side.get("n0") && !side.get("tries")}
        onClick={() => side.set({ n0: null, tries: null })}
      >
        {t("clearTries")}
      </button>
    </form>
  );
}

function Zone({ side, width }: { side: EventSide; width: number }) {
  const { events, current } = side;
  const axis = axisOf(side, width);
  const xs = axis.knots.slice(1);
  const right = width - RIGHT;
  const recommended = events.timeline.map((frame) => frame.recommended_mean_degree);
  const tries = [current, ...side.others, ...events.presets];
  const [low, high] = positiveExtent([
    ...recommended,
    ...tries.flatMap(({ initial, frames }) => [initial, ...frames.map(({ mean_degree }) => mean_degree)]),
  ]);
  const [tightest] = positiveExtent(events.timeline.map(({ safe_mean_degree }) => safe_mean_degree));
  const y = scaleLog([low / 3, Math.max(high, tightest * 2) * 4], [BOTTOM, TOP]).clamp(true);
  const edge = events.timeline.map(({ safe_mean_degree: bound }, k) => [
    xs[k],
    bound === null ? TOP : y(bound),
  ]);
  const border = `M${LEFT} ${edge[0][1]}L${edge.join("L")}`;

  const placed = { side, axis, y, measure: "mean_degree" as const };
  const degreeAt = (point: Point) => Number(y.invert(point.y).toPrecision(2));
  const tip = (point: Point) => {
    const one = tryAt(placed, point);
    highlight(one);
    if (one) return <TryTip side={side} one={one} frame={point.frame} />;
    const frame = events.timeline[point.frame];
    return (
      <Tip
        title={common("atAge", { age: duration(frame.age) })}
        rows={[
          [t("safeBelow"), boundText(frame.safe_mean_degree), "var(--grey)"],
          [t("bounded"), degreeText(current.frames[point.frame].mean_degree), WESEER],
          [t("recommended"), degreeText(frame.recommended_mean_degree), RECOMMENDED],
        ]}
      >
        {point.y < BOTTOM && t("clickToTry", { n: degreeText(degreeAt(point)) })}
      </Tip>
    );
  };
  const onClick = (point: Point) => {
    const one = tryAt(placed, point);
    if (point.y < BOTTOM) side.tryDegree(one ? one.initial : degreeAt(point));
    else side.select(point.frame);
  };

  const roomForRemark = edge.every(([x, at], k) => (k > 0 && x > LEFT + 170) || at > TOP + 22);
  return (
    <TimeChart
      {...{ side, axis, tip, onClick }}
      label={t("safeZone")}
      top={TOP}
      bottom={BOTTOM}
      onLeave={highlight}
    >
      <AxisLeft scale={y} at={LEFT} gridTo={right} label={t("degreeAxis")} />
      <path class="safe" data-series="safe" d={`${border}V${BOTTOM}H${LEFT}z`} />
      <path class="unsafe" d={`${border}V${TOP}H${LEFT}z`} />
      <path class="safe-edge" d={border} />
      {roomForRemark && (
        <text class="remark" x={LEFT + 6} y={TOP + 14}>
          {t("unsafe")}
        </text>
      )}
      <text class="remark" x={right - 8} y={BOTTOM - 7} text-anchor="end">
        {t("safe")}
      </text>
      <FadedTries {...placed} />
      <Series name="recommended" xs={xs} values={recommended} y={y} color={RECOMMENDED} kind="dotted" />
      <Series
        name="bounded"
        xs={xs}
        values={current.frames.map(({ mean_degree }) => mean_degree)}
        y={y}
        color={WESEER}
        kind="strong"
        dots={side.marked.map(({ frame }) => frame)}
      />
      {current.initial !== null && (
        <path
          data-initial={current.initial}
          d={`M${LEFT} ${y(current.initial) - 5}l8 5l-8 5z`}
          fill={WESEER}
        />
      )}
    </TimeChart>
  );
}
