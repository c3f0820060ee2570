import { numberParam, param, setParams } from "../address";
import { type Api, useApi, usePacedApi } from "../api";
import { count, decimal } from "../format";
import { Slider } from "../ui/controls";
import { CardHead, PageHead } from "../ui/layout";
import { Failure, Loaded, Missing, Notes } from "../ui/states";
import { ShapeChart, SizeChart } from "./charts";
import { Findings } from "./Findings";
import { Groups } from "./Groups";
import { SvfrControls, svfrSetting } from "./SvfrControls";
import { t } from "./strings";
import type { Profile, Structure } from "./types";
import "./structure.css";

const WECHAT_THETA = 1.2;
const HIGHEST_THETA = 4;
const BAND_SIZES = [100, 200_000];

export function StructurePage() {
  const fetched = useApi<Structure | Api["Unavailable"]>("structure");
  return (
    <>
      <PageHead title={t("title")} hint={t("hint")} />
      <Loaded from={fetched} label={t("working")}>
        {(structure) =>
          "missing" in structure ? (
            <section class="card">
              <Missing>{structure.missing}</Missing>
            </section>
          ) : (
            <Measured structure={structure} />
          )
        }
      </Loaded>
    </>
  );
}

function Measured({ structure }: { structure: Structure }) {
  const { profile, sizes, rrt: fit } = structure;
  const shaped = profile.curves.length > 0;
  const fitted =
    "theta" in fit ? Math.min(HIGHEST_THETA, Math.max(0, Number(fit.curve_theta.toFixed(2)))) : undefined;
  const theta = numberParam("theta") ?? fitted ?? WECHAT_THETA;
  const largest = Math.min(BAND_SIZES[1], Math.max(BAND_SIZES[0], structure.largest));
  const rrt = usePacedApi<Api["RrtCurves"]>(shaped ? "structure/rrt" : null, { theta, largest });
  const svfr = usePacedApi<Profile>("structure/svfr", { ...svfrSetting(), min_size: structure.smallest });
  const notes = [
    ...structure.notes.filter((note) => note !== structure.no_shapes),
    "missing" in sizes ? sizes.missing : sizes.verdict,
    svfr.data?.sizes.every(({ low }) => low < structure.smallest) &&
      t("noSvfr", { size: count(structure.smallest) }),
  ];
  const error = rrt.error ?? svfr.error;
  return (
    <>
      <Findings structure={structure} />
      <div class="columns structure-charts" aria-busy={rrt.loading || svfr.loading}>
        <SizeChart structure={structure} svfr={svfr.data} />
        {!structure.no_shapes &&
          (["structural_virality", "degree_deviation"] as const).map((shape) => (
            <ShapeChart key={shape} shape={shape} structure={structure} rrt={rrt.data} svfr={svfr.data} />
          ))}
      </div>
      {error && <Failure cause={error} />}
      <div class="structure-models">
        <SvfrControls />
        {shaped && (
          <section class="card model-controls rrt">
            <CardHead title={t("rrt")} hint={t("rrtHint")} />
            <div class="sliders">
              <Slider
                label={t("theta")}
                value={theta}
                min={0}
                max={Math.max(2.5, fitted ?? 0)}
                step={0.01}
                format={decimal}
                onChange={(theta) => setParams({ theta })}
              />
            </div>
            {fitted !== undefined && param("theta") && (
              <button type="button" class="small verdict" onClick={() => setParams({ theta: null })}>
                {t("fitted")}
              </button>
            )}
          </section>
        )}
      </div>
      <Notes notes={notes} />
      <Groups structure={structure} />
    </>
  );
}
