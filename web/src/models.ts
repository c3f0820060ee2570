/** Each model keeps one name and one colour on every page. */

import { strings } from "./i18n";

export const modelName = strings({
  ripple: ["Ripple", "Ripple"],
  prior: ["Prior", "先验模型"],
  seismic: ["SEISMIC", "SEISMIC"],
  "seismic-tuned": ["SEISMIC, tuned", "SEISMIC 调优"],
  speed: ["Speed", "速度修正"],
  weseer: ["WeSeer", "WeSeer"],
  growth: ["Growth baseline", "增长基线"],
  typical: ["Typical baseline", "典型值基线"],
  linear: ["Linear baseline", "线性基线"],
  boosted: ["Boosted trees", "提升树基线"],
  file: ["Model file", "模型文件"],
}).named;

export function modelColor(model: string): string {
  return `var(--model-${CSS.escape(model)}, var(--model-file))`;
}

/** The prior stands in for a model that has yet to learn, and in an alert for one that gives no probability. */
export function isByPrior(forecast?: { learned_from?: string | null }): boolean {
  return forecast?.learned_from === "built-in prior";
}
