/** One post: WeSeer's information, prediction, exploration and propagation views, linked by a snapshot. */

import type { ComponentChildren, ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import { param, setParams } from "../address";
import { useApi } from "../api";
import { duration } from "../format";
import { PageHead } from "../ui/layout";
import { Failure, Missing, Waiting } from "../ui/states";
import { Exploration } from "./exploration/Exploration";
import { Without } from "./exploration/Without";
import { Information } from "./Information";
import { OnScreenFirst } from "./OnScreenFirst";
import { PostPicker } from "./PostPicker";
import { Errors } from "./prediction/Errors";
import { Forecasts } from "./prediction/Forecasts";
import { Glyphs } from "./prediction/Glyphs";
import { Infectiousness } from "./prediction/Infectiousness";
import { SafeZone } from "./prediction/SafeZone";
import { Volume } from "./prediction/Volume";
import { Arcs } from "./propagation/Arcs";
import { Channels } from "./propagation/Channels";
import { Portrait } from "./propagation/Portrait";
import { Spreaders, WholeTree } from "./propagation/Tree";
import { SnapshotBar } from "./Snapshot";
import { wasShared } from "./sharers";
import { inputsOf, SECOND_SIDE_CLEARED, type Side, useSide } from "./side";
import { t } from "./strings";
import type { Post } from "./types";
import "./post.css";
import "./prediction/prediction.css";
import "./exploration/exploration.css";
import "./propagation/propagation.css";

type CardKind = ComponentType<{ side: Side }>;

const SHOWING_TRIES: CardKind[] = [SafeZone, Forecasts, Glyphs, Errors, Without];

export function PostPage() {
  const [id, vs, now] = [param("id"), param("vs"), param("now")];
  const first = useApi<Post>(id ? "post" : null, { id, now });
  const second = useApi<Post>(vs && vs !== id ? "post" : null, { id: vs, now });
  const [post, other] = [id, vs].map((wanted) => [first.data, second.data].find((one) => one?.id === wanted));
  const a = useSide(post, "", other !== undefined);
  const b = useSide(other, "vs", true);

  if (!id || first.error) return <Choice error={first.error} />;
  if (!a) return <Waiting />;
  // Two timeframes of one post share its prediction view, and the try that is current there.
  const twins = b?.post === a.post;
  const sides = b ? [a, twins ? { ...b, current: a.current } : b] : [a];
  const posts = twins ? [{ ...a, tag: "" as const, marked: sides.flatMap(({ marked }) => marked) }] : sides;
  return (
    <div class="stack post-page">
      <Cards sides={sides} of={[Information]} />
      <SnapshotBar sides={sides} refresh={() => [first, second].map(({ reload }) => reload())} />
      {second.error && <Failure cause={second.error} />}
      <View title={t("prediction")} hint={t("predictionHint")}>
        <Cards sides={posts} of={[Volume, Infectiousness, SafeZone, Forecasts, Glyphs, Errors]} />
      </View>
      {sides.some(wasShared) ? (
        <>
          <View title={t("exploration")} hint={t("explorationHint")}>
            <Cards sides={sides} of={[Exploration, Without]} />
          </View>
          <View title={t("propagation")} hint={t("propagationHint")}>
            <Cards sides={sides} of={[Arcs, Channels, Portrait, WholeTree, Spreaders]} />
          </View>
        </>
      ) : (
        <Missing>{t("unshared", { age: duration(a.edges.at(-1)) })}</Missing>
      )}
    </div>
  );
}

function Choice({ error }: { error?: string }) {
  const open = (id: string) => setParams({ ...SECOND_SIDE_CLEARED, id, frame: null }, { push: true });
  return (
    <div class="stack post-page">
      <PageHead title={t("onePost")} hint={t("choose")}>
        <PostPicker label={t("find")} onPick={open} />
      </PageHead>
      {error && <Failure cause={error} />}
      {error && param("now") && (
        <p>
          <button type="button" onClick={() => setParams({ now: null }, { push: true })}>
            {t("showLater")}
          </button>
        </p>
      )}
    </div>
  );
}

function View({ title, hint, children }: { title: string; hint: string; children: ComponentChildren }) {
  return (
    <section class="stack" aria-label={title}>
      <header class="view-head">
        <h2>{title}</h2>
        <p>{hint}</p>
      </header>
      {children}
    </section>
  );
}

/** With two sides, each card stands next to its twin. */
function Cards({ sides, of }: { sides: Side[]; of: CardKind[] }) {
  return (
    <div class={sides.length > 1 ? "cards paired" : "cards"}>
      {of.flatMap((kind, row) =>
        sides.map((side, k) => <Card key={`${row} ${k}`} Kind={kind} side={side} />),
      )}
    </div>
  );
}

function Card({ Kind, side }: { Kind: CardKind; side: Side }) {
  const card = useMemo(() => <Kind side={side} />, inputsOf(side, SHOWING_TRIES.includes(Kind)));
  return <OnScreenFirst>{card}</OnScreenFirst>;
}
