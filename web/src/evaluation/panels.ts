import { scaleBand } from "d3-scale";

const NARROWEST = 89;

/** Side-by-side panels, one per model, to the right of a shared axis. On a phone they scroll. */
export function modelPanels(models: string[], left: number, room: number) {
  const width = Math.max(room, left + NARROWEST * models.length);
  const band = scaleBand(models, [left, width]).paddingInner(0.12);
  return { leftOf: (model: string) => band(model) ?? left, panelWidth: band.bandwidth(), width };
}
