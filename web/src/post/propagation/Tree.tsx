/** The whole tree as it had grown by the snapshot, and its top spreaders. */

import { useMemo } from "preact/hooks";
import { ChartCard } from "../../charts/ChartCard";
import { Tip, tip } from "../../charts/tooltip";
import { count, duration } from "../../format";
import { CardHead } from "../../ui/layout";
import { Loaded, Missing } from "../../ui/states";
import { pathsBy, polar, radialLink } from "../layout/shapes";
import { wasShared } from "../sharers";
import type { Side } from "../side";
import type { Spreader, Tree } from "../types";
import { common, titled } from "../words";
import { t } from "./strings";

const HEIGHT = 440;
const NEEDS = ["user", "parent"];

export function WholeTree({ side }: { side: Side }) {
  const unlinked = wasShared(side) && side.tree.data?.tree === null;
  return (
    <ChartCard
      name="tree"
      title={titled(side, t("tree"))}
      hint={t("treeHint")}
      missing={unlinked ? t("noTree") : !wasShared(side) && common("unshared")}
      needs={unlinked ? NEEDS : []}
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
  const scale = Math.min(width, HEIGHT) / 2 - 10;
  const layers = useMemo(() => {
    const { turn, radius, source, frame: frames } = tree.marks;
    const marks = [...turn.keys()].slice(1);
    const link = (k: number) =>
      radialLink(turn[source[k]], radius[source[k]] * scale, turn[k], radius[k] * scale);
    const links = new Map(pathsBy(marks, (k) => frames[k], link));
    const dots = pathsBy(
      marks,
      (k) => frames[k],
      (k) => `M${polar(turn[k], radius[k] * scale)}h0`,
    );
    return dots.map(([at, path]) => ({ at, dots: path, links: links.get(at) }));
  }, [tree, scale]);

  const marks = tree.marks.turn.length;
  const dotWidth = Math.min(Math.max(90 / Math.sqrt(marks), 2.2), 8);
  const linkOpacity = Math.min(Math.max(7 / Math.sqrt(marks), 0.1), 0.6);
  const state = (at: number) => (at < frame ? "before" : at === frame ? "during" : "after");
  return (
    <svg class="tree" width={width} height={HEIGHT} role="img" aria-label={t("tree")}>
      <g transform={`translate(${width / 2},${HEIGHT / 2})`}>
        {tree.rings.map((radius) => (
          <circle key={radius} class="ring" r={radius * scale + 1} />
        ))}
        <g stroke-width={marks > 300 ? 0.6 : 1} stroke-opacity={linkOpacity}>
          {layers.map(({ at, links }) => at <= frame && <path key={at} class={state(at)} d={links} />)}
        </g>
        <g stroke-width={dotWidth}>
          {layers
            .toSorted((a, b) => Number(a.at <= frame) - Number(b.at <= frame))
            .map(({ at, dots }) => (
              <path key={at} class={state(at)} d={dots} />
            ))}
        </g>
        <circle class="root" r={5} {...tip(() => <Tip title={t("thePost")} />)} />
        {tree.spreaders
          .map((spreader, k) => (
            <g
              key={spreader.user}
              class={spreader.frame > frame ? "spreader later" : "spreader"}
              transform={`translate(${polar(spreader.turn, spreader.radius * scale)})`}
              {...tip(() => <SpreaderTip spreader={spreader} />)}
            >
              <circle r={8} />
              <text y={3.5} text-anchor="middle">
                {k + 1}
              </text>
            </g>
          ))
          .reverse()}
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
        {({ tree }) => {
          if (!wasShared(side)) return <Missing>{common("unshared")}</Missing>;
          if (!tree) return <Missing columns={NEEDS}>{t("noTree")}</Missing>;
          if (!tree.spreaders.length) return <Missing>{t("noSpreaders")}</Missing>;
          return <SpreaderTable side={side} spreaders={tree.spreaders} />;
        }}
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
          <th colSpan={2}>{t("reach")}</th>
          <th class="number">{t("direct")}</th>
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
            <td class="number">{count(reach)}</td>
            <td class="reach">
              <i style={{ width: `${(100 * reach) / spreaders[0].reach}%` }} />
            </td>
            <td class="number">{count(direct)}</td>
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
