/** A timeframe's sharers as packed circles, big nodes above the axis and small ones below, to select from. */

import { useMemo, useState } from "preact/hooks";
import { hideTip, showTip, Tip, tip } from "../../charts/tooltip";
import { amount, count, duration } from "../../format";
import { type Pack, packColumn } from "../layout/packing";
import { formatRanges, inRanges } from "../layout/ranges";
import { disc, pathsBy } from "../layout/shapes";
import { friendsColor } from "../sharers";
import type { EventSide } from "../side";
import type { Changes, Dot, Maybe, Timeframe } from "../types";
import { sharerTip, significant, span } from "../words";
import { RIVER_COLORS } from "./Rivers";
import { t } from "./strings";

const [ZONE, SIGNS, AXIS, WIDEST] = [126, 26, 18, 63];
export const CIRCLES_HEIGHT = 2 * (ZONE + SIGNS) + AXIS;
const MIDDLE = CIRCLES_HEIGHT / 2;
const SLOP = 4;

interface Props {
  side: EventSide;
  timeframe: Timeframe;
  right: number;
}

type Corner = [number, number];

export function Circles({ side, timeframe, right }: Props) {
  const { exploration, columns, start, end, friend_bands: bands } = timeframe;
  const step = right / columns;
  const packs = useMemo(() => layOut(timeframe, step), [timeframe, step]);
  const dots = useMemo(() => packs.flatMap((pack) => pack.dots), [packs]);
  const colored = useMemo(
    () =>
      packs.map((pack, k) =>
        pathsBy(
          pack.dots,
          ({ item }) => friendsColor(item.degree, bands),
          ({ x, y, r }) => disc(x, y, r),
        ).map(([color, path], part) => <path key={`${k} ${part}`} d={path} fill={color} />),
      ),
    [packs, bands],
  );
  const [drag, setDrag] = useState<[Corner, Corner]>();

  const selected = inRanges(
    side.get("without") ?? (side.selecting ? side.without.data?.dots.join() : "") ?? "",
  );
  const chosen = dots.filter(({ item }) => selected(item.dot));
  const toggle = (some: typeof dots) => {
    const ids = new Set(chosen.map(({ item }) => item.dot));
    const remove = some.every(({ item }) => ids.has(item.dot));
    for (const { item } of some) ids[remove ? "delete" : "add"](item.dot);
    side.set({ without: formatRanges(ids), person: null });
  };

  const locate = (event: PointerEvent): Corner => {
    const matrix = (event.currentTarget as SVGGraphicsElement).getScreenCTM()?.inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(matrix);
    return [x, y];
  };
  const under = <Round extends { x: number; y: number; r: number }>(rounds: Round[], [x, y]: Corner) =>
    rounds.find((round) => Math.hypot(round.x - x, round.y - y) <= round.r + 0.5);
  const brush = drag && rectangle(...drag);
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag([locate(event), locate(event)]);
  };
  const onPointerMove = (event: PointerEvent) => {
    const at = locate(event);
    const [dot, pack] = [under(dots, at), under(packs, at)];
    if (drag) setDrag([drag[0], at]);
    if (drag || !pack) hideTip();
    else showTip(event, dot ? <DotTip dot={dot.item} /> : <PackTip pack={pack} />);
  };
  const onPointerUp = (event: PointerEvent) => {
    if (!drag) return;
    const { x, y, width, height } = rectangle(drag[0], locate(event));
    const dot = under(dots, drag[0]);
    if (width + height > SLOP) {
      toggle(dots.filter((one) => one.x >= x && one.x <= x + width && one.y >= y && one.y <= y + height));
    } else {
      toggle(dot ? [dot] : (under(packs, drag[0])?.dots ?? []));
    }
    setDrag(undefined);
  };

  const total = (big: boolean) =>
    exploration.groups.reduce((sum, group) => sum + (group.big === big ? group.shares : 0), 0);
  const beyond = ({ column, big }: Changes) => {
    const outer = packs.findLast(
      ({ dots: [{ item }] }) => item.column === column && item.big === big,
    ) as Pack<Dot>;
    return outer.y + (big ? -1 : 1) * (outer.r + 11);
  };
  const ageAt = (part: number) => duration(start + part * (end - start));
  const ticks = (columns % 5 ? [0, 1 / 3, 2 / 3, 1] : [0, 0.2, 0.4, 0.6, 0.8, 1]).filter(
    (part, k, all) => k === 0 || ageAt(part) !== ageAt(all[k - 1]),
  );
  const big = count(timeframe.big_node);
  return (
    <>
      <g class="circles" {...{ onPointerDown, onPointerMove, onPointerUp }} onPointerLeave={hideTip}>
        <rect class="field-of-nodes" y={3} width={right} height={CIRCLES_HEIGHT - 6} rx={8} />
        {[true, false].map(
          (isBig) =>
            total(isBig) === 0 && (
              <text
                key={isBig}
                class="remark"
                x={right / 2}
                y={MIDDLE + (isBig ? -76 : 84)}
                text-anchor="middle"
              >
                {t(isBig ? "noBig" : "noSmall")}
              </text>
            ),
        )}
        {packs.map((pack, k) => (
          // biome-ignore lint/a11y/useSemanticElements: SVG has no button element
          <circle
            key={k}
            class="pack"
            role="button"
            tabIndex={0}
            aria-label={packTitle(pack)}
            aria-pressed={pack.dots.every(({ item }) => selected(item.dot))}
            {...{ cx: pack.x, cy: pack.y, r: pack.r }}
            onFocus={(event) => showTip(event, <PackTip pack={pack} />)}
            onBlur={hideTip}
            onKeyDown={(event) => {
              if (event.key !== "Enter" && event.key !== " ") return;
              event.preventDefault();
              toggle(pack.dots);
            }}
          />
        ))}
        <g class={chosen.length ? "dots dimmed" : "dots"}>{colored}</g>
        <path class="chosen" d={chosen.map(({ x, y, r }) => disc(x, y, r)).join("")} />
        {brush && <rect class="brush" {...brush} />}
      </g>
      <g class="axis frame-axis">
        <rect y={MIDDLE - AXIS / 2} width={right} height={AXIS} />
        {ticks.map((part) => (
          <text
            key={part}
            x={Math.min(Math.max(part * right, 6), right - 6)}
            y={MIDDLE + 4}
            text-anchor={part === 0 ? "start" : part === 1 ? "end" : "middle"}
          >
            {ageAt(part)}
          </text>
        ))}
        <text class="axis-label" x={right + 14} y={MIDDLE + 4}>
          {t("ageAxis")}
        </text>
      </g>
      {[true, false].map((isBig) => (
        <g
          key={isBig}
          transform={`translate(${right + 14},${isBig ? MIDDLE - 70 : MIDDLE + 48})`}
          data-big={isBig}
        >
          <text class="lane-name">{t(isBig ? "big" : "small")}</text>
          <text class="remark" y={15}>
            {t(isBig ? "bigMeans" : "smallMeans", { n: big })}
          </text>
          <text class="figure" y={30}>
            {amount(total(isBig))}
          </text>
        </g>
      ))}
      {exploration.groups.map((group) => (
        <Signs
          key={`${group.column} ${group.big}`}
          group={group}
          x={(group.column + 0.5) * step}
          y={beyond(group)}
          during={span(
            ...([0, 1].map((k) => start + ((group.column + k) * (end - start)) / columns) as Corner),
          )}
        />
      ))}
    </>
  );
}

function layOut({ exploration, big_node: bigNode }: Timeframe, step: number): Pack<Dot>[] {
  const smallest = exploration.dots.length < 120 ? 4.5 : 3;
  const radius = ({ degree }: Dot) =>
    smallest + 4.5 * Math.min((degree ?? bigNode / 7) / bigNode, 30) ** 0.45;
  return exploration.groups.flatMap(({ column, big }) =>
    packColumn(
      exploration.dots.filter((dot) => dot.column === column && dot.big === big),
      radius,
      {
        x: (column + 0.5) * step,
        y: MIDDLE + (big ? -AXIS : AXIS) / 2,
        width: Math.min(step, WIDEST),
        height: ZONE,
        direction: big ? -1 : 1,
      },
    ),
  );
}

function rectangle([x0, y0]: Corner, [x1, y1]: Corner) {
  return { x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
}

function signed(change: Maybe): string {
  return change ? `${change > 0 ? "+" : "−"}${significant(Math.abs(change), 2)}` : significant(change);
}

function changeRows({ deleted_change, added_change }: Changes) {
  return [
    [t("ifDeleted"), signed(deleted_change), RIVER_COLORS.deleted_infectiousness],
    [t("whenAdded"), signed(added_change), RIVER_COLORS.added_infectiousness],
  ] as const;
}

function DotTip({ dot }: { dot: Dot }) {
  const { title, rows } = sharerTip(dot);
  return (
    <Tip title={title} rows={[...rows, ...changeRows(dot)]}>
      {t("clickDot")}
    </Tip>
  );
}

function packTitle({ dots }: Pack<Dot>): string {
  const items = dots.map(({ item }) => item);
  return t("pack", {
    kind: t(items[0].big ? "big" : "small"),
    shares: amount(items.reduce((sum, item) => sum + item.shares, 0)),
    age: duration(Math.min(...items.map(({ age }) => age))),
  });
}

function PackTip({ pack }: { pack: Pack<Dot> }) {
  return <Tip title={packTitle(pack)}>{t("clickDot")}</Tip>;
}

/** Whether deleting, and adding, one of a group's sharers raises or lowers the infectiousness on average. */
function Signs({ group, x, y, during }: { group: Changes; x: number; y: number; during: string }) {
  const title = `${t(group.big ? "big" : "small")}, ${during}`;
  return (
    <g class="signs" {...tip(() => <Tip title={title} rows={[...changeRows(group)]} />)}>
      {changeRows(group).map(([label, text, color], k) => (
        <g key={label} transform={`translate(${x + (k ? 8.5 : -8.5)},${y})`} data-sign={text[0]}>
          <circle r={7} fill={color} />
          <path d={{ "+": "M-3.5 0h7M0 -3.5v7", "−": "M-3.5 0h7" }[text[0]] ?? "M0 0h.1"} stroke={color} />
        </g>
      ))}
    </g>
  );
}
