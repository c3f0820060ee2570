import { useEffect, useState } from "preact/hooks";
import { numberParam, setParams } from "../address";
import { useApi } from "../api";
import { decimal } from "../format";
import { useLog } from "../log";
import { Slider } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { Failure, Meter } from "../ui/states";
import { interval } from "./Findings";
import { t } from "./strings";
import type { SvfrFit } from "./types";

/** Each starts at the value found for WeChat. */
const SLIDERS = {
  beta: { start: 0.3, min: 0.001, max: 1, step: 0.001 },
  alpha: { start: 0.8, min: 0, max: 3, step: 0.01 },
  gamma: { start: 0.091, min: 0.001, max: 1, step: 0.001 },
};
const NAMES = ["beta", "alpha", "gamma"] as const;
const SYMBOLS = { beta: "β", alpha: "α", gamma: "γ" };

type Setting = Record<(typeof NAMES)[number], number>;

export function svfrSetting(): Setting {
  return Object.fromEntries(NAMES.map((name) => [name, numberParam(name) ?? SLIDERS[name].start])) as Setting;
}

export function SvfrControls() {
  const log = useLog();
  const setting = svfrSetting();
  const [asked, setAsked] = useState<number>();
  const fetched = useApi<SvfrFit>(
    asked === undefined ? null : "structure/svfr-fit",
    { gamma: asked },
    { body: {} },
  );
  const fit = fetched.loading ? undefined : fetched.data;
  useEffect(() => {
    if (fit)
      setParams(
        Object.fromEntries(
          NAMES.map((name) => [name, Math.max(SLIDERS[name].min, Number(fit[name].toPrecision(3)))]),
        ),
      );
  }, [fit]);
  const start = () => {
    setAsked(setting.gamma);
    fetched.reload();
  };

  return (
    <section class="card model-controls svfr">
      <CardHead title={t("svfr")} hint={t("svfrHint")}>
        {fetched.loading && <Meter progress={fetched.progress} />}
        <button
          type="button"
          class="primary"
          disabled={fetched.loading}
          title={log.views ? undefined : t("givenGamma")}
          onClick={start}
        >
          {t(fetched.loading ? "fitting" : "fit")}
        </button>
      </CardHead>
      <div class="sliders">
        {NAMES.map((name) => (
          <Slider
            key={name}
            label={t(name)}
            value={setting[name]}
            {...SLIDERS[name]}
            format={decimal}
            onChange={(value) => setParams({ [name]: value })}
          />
        ))}
      </div>
      {fetched.error && <Failure cause={fetched.error} />}
      {fit && (
        <p class="row verdict" role="status">
          <span class={`badge ${fit.fits_well ? "good" : "warn"}`}>
            {t(fit.fits_well ? "fitsWell" : "fitsPoorly")}
          </span>
          {NAMES.filter((name) => fit[`${name}_low`] !== null).map((name) => (
            <span
              key={name}
            >{`${SYMBOLS[name]} ${decimal(fit[name])} (${interval(fit[`${name}_low`], fit[`${name}_high`])})`}</span>
          ))}
          <span class="muted">{fit.verdict}</span>
        </p>
      )}
    </section>
  );
}
