/** Choose the ranking's moment: a day from the whole log, a time within it, or a replay. */

import { bisectRight, max } from "d3-array";
import { scaleLinear } from "d3-scale";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { param, setParams } from "../address";
import { useApi } from "../api";
import { AxisBottom } from "../charts/axes";
import { useWidth } from "../charts/ChartCard";
import { hideTip, showTip, Tip, tip } from "../charts/tooltip";
import { count, DAY, duration, HOUR, MINUTE, type Moment, moment, zoneName } from "../format";
import { useLog } from "../log";
import { IconButton } from "../ui/controls";
import { t } from "./strings";
import type { Ranking, Replay } from "./types";
import "./time.css";

const REPLAY_DELAY = 350;
/** A replay passes through all the steps in about this many moves. */
const REPLAY_MOVES = 144;
const BARS_HEIGHT = 40;
const WIDEST_BAR = 18;
const NARROW = 600;
const FEW_STEPS = 8;
const AGE_TICKS = [
  10 * MINUTE,
  30 * MINUTE,
  HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
  DAY,
  3 * DAY,
  6 * DAY,
  14 * DAY,
];

const instant = (value: Moment) => (typeof value === "number" ? value : Date.parse(value));
const timeOfDay = (value: Moment) => String(value).slice(11, 16);

export function TimeControl({ ranking, busy }: { ranking: Ranking; busy: boolean }) {
  const log = useLog();
  const day = log.dated ? String(ranking.now).slice(0, 10) : undefined;
  const { data: replay } = useApi<Replay>("ranking/replay", { day }, { revision: ranking.revision });
  const [playing, setPlaying] = useState(false);

  // The handle follows the address at once, while the ranking for it is on its way.
  const steps = replay?.steps ?? [];
  const now = steps.find((step) => String(step) === param("now")) ?? ranking.now;
  const index = Math.max(0, bisectRight(steps.map(instant), instant(now)) - 1);
  const end = ranking.last;
  const toLatest = () => setParams({ now: log.live ? null : end });
  const go = (to: Moment) => (log.dated && instant(to) >= instant(end) ? toLatest() : setParams({ now: to }));
  const goToDay = (to?: string | null) => {
    if (!to) return;
    const wanted = `${to}T${timeOfDay(now)}`;
    if (wanted >= String(end).slice(0, 16)) toLatest();
    else setParams({ now: wanted });
  };

  const atEnd = index === steps.length - 1 || (log.dated && instant(now) >= instant(end));
  useEffect(() => {
    if (!playing || busy) return;
    if (atEnd) return setPlaying(false);
    const timer = setTimeout(
      () => go(steps[Math.min(index + Math.ceil(steps.length / REPLAY_MOVES), steps.length - 1)]),
      REPLAY_DELAY,
    );
    return () => clearTimeout(timer);
  }, [playing, busy, index, atEnd]);
  const togglePlay = () => {
    if (!playing && atEnd) go(steps[0]);
    setPlaying(!playing);
  };

  return (
    <section class="card time-control" aria-label={t("replay")}>
      <div class="row">
        <IconButton
          class="primary"
          icon={playing ? "pause" : "play"}
          label={t(playing ? "pause" : "play")}
          disabled={!replay}
          onClick={togglePlay}
        />
        <output class="clock">{log.dated ? timeOfDay(now) : moment(now)}</output>
        {log.dated && <span class="zone">{zoneName()}</span>}
        {day && (
          <>
            <span class="day">
              <IconButton
                icon="left"
                label={t("previousDay")}
                disabled={!replay?.previous}
                onClick={() => goToDay(replay?.previous)}
              />
              <DayField
                day={day}
                min={String(log.first).slice(0, 10)}
                max={String(end).slice(0, 10)}
                onPick={goToDay}
              />
              <IconButton
                icon="right"
                label={t("nextDay")}
                disabled={!replay?.next}
                onClick={() => goToDay(replay?.next)}
              />
            </span>
            <button type="button" class="latest" disabled={ranking.latest} onClick={toLatest}>
              {t("latest")}
            </button>
          </>
        )}
        <span class="muted">{t(log.dated ? (log.has_events ? "perStep" : "perReading") : "perAge")}</span>
        {day && replay && <Calendar bars={replay.calendar} day={day} onPick={goToDay} />}
      </div>
      <Scrubber replay={replay} index={index} onPick={go} />
    </section>
  );
}

/** Its value is left alone while it has the focus: setting it would end a day that is half typed. */
function DayField({
  day,
  onPick,
  ...limits
}: {
  day: string;
  min: string;
  max: string;
  onPick: (day: string) => void;
}) {
  const field = useRef<HTMLInputElement>(null);
  const follow = () => {
    if (field.current && document.activeElement !== field.current) field.current.value = day;
  };
  useLayoutEffect(follow, [day]);
  return (
    <input
      ref={field}
      type="date"
      aria-label={t("day")}
      {...limits}
      onChange={({ currentTarget }) => currentTarget.validity.valid && onPick(currentTarget.value)}
      onBlur={follow}
    />
  );
}

function Scrubber({
  replay,
  index,
  onPick,
}: {
  replay?: Replay;
  index: number;
  onPick: (to: Moment) => void;
}) {
  const [frame, width] = useWidth<HTMLDivElement>();
  const { dated } = useLog();
  const { steps = [], shares = [] } = replay ?? {};
  const x = scaleLinear([0, Math.max(1, steps.length - 1)], [0, width]);
  const y = scaleLinear([0, max(shares) || 1], [0, BARS_HEIGHT - 4]);
  const bars = (from: number, to: number) =>
    shares
      .slice(from, to)
      .map((value, step) =>
        value ? `M${x(from + step).toFixed(1)} ${BARS_HEIGHT}v${-Math.max(1, y(value)).toFixed(1)}` : "",
      )
      .join("");
  const labelled = (step: Moment) =>
    dated
      ? (width < NARROW ? /^(00|06|12|18):00/ : /^\d[02468]:00/).test(timeOfDay(step))
      : steps.length <= FEW_STEPS ||
        AGE_TICKS.some((age, index) => age === step && (width >= NARROW || index % 2 === 0));
  const explain = (event: PointerEvent) => {
    const step = Math.min(steps.length - 1, Math.max(0, Math.round(x.invert(event.offsetX))));
    showTip(event, <Tip title={moment(steps[step])} rows={[[t("shares"), count(shares[step])]]} />);
  };
  return (
    <div class="scrubber" ref={frame}>
      <svg width={width} height={BARS_HEIGHT + 20} aria-hidden="true">
        <g stroke-width={Math.min(WIDEST_BAR, Math.max(1, x(1) - 1.2))}>
          <path d={bars(0, index + 1)} stroke="var(--accent)" opacity={0.6} />
          <path d={bars(index + 1, steps.length)} stroke="var(--line-strong)" />
        </g>
        <AxisBottom
          scale={x}
          at={BARS_HEIGHT}
          ticks={steps.flatMap((step, position) => (labelled(step) ? [position] : []))}
          format={(position) => (dated ? timeOfDay(steps[position]) : duration(Number(steps[position])))}
        />
        <g class="handle" transform={`translate(${x(index)},0)`}>
          <path d={`M0 0V${BARS_HEIGHT}`} />
          <circle cy={BARS_HEIGHT} r={5} />
        </g>
      </svg>
      {replay && (
        <input
          type="range"
          aria-label={t(dated ? "moment" : "ageOfAll")}
          aria-valuetext={moment(steps[index])}
          max={steps.length - 1}
          value={index}
          onInput={(event) => onPick(steps[event.currentTarget.valueAsNumber])}
          onPointerMove={explain}
          onPointerLeave={hideTip}
        />
      )}
    </div>
  );
}

/** The whole log at a glance. The date field does the same by keyboard, so these bars take no focus. */
function Calendar({
  bars,
  day,
  onPick,
}: {
  bars: Replay["calendar"];
  day: string;
  onPick: (day: string) => void;
}) {
  if (bars.length < 2) return null;
  const tallest = max(bars, (bar) => bar.shares) ?? 1;
  const columns = `repeat(${bars[bars.length - 1].bar + 1}, minmax(2px, 14px))`;
  return (
    <div class="field push">
      <span>{t("wholeLog")}</span>
      <div class="calendar" style={{ gridTemplateColumns: columns }}>
        {bars.map(({ bar, shares, first, last, busiest }) => {
          const title = first === last ? first : `${first} – ${last}`;
          return (
            <button
              key={bar}
              type="button"
              tabIndex={-1}
              aria-label={title}
              aria-current={first <= day && day <= last}
              style={{ gridColumn: bar + 1, "--filled": `${Math.max(6, (100 * shares) / tallest)}%` }}
              onClick={() => onPick(busiest)}
              {...tip(() => <Tip title={title} rows={[[t("shares"), count(shares)]]} />)}
            />
          );
        })}
      </div>
    </div>
  );
}
