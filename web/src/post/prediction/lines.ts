/** The models that the forecasts and their errors are drawn for, in one shape: the papers', and the chosen. */

import { modelColor, modelName } from "../../models";
import { hasEvents, type Side } from "../side";
import type { Maybe } from "../types";

export interface ModelLine {
  model: string;
  label: string;
  color: string;
  frames: { forecast: Maybe; supercritical?: boolean | null; ape2: Maybe }[];
}

export function modelLines(side: Side): ModelLine[] {
  const frames: Record<string, ModelLine["frames"]> = {};
  if (hasEvents(side)) {
    for (const model of ["seismic", "speed"] as const) {
      frames[model] = side.events.timeline.map((one) => ({
        forecast: model === "speed" ? one.speed_forecast : one.seismic,
        supercritical: one[`${model}_supercritical`],
        ape2: one[`${model}_ape2`],
      }));
    }
    frames.weseer = side.current.frames;
  }
  const chosen = side.forecasts.data;
  if (chosen) frames[chosen.model] ??= chosen.frames;
  return Object.keys(frames).map((model) => ({
    model,
    label: modelName(model),
    color: modelColor(model),
    frames: frames[model],
  }));
}
