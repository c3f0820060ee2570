import { t } from "../shell/strings";
import { PageHead } from "../ui/layout";

export function RankingPage() {
  return <PageHead title={t("ranking")} />;
}
