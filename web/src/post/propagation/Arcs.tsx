/** A timeframe's sharers along a line, with an arc from each one's parent. */

import { useMemo, useState } from "preact/hooks";
import { ChartCard } from "../../charts/ChartCard";
import type { LegendItem } from "../../charts/Legend";
import { hideTip, pointerAt, showTip, Tip, type TipRow } from "../../charts/tooltip";
import { count, duration, percent } from "../../format";
import { Notes } from "../../ui/states";
import { arch, box, disc, pathsBy, swoop } from "../layout/shapes";
import { alongLine } from "../layout/spacing";
import { friendsColor, friendsLegend, NARROWEST, WithSharers } from "../sharers";
import type { Side } from "../side";
import type { Arc, Timeframe } from "../types";
import { frameTitled, sharerTip, span } from "../words";
import { classesOf } from "./classes";
import { t } from "./strings";

const [GREY_X, GREY_TOP, GREY_SPAN] = [118, 32, 176];
const [LINE_Y, STRIP_Y, STRIP_HEIGHT, HEIGHT] = [238, 260, 16, 314];
const [RUN, SMALLEST, LARGEST] = [2.4, 3.2, 13];

export function Arcs({ side }: { side: Side }) {
  const links: LegendItem[] = [
    { label: t("within"), color: "var(--accent)" },
    { label: t("fromEarlier"), color: "var(--grey)" },
  ];
  return (
    <ChartCard
      name="propagation"
      class="wide"
      title={frameTitled(side, t(side.events?.linked ? "arcs" : "line"))}
      hint={t(side.timeframe.data?.linked === false ? "lineHint" : "arcsHint")}
      legend={[...(side.timeframe.data?.linked ? links : []), ...friendsLegend(side.timeframe.data)]}
    >
      {(width) => (
        <WithSharers side={side} height={side.timeframe.data?.linked === false ? 150 : HEIGHT + 22}>
          {(timeframe) => (
            <div>
              <Line side={side} timeframe={timeframe} width={Math.max(width, NARROWEST)} />
              <Notes notes={notes(timeframe)} />
            </div>
          )}
        </WithSharers>
      )}
    </ChartCard>
  );
}

function notes({ linked, portrait, propagation, shares }: Timeframe) {
  return [
    !linked && t("noParents"),
    !portrait.degree && t("noDegrees"),
    propagation.nodes.length < shares && t(linked ? "runs" : "onlyRuns"),
    linked && propagation.unlinked > 0 && t("unlinked", { n: count(propagation.unlinked) }),
    propagation.undrawn > 0 && t("undrawn", { n: count(propagation.undrawn) }),
  ];
}

type Focus = { earlier: boolean; index: number };

function Line({ side, timeframe, width }: { side: Side; timeframe: Timeframe; width: number }) {
  const { nodes, earlier, arcs } = timeframe.propagation;
  const [focus, setFocus] = useState<Focus>();
  const shape = useMemo(() => layOut(timeframe, width), [timeframe, width]);
  const { slots, left, greyY, arcPath } = shape;
  const lift = timeframe.linked ? 0 : LINE_Y - 30;

  const earlierName = ({ first, last }: (typeof earlier)[number]) =>
    first < 0 ? t("thePost") : span(side.edges[first], side.edges[last + 1]);
  const focusAt = (event: PointerEvent): Focus | undefined => {
    const at = pointerAt(event);
    const grey = at.x < left;
    const index = grey
      ? earlier.findIndex((_, k) => Math.abs(greyY(k) - at.y) < 12)
      : slots.findIndex(({ to }) => at.x <= to);
    return (grey ? timeframe.linked && earlier[index] : nodes[index]) ? { earlier: grey, index } : undefined;
  };
  const show = (event: Event, next?: Focus) => {
    setFocus(next);
    if (!next) return hideTip();
    if (!next.earlier) return showTip(event, <NodeTip timeframe={timeframe} index={next.index} />);
    const grey = earlier[next.index];
    const rows: TipRow[] = [
      [t("children"), `${count(grey.shares)} (${percent(grey.shares / timeframe.shares)})`],
    ];
    showTip(event, <Tip title={earlierName(grey)} rows={rows} />);
  };
  const onClick = (event: MouseEvent) => {
    const target = focusAt(event as PointerEvent);
    if (target?.earlier && target.index > 0) side.select(earlier[target.index].last);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const from = focus && !focus.earlier ? focus.index : -move;
    show(event, { earlier: false, index: Math.min(Math.max(from + move, 0), nodes.length - 1) });
  };

  const node = focus && !focus.earlier ? nodes[focus.index] : undefined;
  const touches = (arc: Arc) =>
    (arc.earlier === focus?.earlier && arc.source === focus.index) || (node && arc.target === focus?.index);
  const ticks: number[] = [];
  slots.forEach(({ x }, k) => {
    const crowds = (tick: number) =>
      x - slots[tick].x < 84 || duration(nodes[tick].age) === duration(nodes[k].age);
    if (x > 20 && x < width - 24 && !ticks.slice(-1).some(crowds)) ticks.push(k);
  });
  return (
    <svg
      class="arcs"
      role="img"
      aria-label={t("arcs")}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys walk along the line
      tabIndex={0}
      width={width}
      height={HEIGHT - lift}
      viewBox={`0 ${lift} ${width} ${HEIGHT - lift}`}
      onPointerMove={(event) => show(event, focusAt(event))}
      onPointerLeave={(event) => show(event)}
      onBlur={(event) => show(event)}
      {...{ onClick, onKeyDown }}
    >
      <g class="links" opacity={focus ? 0.3 : 1}>
        {shape.links}
      </g>
      {focus && <path class="focused" d={arcs.filter(touches).map(arcPath).join("")} />}
      {timeframe.linked && (
        <g class="earlier" text-anchor="end">
          <text class="axis-label" x={0} y={12} text-anchor="start">
            {t("parents")}
          </text>
          {earlier.map((grey, k) => (
            <g key={grey.first} data-shares={grey.shares}>
              <circle cx={GREY_X} cy={greyY(k)} r={2.5 + 8 * Math.sqrt(grey.shares / timeframe.shares)} />
              <text x={GREY_X - 14} y={greyY(k) + 4}>
                {earlierName(grey)}
              </text>
            </g>
          ))}
        </g>
      )}
      <g class="axis" text-anchor="middle">
        <line x1={left} x2={width} y1={LINE_Y} y2={LINE_Y} />
        {ticks.map((k, place) => (
          <text key={place} x={slots[k].x} y={shape.bottom + 15}>
            {duration(nodes[k].age)}
          </text>
        ))}
        <text class="axis-label" x={(left + width) / 2} y={shape.bottom + 32}>
          {t("lineAxis")}
        </text>
        {timeframe.channels && timeframe.linked && (
          <text x={left - 8} y={STRIP_Y + 12} text-anchor="end">
            {t("channel")}
          </text>
        )}
      </g>
      {shape.marks}
      {focus && node && (
        <circle class="focused" cx={slots[focus.index].x} cy={LINE_Y} r={slots[focus.index].r + 2.5} />
      )}
    </svg>
  );
}

function layOut(timeframe: Timeframe, width: number) {
  const { propagation, channels, friend_bands: bands } = timeframe;
  const { nodes, arcs } = propagation;
  const left = timeframe.linked ? GREY_X + 30 : 0;
  const most = Math.max(8, ...nodes.map(({ shares, caused }) => (shares === 1 ? caused : 0)));
  const radius = ({ shares, caused }: (typeof nodes)[number]) =>
    shares === 1 ? SMALLEST + (LARGEST - SMALLEST) * Math.sqrt(caused / most) : RUN;
  const slots = alongLine(nodes.map(radius), left, width);
  const x = (k: number) => slots[k].x;
  const greyStep = Math.min(GREY_SPAN / Math.max(propagation.earlier.length - 1, 1), 48);
  const greyY = (k: number) => GREY_TOP + k * greyStep;
  const flatten = Math.min(1, (2 * (LINE_Y - 16)) / (width - left));
  const arcPath = ({ source, target, earlier }: Arc) =>
    earlier ? swoop(GREY_X, greyY(source), x(target), LINE_Y) : arch(x(source), x(target), LINE_Y, flatten);

  // Arcs of about the same weight share a path. Browsers draw lines of up to a pixel many times faster.
  const heaviest = Math.max(1, ...arcs.map(({ shares }) => shares));
  const faintest = Math.min(Math.max(3 / Math.sqrt(arcs.length), 0.12), 0.5);
  const links = [true, false].map((earlier) =>
    pathsBy(
      arcs.filter((arc) => arc.earlier === earlier),
      ({ shares }) => Math.round((4 * Math.log(shares)) / Math.log(Math.max(heaviest, 16))),
      arcPath,
    ).map(([weight, path]) => (
      <path
        key={`${earlier} ${weight}`}
        class={earlier ? "from-earlier" : "within"}
        d={path}
        stroke-width={Math.min(0.8 + weight * 0.1, 1)}
        stroke-opacity={(faintest + weight * 0.09) * (earlier ? 1.2 : 1.3)}
      />
    )),
  );

  const channelsOf = channelsByNode(timeframe);
  const cells = nodes.flatMap((_, k) => {
    let y = STRIP_Y;
    return channelsOf(k).map(({ shares, color }) => {
      const height = (STRIP_HEIGHT * shares) / nodes[k].shares;
      const cellWidth = Math.min(slots[k].to - slots[k].from - 0.8, 26);
      y += height;
      return { color, path: box(x(k) - cellWidth / 2, y - height, cellWidth, height) };
    });
  });
  const marks = (
    <>
      {pathsBy(
        cells,
        ({ color }) => color,
        ({ path }) => path,
      ).map(([color, path]) => (
        <path key={color} d={path} fill={color} fill-opacity={0.85} />
      ))}
      {slots.map(({ x, r }, k) => (
        <path
          key={k}
          class="sharer"
          data-shares={nodes[k].shares}
          d={nodes[k].shares > 1 ? box(x - r, LINE_Y - r, 2 * r, 2 * r) : disc(x, LINE_Y, r)}
          fill={friendsColor(nodes[k].degree, bands)}
        />
      ))}
    </>
  );
  const bottom = channels ? STRIP_Y + STRIP_HEIGHT : STRIP_Y - 4;
  return { left, slots, greyY, arcPath, links, marks, bottom };
}

/** The channels that each node of the line shared to. */
function channelsByNode({ channels, portrait: { channel } }: Timeframe) {
  const classes = channel ? classesOf("channel", channel) : [];
  return (node: number) =>
    classes.flatMap(({ index, label, color }) => {
      const shares = channel && channels?.[node * channel.frame.length + index];
      return shares ? [{ label, color, shares }] : [];
    });
}

function NodeTip({ timeframe, index }: { timeframe: Timeframe; index: number }) {
  const { propagation, linked } = timeframe;
  const node = propagation.nodes[index];
  const { title, rows: own } = sharerTip(node);
  const rows: TipRow[] = [...own];
  if (linked) rows.push([t("caused"), count(node.caused)]);
  for (const { label, shares, color } of channelsByNode(timeframe)(index))
    rows.push([label, count(shares), color]);
  return <Tip title={title} rows={rows} />;
}
