import { useContext, useLayoutEffect, useMemo } from "preact/hooks";
import { param, setParams } from "../address";
import { apiUrl, usePacedApi } from "../api";
import { count, duration } from "../format";
import { useFeed } from "../live/feed";
import { type LogSummary, ShowSizeContext, useLog } from "../log";
import { isByPrior, modelName } from "../models";
import { Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { PageHead } from "../ui/layout";
import { MeasureSelect } from "../ui/MeasureSelect";
import { Loaded, Notes } from "../ui/states";
import { readingNote } from "./cells";
import { FILTERS, Filters } from "./Filters";
import { unavailableFlags } from "./Flags";
import { RankingTable } from "./RankingTable";
import { t } from "./strings";
import { TimeControl } from "./TimeControl";
import type { Ranking } from "./types";
import "./ranking.css";
import "./narrow.css";

const ASKED = ["now", "model", "top", "sort", "passing", ...FILTERS];
/** Fetched ahead, the quickest first. */
const ORDERS = ["observed", "forecast", "newest", null].map((sort) => ({ sort }));
const EXPORTS = { csv: "CSV", xlsx: "Excel" };

export function RankingPage() {
  const log = useLog();
  const params = Object.fromEntries(ASKED.map((name) => [name, param(name)]));
  const likely = params.search ? [{ search: null }] : ORDERS;
  const { feed } = useFeed();
  const fetched = usePacedApi<Ranking>(
    "ranking",
    params,
    log.live ? { revision: params.now ? undefined : feed?.revision } : { ahead: likely },
  );
  const ranking = fetched.data;
  const openedEarlier = log.dated && !log.live && !params.now && !ranking?.latest;
  const unlearned = ranking?.model !== "prior" && isByPrior(ranking?.rows[0]);
  const following = params.now ? undefined : ranking;

  const showSize = useContext(ShowSizeContext);
  useLayoutEffect(() => {
    showSize(following?.store);
    return () => showSize();
  }, [following]);

  // Drawn again only for a new reply, which keeps dragging the time control smooth.
  const table = useMemo(
    () => ranking && (ranking.rows.length ? <RankingTable ranking={ranking} /> : <Empty ranking={ranking} />),
    [ranking],
  );

  return (
    <>
      <PageHead
        title={t("title")}
        hint={
          ranking
            ? t("hint", { growing: count(ranking.growing), horizon: duration(ranking.horizon) })
            : "\u00a0"
        }
      >
        <MeasureSelect />
        <Select
          label={t("model")}
          value={params.model ?? log.models[0]}
          options={log.models.map((model) => [model, modelName(model)])}
          onChange={(model) => setParams({ model })}
        />
        {Object.entries(EXPORTS).map(([format, name]) => (
          <a
            key={format}
            class="button"
            download
            href={apiUrl(`ranking.${format}`, {
              ...params,
              now: log.live && !params.now ? null : ranking?.now,
            })}
            aria-label={t("exportAs", { format: name })}
          >
            <Icon name="download" />
            {name}
          </a>
        ))}
      </PageHead>
      {ranking && <TimeControl ranking={ranking} busy={fetched.loading} />}
      {ranking && (
        <Notes
          notes={[
            openedEarlier && t("openedEarlier"),
            unlearned && t("unlearned"),
            readingNote(ranking.rows),
            ...ranking.notes,
          ]}
        />
      )}
      <section class="card flush ranking-card">
        <Filters choices={ranking?.choices ?? {}} />
        <Loaded from={fetched} label={t("working")}>
          {() => table}
        </Loaded>
      </section>
      {ranking && <Notes notes={caveats(ranking, log)} />}
    </>
  );
}

function Empty({ ranking }: { ranking: Ranking }) {
  if (!ranking.growing)
    return <p class="state">{t("noneGrowing", { horizon: duration(ranking.horizon) })}</p>;
  return (
    <div class="state">
      <p>{t("noneMatching")}</p>
      <button
        type="button"
        onClick={() => setParams(Object.fromEntries(FILTERS.map((name) => [name, null])))}
      >
        {t("clear")}
      </button>
    </div>
  );
}

function caveats({ rows }: Ranking, log: LogSummary) {
  const flags = log.has_events && unavailableFlags(log.columns);
  const pointOnly = rows.length > 0 && rows[0].low === null;
  return [pointOnly && t("noRange"), flags && t("flagsNeed", { flags })];
}
