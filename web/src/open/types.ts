import type { Api } from "../api";

export type Corrections = Api["Corrections"] & Required<Pick<Api["Corrections"], "roles" | "columns">>;
export type Role = Corrections["roles"][number];
export type Reading = Api["UploadReading"];
export type TableMatch = Api["TableMatch"];
export type Option = Api["Option"];

/** The files on the server, and what the user has said about them. */
export type Draft = Api["UploadedFiles"] & { corrections: Corrections };

export interface Correcting {
  reading: Reading;
  corrections: Corrections;
  onChange: (changes: Partial<Corrections>) => void;
}
