/** The moving snapshot: a strip that stays in view and selects the timeframe of every chart. */

import { useEffect, useMemo, useState } from "preact/hooks";
import { type Params, param, setParams } from "../address";
import { useWidth } from "../charts/ChartCard";
import { hideTip, pointerAt, showTip, Tip } from "../charts/tooltip";
import { amount } from "../format";
import { IconButton } from "../ui/controls";
import { timeAxis } from "./layout/timeAxis";
import { PostPicker } from "./PostPicker";
import { AgeTicks, SpeedStrip } from "./prediction/TimeChart";
import { NO_SELECTION, SECOND_SIDE_CLEARED, type Side } from "./side";
import { t } from "./strings";
import { span } from "./words";

const PLAY_DELAY = 650;
const STRIP_HEIGHT = 16;

export function SnapshotBar({ sides }: { sides: Side[] }) {
  const [{ post, frame, edges, at = edges[frame + 1] }] = sides;
  const compare = (params: Params) =>
    setParams({ ...SECOND_SIDE_CLEARED, ...NO_SELECTION, ...params }, { push: true });
  const next = frame + 1 < post.frames.length ? frame + 1 : Math.max(frame - 1, 0);
  return (
    <div class="card snapshot-bar">
      <div>
        {sides.map((side) => (
          <Snapshot key={side.tag === "B"} side={side} />
        ))}
      </div>
      <div class="row">
        {param("vs") ? (
          <button type="button" onClick={() => compare({})}>
            {t("stopComparing")}
          </button>
        ) : (
          <>
            <button
              type="button"
              onClick={() => compare({ vs: post.id, frame: edges[frame + 1], vsframe: edges[next + 1] })}
            >
              {t("compareFrames")}
            </button>
            <PostPicker
              label={t("comparePost")}
              onPick={(vs, age) => compare({ vs, frame: Math.min(at, age) })}
            />
          </>
        )}
      </div>
    </div>
  );
}

function Snapshot({ side }: { side: Side }) {
  const { post, frame, select, tag } = side;
  const last = post.frames.length - 1;
  const [playing, setPlaying] = useState(false);
  const waiting = side.timeframe.loading;

  useEffect(() => {
    if (!playing || waiting) return;
    if (frame === last) return setPlaying(false);
    const timer = setTimeout(() => select(frame + 1), PLAY_DELAY);
    return () => clearTimeout(timer);
  }, [playing, waiting, frame, last]);

  const toggle = () => {
    if (!playing && frame === last) select(0);
    setPlaying(!playing);
  };
  const shown = post.frames[frame];
  return (
    <div class="snapshot" data-side={tag}>
      {tag && <b class="tag">{tag}</b>}
      <div class="steps">
        <IconButton
          icon="left"
          label={t("earlier")}
          disabled={frame === 0}
          onClick={() => select(frame - 1)}
        />
        <IconButton
          icon={playing ? "pause" : "play"}
          label={t(playing ? "pause" : "play")}
          disabled={last === 0}
          onClick={toggle}
        />
        <IconButton
          icon="right"
          label={t("later")}
          disabled={frame === last}
          onClick={() => select(frame + 1)}
        />
      </div>
      <p>
        <strong>{span(shown.start, shown.age)}</strong>
        <span class="muted">{amount(shown.added)}</span>
      </p>
      <Strip side={side} />
    </div>
  );
}

function Strip({ side }: { side: Side }) {
  const { post, frame, select, edges } = side;
  const [holder, width] = useWidth<HTMLDivElement>();
  const axis = useMemo(() => timeAxis(edges, 4, Math.max(width - 14, 5)), [edges, width]);
  const cells = useMemo(
    () => (
      <>
        <SpeedStrip post={post} axis={axis} y={4} height={STRIP_HEIGHT} />
        <AgeTicks axis={axis} y={STRIP_HEIGHT + 19} />
      </>
    ),
    [post, axis],
  );
  const last = post.frames.length - 1;

  const onKeyDown = (event: KeyboardEvent) => {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -5, PageUp: 5 };
    const step = { ...steps, Home: -last, End: last }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    select(Math.min(Math.max(frame + step, 0), last));
  };
  const onPointer = (event: PointerEvent) => {
    const k = axis.frameAt(pointerAt(event).x);
    if (event.type === "pointerdown") (event.currentTarget as Element).setPointerCapture(event.pointerId);
    if (event.buttons === 1) return select(k);
    const { start, age, added } = post.frames[k];
    showTip(event, <Tip title={span(start, age)}>{amount(added)}</Tip>);
  };

  const [x0, x1] = axis.knots.slice(frame, frame + 2);
  return (
    <div
      ref={holder}
      class="strip"
      role="slider"
      tabIndex={0}
      aria-label={`${t("snapshot")} ${side.tag}`.trim()}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={frame}
      aria-valuetext={span(edges[frame], edges[frame + 1])}
      onKeyDown={onKeyDown}
      onPointerDown={onPointer}
      onPointerMove={onPointer}
      onPointerLeave={hideTip}
    >
      <svg width={width} height={STRIP_HEIGHT + 21} aria-hidden="true">
        {cells}
        <rect class="thumb" x={x0 - 1.5} y={1.5} width={x1 - x0 + 3} height={STRIP_HEIGHT + 5} rx={4} />
      </svg>
    </div>
  );
}
