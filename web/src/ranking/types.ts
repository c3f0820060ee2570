import type { Api } from "../api";

export type Flag = Api["Flag"];
export type FlagCode = Flag["code"];
export type Row = Api["RankingRow"];
export type Ranking = Api["Ranking"];
export type Replay = Api["ReplaySteps"];
