import { scaleBand } from "d3-scale";

/** Side-by-side panels, one per model, to the right of a shared axis. */
export function modelPanels(models: string[], left: number, width: number) {
  const band = scaleBand(models, [left, width]).paddingInner(0.12);
  return { leftOf: (model: string) => band(model) ?? left, panelWidth: band.bandwidth() };
}
