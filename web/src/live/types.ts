import type { Api } from "../api";

export const MARKS = ["watch", "promote", "check", "dismissed"] as const;

export type Named = Pick<Row, "cascade" | "title" | "link">;
export type Row = Api["LiveRow"];
export type Marking = Api["Marking"];
export type Rule = Required<Api["AlertRule"]>;
export type Alert = Api["Alert"];
export type DayList = Api["DayList"];
/** One server-sent event. */
export type Feed = Api["Feed"];
