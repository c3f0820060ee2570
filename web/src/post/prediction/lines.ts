/** The four models that the forecasts and their errors are drawn for, in one shape. */

import { modelColor, modelName } from "../../models";
import type { Side } from "../side";
import type { Maybe } from "../types";

export interface ModelLine {
  model: string;
  label: string;
  color: string;
  frames: { forecast: Maybe; supercritical?: boolean | null; ape2: Maybe }[];
}

export function modelLines({ post, current, course }: Side): ModelLine[] {
  const frames: Record<string, ModelLine["frames"]> = {
    seismic: post.frames.map((one) => ({
      forecast: one.seismic,
      supercritical: one.seismic_supercritical,
      ape2: one.seismic_ape2,
    })),
    speed: post.frames.map((one) => ({
      forecast: one.speed_forecast,
      supercritical: one.speed_supercritical,
      ape2: one.speed_ape2,
    })),
    weseer: current.frames,
    ...(course.data && { [course.data.model]: course.data.frames }),
  };
  return Object.keys(frames).map((model) => ({
    model,
    label: modelName(model),
    color: modelColor(model),
    frames: frames[model],
  }));
}
