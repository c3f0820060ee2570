/** WeSeer's cards by view, each with what it needs of the log. */

import { group } from "d3-array";
import type { ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import { CardHead } from "../ui/layout";
import { Missing, Notes } from "../ui/states";
import { Exploration } from "./exploration/Exploration";
import { t as exploration } from "./exploration/strings";
import { Without } from "./exploration/Without";
import { OnScreenFirst } from "./OnScreenFirst";
import { Errors } from "./prediction/Errors";
import { Forecasts } from "./prediction/Forecasts";
import { Glyphs } from "./prediction/Glyphs";
import { Infectiousness } from "./prediction/Infectiousness";
import { SafeZone } from "./prediction/SafeZone";
import { t as prediction } from "./prediction/strings";
import { Volume } from "./prediction/Volume";
import { Arcs } from "./propagation/Arcs";
import { Channels } from "./propagation/Channels";
import { Portrait, TRAITS } from "./propagation/Portrait";
import { t as propagation } from "./propagation/strings";
import { Spreaders, WholeTree } from "./propagation/Tree";
import { type EventSide, hasEvents, inputsOf, type Side } from "./side";
import { t } from "./strings";
import type { Maybe, Post } from "./types";
import { listed, titled } from "./words";

/** Why a side cannot fill a card, or false if it can. */
type Lack = (side: Side) => string | false;

interface Card {
  Kind: ComponentType<{ side: EventSide }>;
  title: () => string;
  lacks: Lack;
  /** Whether it is redrawn for another try or selection. */
  tries?: boolean;
}

const events =
  (more: (side: EventSide) => string | false = () => false): Lack =>
  (side) =>
    hasEvents(side) ? more(side) : t("onlyTotals");
const people = (more: (side: EventSide) => string | false = () => false) =>
  events((side) => (side.events.timeline.at(-1)?.observed ? more(side) : t("noneYet")));
const traits = (...names: string[]) =>
  people(
    ({ events }) =>
      !names.some((name) => events.traits.includes(name)) && t("noColumn", { names: names.join(" / ") }),
  );
const size = ({ age, horizon }: Post, known: Maybe) =>
  known === null ? t(age < horizon ? "growing" : "noSize") : known === 0 && t("noneYet");

const exposed = events(
  ({ events }) => events.timeline.every((one) => one.infectiousness === null) && t("unexposed"),
);
const linked = people(({ events }) => !events.linked && t("noTree"));
const anySize = events(({ post }) => size(post, post.final_size || post.day_size));
const always = () => false as const;

export const PREDICTION: Card[] = [
  { Kind: Volume, title: () => prediction("volume"), lacks: always },
  { Kind: Infectiousness, title: () => prediction("infectiousness"), lacks: exposed },
  { Kind: SafeZone, title: () => prediction("safeZone"), lacks: events(), tries: true },
  { Kind: Forecasts, title: () => prediction("forecasts"), lacks: always, tries: true },
  { Kind: Glyphs, title: () => prediction("glyphs"), lacks: anySize, tries: true },
  {
    Kind: Errors,
    title: () => prediction("errors"),
    lacks: ({ post }) => size(post, post.final_size),
    tries: true,
  },
];
export const EXPLORATION: Card[] = [
  { Kind: Exploration, title: () => exploration("title"), lacks: people(), tries: true },
  { Kind: Without, title: () => exploration("without"), lacks: people(), tries: true },
];
export const PROPAGATION: Card[] = [
  { Kind: Arcs, title: () => propagation("arcs"), lacks: people() },
  { Kind: Channels, title: () => propagation("channels"), lacks: traits("channel", "parent_channel") },
  { Kind: Portrait, title: () => propagation("portrait"), lacks: traits(...TRAITS) },
  { Kind: WholeTree, title: () => propagation("tree"), lacks: linked },
  { Kind: Spreaders, title: () => propagation("spreaders"), lacks: linked },
];

function fillable(sides: Side[]) {
  return ({ lacks }: Card) => sides.some((side) => !lacks(side));
}

/** A view, unless none of its cards can be filled. With two sides, each card stands next to its twin. */
export function View(props: { title: string; hint: string; sides: Side[]; cards: Card[] }) {
  const { title, hint, sides } = props;
  const cards = props.cards.filter(fillable(sides));
  if (!cards.length) return null;
  return (
    <section class="stack" aria-label={title}>
      <header class="view-head">
        <h2>{title}</h2>
        <p>{hint}</p>
      </header>
      <div class={sides.length > 1 ? "cards paired" : "cards"}>
        {cards.flatMap((card) =>
          sides.map((side, k) => <Drawn key={`${card.title()} ${k}`} {...{ card, side }} />),
        )}
      </div>
    </section>
  );
}

function Drawn({ card: { Kind, title, lacks, tries = false }, side }: { card: Card; side: Side }) {
  const drawn = useMemo(() => <Kind side={side as EventSide} />, inputsOf(side, tries));
  const lack = lacks(side);
  if (!lack) return <OnScreenFirst post={side.post}>{drawn}</OnScreenFirst>;
  return (
    <section class="card unfilled">
      <CardHead title={titled(side, title())} />
      <Missing>{t("because", { reason: lack })}</Missing>
    </section>
  );
}

/** One line for all the cards that are left out, by their reasons. */
export function LeftOut({ sides }: { sides: Side[] }) {
  const absent = [...PREDICTION, ...EXPLORATION, ...PROPAGATION].filter((card) => !fillable(sides)(card));
  const reasons = group(absent, ({ lacks }) => lacks(sides[0]) as string);
  const totals = reasons.delete(t("onlyTotals"));
  const parts = Array.from(reasons, ([reason, cards]) =>
    t("part", { names: listed(cards.map(({ title }) => t("quoted", { name: title() }))), reason }),
  );
  const others = parts.length && t("notShown", { parts: parts.join(t("semicolon")) });
  return <Notes notes={[[totals && t("needEvents"), others].filter(Boolean).join(" ")]} />;
}
