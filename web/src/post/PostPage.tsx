/** One post: its forecast, then WeSeer's prediction, exploration and propagation views of one timeframe. */

import { param, setParams } from "../address";
import { PageHead } from "../ui/layout";
import { Failure, Waiting } from "../ui/states";
import { Answer } from "./answer/Answer";
import { EXPLORATION, LeftOut, PREDICTION, PROPAGATION, View } from "./cards";
import { PostPicker } from "./PostPicker";
import { SnapshotBar } from "./Snapshot";
import { NO_SELECTION, SECOND_SIDE_CLEARED } from "./side";
import { t } from "./strings";
import { useSides } from "./useSides";
import { common } from "./words";
import "./post.css";
import "./answer/answer.css";
import "./prediction/prediction.css";
import "./exploration/exploration.css";
import "./propagation/propagation.css";

export function PostPage() {
  const { sides: own, error, lacksSecond, busy } = useSides();
  const [a, b] = own;
  if (!param("id") || error) return <Choice error={error} />;
  if (!a) return <Waiting />;

  // Two timeframes of one post share its prediction view, and the try that is current there.
  const twins = b?.post === a.post;
  const sides = twins ? [a, { ...b, current: a.current }] : own;
  const posts = twins ? [{ ...a, tag: "" as const, marked: sides.flatMap(({ marked }) => marked) }] : sides;
  return (
    <div class="stack post-page" data-revision={a.post.revision}>
      <div hidden aria-busy={busy} />
      <Answer sides={sides} />
      <SnapshotBar sides={sides} />
      {lacksSecond && <Failure cause={t("noSecond", { id: param("vs") ?? "" })} />}
      <View title={t("prediction")} hint={t("predictionHint")} sides={posts} cards={PREDICTION} />
      <View title={t("exploration")} hint={t("explorationHint")} sides={sides} cards={EXPLORATION} />
      <View title={t("propagation")} hint={t("propagationHint")} sides={sides} cards={PROPAGATION} />
      <LeftOut sides={sides} />
    </div>
  );
}

function Choice({ error }: { error?: string }) {
  const open = (id: string) =>
    setParams({ ...SECOND_SIDE_CLEARED, ...NO_SELECTION, id, frame: null }, { push: true });
  return (
    <div class="stack post-page">
      <PageHead title={t("onePost")} hint={t("choose")}>
        <PostPicker label={t("find")} onPick={open} />
      </PageHead>
      {error && <Failure cause={error} />}
      {error && param("now") && (
        <p>
          <button type="button" onClick={() => setParams({ now: null }, { push: true })}>
            {common("showLater")}
          </button>
        </p>
      )}
    </div>
  );
}
