export interface SizeBin {
  low: number;
  high: number;
  size: number;
  count: number;
  density: number;
}

export type Shape = "structural_virality" | "degree_deviation";

export type ShapeBin = { size: number; trees: number; low?: number; high?: number } & Record<
  Shape | `${Shape}_sd`,
  number
>;

export interface Profile {
  trees: number;
  mean_size: number | null;
  sizes: SizeBin[];
  curves: ShapeBin[];
}

/** A fitted value by its name, with the ends of its interval. */
export type Estimates<Name extends string> = Record<Name, number> &
  Record<`${Name}_${"low" | "high"}`, number | null>;

export type RrtFit = Estimates<"theta" | "curve_theta"> & {
  mode: string;
  estimates_agree: boolean;
  trees: number;
  verdict: string;
};

export type SvfrFit = Estimates<"beta" | "alpha" | "gamma"> & {
  fits_well: boolean;
  size_gap: number;
  verdict: string;
};

export interface SizeFit {
  likelihood: { value: number; low: number; high: number; smallest: number; largest: number };
  verdict: string;
  lines: { fit: string; size: number; density: number }[];
}

export interface Structure {
  profile: Profile;
  smallest: number;
  largest: number;
  sizes: SizeFit | { missing: string };
  rrt: RrtFit | { missing: string };
  notes: string[];
}
