/** Short names for the replies of /api/post. Ages are in seconds, and null is unknown or infinite. */

import type { Api } from "../api";

export type Maybe = number | null;
export type Post = Api["PostOverview"];
export type About = Pick<Post, "id" | "revision" | "age" | "horizon">;
export type Answer = Api["PostAnswer"];
export type Usual = Api["PostUsual"];
export type Try = Api["DegreeTry"];
export type Timeframe = Api["PostTimeframe"];
export type Changes = Api["DotGroup"];
export type Dot = Api["Dot"];
export type Person = Api["Person"];
export type Arc = Api["Arc"];
export type Trait = Api["TraitCounts"];
export type Spreader = Api["Spreader"];
export type Tree = Api["DrawnTree"];
