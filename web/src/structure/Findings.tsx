import { count, decimal } from "../format";
import { useLog } from "../log";
import { Stat } from "../ui/layout";
import { t } from "./strings";
import type { Structure } from "./types";

export function interval(low: number | null, high: number | null): string {
  return low === null ? "" : t("interval", { low: decimal(low), high: decimal(high) });
}

/** The headline figures, each with its 95% interval, and the verdict on θ. */
export function Findings({ structure: { profile, sizes, rrt, inferred } }: { structure: Structure }) {
  const log = useLog();
  return (
    <section class="card structure-findings">
      <dl class="stats">
        <Stat
          label={t(inferred ? "inferredTrees" : log.views ? "viewTrees" : "shareTrees")}
          value={count(profile.trees)}
          detail={t("meanSize", { size: count(profile.mean_size) })}
        />
        {"likelihood" in sizes && (
          <Stat
            label={t("exponent")}
            value={decimal(sizes.likelihood.value)}
            detail={t("exponentFrom", {
              interval: interval(sizes.likelihood.low, sizes.likelihood.high),
              size: count(sizes.likelihood.smallest),
            })}
          />
        )}
        {"theta" in rrt && (
          <>
            <Stat
              label={t("thetaLikelihood")}
              value={decimal(rrt.theta)}
              detail={interval(rrt.theta_low, rrt.theta_high)}
            />
            <Stat
              label={t("thetaCurves")}
              value={decimal(rrt.curve_theta)}
              detail={interval(rrt.curve_theta_low, rrt.curve_theta_high)}
            />
            <Stat label={t("mode")} value={t.named(rrt.mode)} />
          </>
        )}
      </dl>
      <p>{"missing" in rrt ? rrt.missing : rrt.verdict}</p>
    </section>
  );
}
