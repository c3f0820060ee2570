import type { Api } from "../api";

export type SizeBin = Api["SizeBin"];
export type ShapeBin = Api["ShapeBin"];
export type Profile = Api["TreeProfile"];
export type Structure = Api["Structure"];
export type SvfrFit = Api["SvfrFitted"];
export type Measure = Api["ComparedMeasure"];
export type Shape = "structural_virality" | "degree_deviation";
