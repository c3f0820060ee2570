/** The whole tree as it had grown by the snapshot, and its top spreaders. */

import { group } from "d3-array";
import { useMemo } from "preact/hooks";
import { ChartCard } from "../../charts/ChartCard";
import { Tip, tip } from "../../charts/tooltip";
import { count, duration } from "../../format";
import { CardHead } from "../../ui/layout";
import { Loaded, Missing } from "../../ui/states";
import { box, disc, pathsBy, polar, radialLink } from "../layout/shapes";
import { aroundCircle } from "../layout/spacing";
import type { Side } from "../side";
import type { Spreader, Tree } from "../types";
import { common, titled } from "../words";
import { t } from "./strings";

const HEIGHT = 460;
/** A link is drawn heavier for each of these parts of the tree that hangs from it. */
const BRANCHES = [0.001, 0.01, 0.08];

export function WholeTree({ side }: { side: Side }) {
  return (
    <ChartCard
      name="tree"
      title={titled(side, t("tree"))}
      hint={[t("treeHint"), side.post.post.inferred && t("inferred")].filter(Boolean).join(" ")}
      legend={[
        { label: t("before"), color: "var(--accent)", mark: "dot" },
        { label: t("thisFrame"), color: "var(--red)", mark: "dot" },
        { label: t("after"), color: "var(--line-strong)", mark: "dot" },
        { label: t("spreaders"), color: "var(--ink)", mark: "ring" },
      ]}
    >
      {(width) => (
        <div class="sharers" style={{ minHeight: `${HEIGHT}px` }}>
          <Loaded from={side.tree}>
            {({ tree }) => tree && <Rings side={side} tree={tree} width={width} />}
          </Loaded>
        </div>
      )}
    </ChartCard>
  );
}

function Rings({ side, tree, width }: { side: Side; tree: Tree; width: number }) {
  const { frame } = side;
  const scale = Math.min(width, HEIGHT) / 2 - 26;
  const layers = useMemo(() => {
    const { turn, radius, source, reach, frame: frames } = tree.marks;
    const link = (k: number) =>
      radialLink(turn[source[k]], radius[source[k]] * scale, turn[k], radius[k] * scale);
    const r = Math.min(45 / Math.sqrt(turn.length), 4);
    // The smallest dots look the same as squares, which are much quicker to draw.
    const dot = (k: number) => {
      const [x, y] = polar(turn[k], radius[k] * scale);
      return r > 1.3 ? disc(x, y, r) : box(x - 1, y - 1, 2, 2);
    };
    const weight = (k: number) => BRANCHES.filter((part) => reach[k] >= Math.max(part * reach[0], 2)).length;
    const byFrame = group([...turn.keys()].slice(1), (k) => frames[k]);
    return Array.from(byFrame, ([at, marks]) => ({
      at,
      dots: marks.map(dot).join(""),
      links: pathsBy(marks, weight, link),
    }));
  }, [tree, scale]);

  const marks = tree.marks.turn.length;

  const linkOpacity = Math.min(Math.max(7 / Math.sqrt(marks), 0.2), 0.5);
  const badges = aroundCircle(
    tree.spreaders.map(({ turn }) => turn),
    3 / scale,
  );
  const state = (at: number) => (at < frame ? "before" : at === frame ? "during" : "after");
  return (
    <svg class="tree" width={width} height={HEIGHT} role="img" aria-label={t("tree")}>
      <g transform={`translate(${width / 2},${HEIGHT / 2})`}>
        {tree.rings.map((radius) => (
          <circle key={radius} class="ring" r={radius * scale + 1} />
        ))}
        {layers.map(
          ({ at, links }) =>
            at <= frame && (
              <g key={at} class={state(at)}>
                {links.map(([weight, path]) => (
                  <path
                    key={weight}
                    d={path}
                    stroke-width={0.6 + weight * 0.4}
                    stroke-opacity={linkOpacity + weight * 0.16}
                  />
                ))}
              </g>
            ),
        )}
        <g class="dots">
          {layers
            .toSorted((a, b) => Number(a.at <= frame) - Number(b.at <= frame))
            .map(({ at, dots }) => (
              <path key={at} class={state(at)} d={dots} />
            ))}
        </g>
        <circle class="root" r={5} {...tip(() => <Tip title={t("thePost")} />)} />
        {tree.spreaders.map((spreader, k) => {
          const [cx, cy] = polar(spreader.turn, spreader.radius * scale);
          const [x, y] = polar(badges[k], scale + 16);
          return (
            <g
              key={spreader.user}
              class={spreader.frame > frame ? "spreader later" : "spreader"}
              {...tip(() => <SpreaderTip spreader={spreader} />)}
            >
              <path d={`M${cx} ${cy}L${x} ${y}`} />
              <circle cx={cx} cy={cy} r={3} />
              <circle cx={x} cy={y} r={8} />
              <text x={x} y={y + 3.5} text-anchor="middle">
                {k + 1}
              </text>
            </g>
          );
        })}
      </g>
      <text class="remark" y={14}>
        {t("by", { age: duration(side.edges[frame + 1]) })}
      </text>
      <text class="figure" y={30} data-value="sharers">
        {t("sharers", { n: count(tree.sharers[frame]) })}
      </text>
      <text class="figure" y={46} data-value="depth">
        {t("generations", { n: count(tree.depth[frame]) })}
      </text>
      {tree.unknown_links > 0 && (
        <text class="remark" y={HEIGHT - 2}>
          {t("hung", { n: count(tree.unknown_links) })}
        </text>
      )}
    </svg>
  );
}

function SpreaderTip({ spreader }: { spreader: Spreader }) {
  return (
    <Tip
      title={common("user", { id: spreader.user })}
      rows={[
        [t("reach"), count(spreader.reach)],
        [t("direct"), count(spreader.direct)],
        [common("sharedAt"), duration(spreader.age)],
      ]}
    />
  );
}

export function Spreaders({ side }: { side: Side }) {
  return (
    <section class="card spreaders" data-view="spreaders" data-side={side.tag}>
      <CardHead title={titled(side, t("spreaders"))} hint={t("spreadersHint")} />
      <Loaded from={side.tree}>
        {({ tree }) =>
          tree?.spreaders.length ? (
            <SpreaderTable side={side} spreaders={tree.spreaders} />
          ) : (
            <Missing>{t("noSpreaders")}</Missing>
          )
        }
      </Loaded>
    </section>
  );
}

function SpreaderTable({ side, spreaders }: { side: Side; spreaders: Spreader[] }) {
  const friends = spreaders.some(({ degree }) => degree != null);
  return (
    <table>
      <thead>
        <tr>
          <th colSpan={2}>{t("user")}</th>
          <th colSpan={2}>{t("direct")}</th>
          <th class="number">{t("reach")}</th>
          {friends && <th class="number">{common("friends")}</th>}
          <th class="number">{t("generation")}</th>
          <th class="number">{t("sharedAt")}</th>
        </tr>
      </thead>
      <tbody>
        {spreaders.map(({ user, reach, direct, degree, depth, age, frame }, k) => (
          <tr key={user} class={frame === side.frame ? "during" : ""}>
            <td class="place">
              <span>{k + 1}</span>
            </td>
            <th title={user}>{user}</th>
            <td class="number">{count(direct)}</td>
            <td class="reach">
              <i style={{ width: `${(100 * direct) / spreaders[0].direct}%` }} />
            </td>
            <td class="number">{count(reach)}</td>
            {friends && <td class="number">{count(degree)}</td>}
            <td class="number">{depth}</td>
            <td class="number">
              <button
                type="button"
                class="small quiet"
                title={t("goToFrame")}
                onClick={() => side.select(frame)}
              >
                {duration(age)}
              </button>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
