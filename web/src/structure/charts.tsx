/** The log's sizes and shapes over the models'. The log is drawn in ink, and each model in its colour. */

import { extent } from "d3-array";
import { scaleLinear, scaleLog } from "d3-scale";
import { area, line } from "d3-shape";
import { AxisBottom, AxisLeft } from "../charts/axes";
import { ChartCard } from "../charts/ChartCard";
import type { LegendItem } from "../charts/Legend";
import { Tip, type TipRow, tip } from "../charts/tooltip";
import { count, decimal } from "../format";
import { t } from "./strings";
import type { Profile, Shape, ShapeBin, SizeBin, Structure } from "./types";

const RRT_COLOR = "var(--blue)";
const SVFR_COLOR = "var(--red)";

const HEIGHT = 330;
const MARGIN = { top: 24, right: 10, bottom: 38, left: 40 };
const BOTTOM = HEIGHT - MARGIN.bottom;
const TALLEST_LINEAR = 15;
const INK = "var(--ink)";
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/** The extent of the positive values, widened by a factor at both ends. */
export function padded(values: number[], factor: number): [number, number] {
  const [low = 1, high = 1] = extent(values.filter((value) => value > 0));
  return [low / factor, high * factor];
}

/** 0.01, or 10⁻⁴ where it is smaller. */
export function probability(value: number): string {
  const power = -Math.log10(value);
  if (power <= 3 || Math.abs(power - Math.round(power)) > 1e-9)
    return power > 3 ? value.toExponential(0) : decimal(value);
  return `10⁻${[...String(Math.round(power))].map((digit) => SUPERSCRIPTS[Number(digit)]).join("")}`;
}

/** What a saved picture must say about its trees. */
export function captionOf({ inferred }: Structure): string | undefined {
  return inferred ? t("inferredTrees") : undefined;
}

/** One bin of the log, with a target that is easier to hit than its dot. */
function Dot({ x, y, bin, rows }: { x: number; y: number; bin: SizeBin | ShapeBin; rows: TipRow[] }) {
  const title = t("sizeRange", { low: count(bin.low), high: count(bin.high) });
  return (
    <g class="log-point" tabindex={0} {...tip(() => <Tip title={title} rows={rows} />)}>
      <circle cx={x} cy={y} r={9} fill="transparent" />
      <circle cx={x} cy={y} r={3.5} fill={INK} stroke="var(--surface)" />
    </g>
  );
}

export function SizeChart({ structure, svfr }: { structure: Structure; svfr?: Profile }) {
  const data = structure.profile.sizes;
  const model = svfr?.sizes ?? [];
  const law =
    "missing" in structure.sizes ? [] : structure.sizes.lines.filter(({ fit }) => fit === "power law");
  const legend: LegendItem[] = [
    { label: t("log"), color: INK, mark: "dot" },
    ...(law.length ? [{ label: t("powerLaw"), color: "var(--grey)", mark: "dash" as const }] : []),
    { label: "SVFR", color: SVFR_COLOR },
  ];
  return (
    <ChartCard name="sizes" title={t("sizes")} hint={t("sizesHint")} legend={legend}>
      {(width) => {
        const sizes = [...data, ...model].map((bin) => bin.size);
        const densities = [...data, ...model].map((bin) => bin.density);
        const x = scaleLog(padded(sizes, 1.3), [MARGIN.left, width - MARGIN.right]);
        const y = scaleLog(padded(densities, 2), [BOTTOM, MARGIN.top]).clamp(true);
        return (
          <svg width={width} height={HEIGHT} role="img" aria-label={t("sizes")}>
            <AxisLeft
              scale={y}
              at={MARGIN.left}
              gridTo={width - MARGIN.right}
              format={probability}
              label={t("density")}
            />
            <AxisBottom scale={x} at={BOTTOM} gridTo={MARGIN.top} label={t("sizeAxis")} />
            <g fill="none" stroke-width={1.8}>
              <path
                d={line()(law.map((bin) => [x(bin.size), y(bin.density ?? 0)])) ?? ""}
                stroke="var(--grey)"
                stroke-dasharray="4 3"
              />
              <path
                data-series="svfr"
                d={line()(model.map((bin) => [x(bin.size), y(bin.density)])) ?? ""}
                stroke={SVFR_COLOR}
              />
            </g>
            {data.map((bin) => (
              <Dot
                key={bin.low}
                x={x(bin.size)}
                y={y(bin.density)}
                bin={bin}
                rows={[
                  [t("trees"), count(bin.count)],
                  [t("density"), bin.density.toPrecision(2)],
                ]}
              />
            ))}
          </svg>
        );
      }}
    </ChartCard>
  );
}

interface ShapeProps {
  shape: Shape;
  structure: Structure;
  rrt?: { theta: number; curves: ShapeBin[] };
  svfr?: Profile;
}

export function ShapeChart({ shape, structure, rrt, svfr }: ShapeProps) {
  const data = structure.profile.curves;
  const below = (bin: ShapeBin) => bin[shape] - bin[`${shape}_sd`];
  const above = (bin: ShapeBin) => bin[shape] + bin[`${shape}_sd`];
  const band = rrt?.curves ?? [];
  const legend: LegendItem[] = [
    { label: t("log"), color: INK, mark: "dot" },
    { label: `RRT, θ = ${decimal(rrt?.theta)}`, color: RRT_COLOR },
    { label: "SVFR", color: SVFR_COLOR },
    { label: t("spread"), color: "var(--ink-3)", mark: "band" },
  ];
  const missing = !data.length && t("tooSmall");
  return (
    <ChartCard
      name={shape}
      title={t(shape)}
      hint={t(`${shape}_hint`)}
      caption={captionOf(structure)}
      {...{ legend, missing }}
    >
      {(width) => {
        const drawn = [...data, ...band];
        const sizes = drawn.map((bin) => bin.size);
        const [smallest, largest] = padded(sizes, 1.15);
        const x = scaleLog([smallest, largest], [MARGIN.left, width - MARGIN.right]);
        const model = (svfr?.curves ?? []).filter((bin) => smallest <= bin.size && bin.size <= largest);
        const values = [...drawn.map(above), ...[...drawn, ...model].map((bin) => bin[shape])];
        const y =
          shape === "degree_deviation" || Math.max(...values) > TALLEST_LINEAR
            ? scaleLog(padded(values, 1.3), [BOTTOM, MARGIN.top])
            : scaleLinear([1, Math.max(...values)], [BOTTOM, MARGIN.top]).nice(6);
        const floored = (value: number) => y(Math.max(value, y.domain()[0]));
        const xOf = (bin: ShapeBin) => x(bin.size);
        const spread = area<ShapeBin>()
          .x(xOf)
          .y0((bin) => floored(below(bin)))
          .y1((bin) => y(above(bin)));
        const mean = line(xOf, (bin) => y(bin[shape]));
        return (
          <svg width={width} height={HEIGHT} role="img" aria-label={t(shape)}>
            <AxisLeft scale={y} at={MARGIN.left} gridTo={width - MARGIN.right} label={t(`${shape}_axis`)} />
            <AxisBottom scale={x} at={BOTTOM} gridTo={MARGIN.top} label={t("sizeAxis")} />
            <path d={spread(band) ?? ""} fill={RRT_COLOR} opacity={0.16} />
            <g fill="none" stroke-width={1.8}>
              <path data-series="rrt" d={mean(band) ?? ""} stroke={RRT_COLOR} />
              <path data-series="svfr" d={mean(model) ?? ""} stroke={SVFR_COLOR} />
            </g>
            <path
              d={data.map((bin) => `M${xOf(bin)} ${floored(below(bin))}V${y(above(bin))}`).join("")}
              stroke={INK}
              stroke-width={3}
              opacity={0.18}
            />
            {data.map((bin) => (
              <Dot
                key={bin.size}
                x={xOf(bin)}
                y={y(bin[shape])}
                bin={bin}
                rows={[
                  [t("trees"), count(bin.trees)],
                  [t(shape), `${bin[shape].toFixed(2)} ± ${bin[`${shape}_sd`].toFixed(2)}`],
                ]}
              />
            ))}
          </svg>
        );
      }}
    </ChartCard>
  );
}
