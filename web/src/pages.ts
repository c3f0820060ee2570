import type { ComponentType } from "preact";
import { EvaluationPage } from "./evaluation/EvaluationPage";
import { DaysPage } from "./live/DaysPage";
import { LivePage } from "./live/LivePage";
import { t as liveWords } from "./live/strings";
import type { Overview } from "./log";
import { OpenPage } from "./open/OpenPage";
import { PostPage } from "./post/PostPage";
import { t as postWords } from "./post/strings";
import { RankingPage } from "./ranking/RankingPage";
import { t } from "./shell/strings";
import { StructurePage } from "./structure/StructurePage";

export interface Page {
  /** Its name in the address: `?page=ranking`. */
  name: string;
  title: () => string;
  view: ComponentType;
  /** Whether the top bar offers it. The default is wherever a log is open. */
  offered?: (log: Overview["log"]) => boolean;
}

/** In the order of the top bar. */
export const PAGES: Page[] = [
  { name: "ranking", title: () => t("ranking"), view: RankingPage },
  { name: "post", title: () => postWords("onePost"), view: PostPage, offered: () => false },
  { name: "live", title: () => liveWords("live"), view: LivePage, offered: (log) => !!log?.live },
  { name: "days", title: () => liveWords("days"), view: DaysPage, offered: (log) => !!log?.live },
  { name: "evaluation", title: () => t("evaluation"), view: EvaluationPage },
  { name: "structure", title: () => t("structure"), view: StructurePage },
  { name: "open", title: () => t("open"), view: OpenPage, offered: (log) => !log?.live },
];
