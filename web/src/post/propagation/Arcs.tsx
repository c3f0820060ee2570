/** A timeframe's sharers along a line, with an arc from each one's parent. */

import { useMemo, useState } from "preact/hooks";
import { ChartCard } from "../../charts/ChartCard";
import type { LegendItem } from "../../charts/Legend";
import { hideTip, showTip, Tip, type TipRow } from "../../charts/tooltip";
import { count, duration, percent } from "../../format";
import { Notes } from "../../ui/states";
import { arch, box, disc, pathsBy, swoop } from "../layout/shapes";
import { pointerAt } from "../prediction/TimeChart";
import { friendsColor, friendsLegend, WithSharers } from "../sharers";
import type { Side } from "../side";
import type { Arc, Timeframe } from "../types";
import { frameTitled, sharerTip, span } from "../words";
import { classesOf } from "./classes";
import { t } from "./strings";

const [GREY_X, GREY_TOP, GREY_STEP] = [112, 32, 25];
const [LINE_Y, STRIP_Y, STRIP_HEIGHT, HEIGHT] = [238, 260, 16, 314];
const LARGEST = 14;

export function Arcs({ side }: { side: Side }) {
  const links: LegendItem[] = [
    { label: t("within"), color: "var(--accent)" },
    { label: t("fromEarlier"), color: "var(--grey)" },
  ];
  return (
    <ChartCard
      name="propagation"
      class="wide"
      title={frameTitled(side, t("arcs"))}
      hint={t("arcsHint")}
      legend={[...(side.timeframe.data?.linked ? links : []), ...friendsLegend(side.timeframe.data)]}
    >
      {(width) => (
        <WithSharers side={side} height={side.timeframe.data?.linked === false ? 150 : HEIGHT + 22}>
          {(timeframe) => (
            <div>
              <Line side={side} timeframe={timeframe} width={width} />
              <Notes notes={notes(timeframe)} />
            </div>
          )}
        </WithSharers>
      )}
    </ChartCard>
  );
}

function notes({ linked, portrait, propagation, shares }: Timeframe): string[] {
  return [
    !linked && t("noParents"),
    !portrait.degree && t("noDegrees"),
    propagation.nodes.length < shares && t("runs"),
    linked && propagation.unlinked > 0 && t("unlinked", { n: count(propagation.unlinked) }),
    propagation.undrawn > 0 && t("undrawn", { n: count(propagation.undrawn) }),
  ].filter((note) => note !== false);
}

type Focus = { earlier: boolean; index: number };

function Line({ side, timeframe, width }: { side: Side; timeframe: Timeframe; width: number }) {
  const { nodes, earlier, arcs } = timeframe.propagation;
  const [focus, setFocus] = useState<Focus>();
  const shape = useMemo(() => layOut(timeframe, width), [timeframe, width]);
  const { x, left, step, greyY, arcPath, radius } = shape;
  const lift = timeframe.linked ? 0 : LINE_Y - 30;

  const earlierName = ({ first, last }: (typeof earlier)[number]) =>
    first < 0 ? t("thePost") : span(side.edges[first], side.edges[last + 1]);
  const focusAt = (event: PointerEvent): Focus | undefined => {
    const at = pointerAt(event);
    const grey = at.x < left;
    const index = Math.floor(grey ? (at.y - GREY_TOP) / GREY_STEP + 0.5 : (at.x - left) / step);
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
  const tickEvery = Math.ceil(90 / step);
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
        {nodes.map(
          ({ age }, k) =>
            k % tickEvery === 0 &&
            x(k) < width - 24 && (
              <text key={k} x={Math.max(x(k), 16)} y={shape.bottom + 15}>
                {duration(age)}
              </text>
            ),
        )}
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
      {focus && node && <circle class="focused" cx={x(focus.index)} cy={LINE_Y} r={radius(node) + 2.5} />}
    </svg>
  );
}

function layOut(timeframe: Timeframe, width: number) {
  const { propagation, channels, portrait, friend_bands: bands } = timeframe;
  const { nodes, arcs } = propagation;
  const left = timeframe.linked ? GREY_X + 30 : 0;
  const step = (width - left) / nodes.length;
  const x = (k: number) => left + (k + 0.5) * step;
  const greyY = (k: number) => GREY_TOP + k * GREY_STEP;
  const flatten = Math.min(1, (2 * (LINE_Y - 16)) / (width - left));
  const arcPath = ({ source, target, earlier }: Arc) =>
    earlier ? swoop(GREY_X, greyY(source), x(target), LINE_Y) : arch(x(source), x(target), LINE_Y, flatten);

  const smallest = Math.min(Math.max(step / 2 - 0.5, 2), 4);
  const most = Math.max(8, ...nodes.map(({ shares, caused }) => (shares === 1 ? caused : 0)));
  const radius = ({ shares, caused }: (typeof nodes)[number]) =>
    smallest + (shares === 1 ? (LARGEST - smallest) * Math.sqrt(caused / most) : 0);

  // Arcs of about the same weight share a path.
  const heaviest = Math.max(1, ...arcs.map(({ shares }) => shares));
  const faintest = Math.min(Math.max(4 / Math.sqrt(arcs.length), 0.14), 0.6);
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
        stroke-width={0.9 + weight * 0.2}
        stroke-opacity={(faintest + weight * 0.06) * (earlier ? 1 : 1.5)}
      />
    )),
  );

  const classes = portrait.channel ? classesOf("channel", portrait.channel) : [];
  const cells = (channels ?? []).flatMap((counts, k) => {
    let y = STRIP_Y;
    return classes.flatMap(({ index, color }) => {
      const height = (STRIP_HEIGHT * counts[index]) / nodes[k].shares;
      const cellWidth = Math.min(step * 0.86, 22);
      y += height;
      return height ? [{ color, path: box(x(k) - cellWidth / 2, y - height, cellWidth, height) }] : [];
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
      {[...nodes.keys()]
        .sort((a, b) => radius(nodes[b]) - radius(nodes[a]))
        .map((k) => (
          <path
            key={k}
            class="sharer"
            data-shares={nodes[k].shares}
            d={
              nodes[k].shares > 1
                ? box(x(k) - smallest, LINE_Y - 2.5, 2 * smallest, 5)
                : disc(x(k), LINE_Y, radius(nodes[k]))
            }
            fill={friendsColor(nodes[k].degree, bands)}
          />
        ))}
    </>
  );
  const bottom = channels ? STRIP_Y + STRIP_HEIGHT : STRIP_Y - 4;
  return { left, step, x, greyY, arcPath, radius, links, marks, bottom };
}

function NodeTip({ timeframe, index }: { timeframe: Timeframe; index: number }) {
  const { propagation, portrait, channels, linked } = timeframe;
  const node = propagation.nodes[index];
  const { title, rows: own } = sharerTip(node);
  const rows: TipRow[] = [...own];
  if (linked) rows.push([t("caused"), count(node.caused)]);
  for (const one of portrait.channel && channels ? classesOf("channel", portrait.channel) : []) {
    const shares = channels?.[index][one.index];
    if (shares) rows.push([one.label, `${count(shares)}`, one.color]);
  }
  return <Tip title={title} rows={rows} />;
}
