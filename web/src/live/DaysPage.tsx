import { extent, median } from "d3-array";
import { scaleLog } from "d3-scale";
import { useRef } from "preact/hooks";
import { param, setParams } from "../address";
import { type Api, apiUrl, useApi } from "../api";
import { ticksOf } from "../charts/axes";
import { Legend } from "../charts/Legend";
import { compact, count, duration, moment, percent, signedPercent, zoneName } from "../format";
import { measureWords } from "../i18n";
import { modelColor } from "../models";
import { CountCell, ForecastCell } from "../ranking/cells";
import { Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { CardHead, PageHead, Stat } from "../ui/layout";
import { Loaded } from "../ui/states";
import { PostCell, PostLink } from "./cells";
import { useFeed } from "./feed";
import { MarkButton } from "./marks";
import { t } from "./strings";
import type { DayList } from "./types";

const WIDTH = 240;
const MARGIN = 8;

type Listed = DayList["rows"][number];

export function DaysPage() {
  const revision = useFeed().feed?.revision;
  const listed = useApi<Api["DayMenu"]>("live/days", {}, { revision });
  const { days = [], open } = listed.data ?? {};
  // The day that the page opened on stays in view when midnight passes.
  const opening = useRef<string | null | undefined>(null);
  opening.current ??= days.find((each) => each !== open) ?? open;
  const day = param("day") ?? opening.current;
  const fetched = useApi<DayList>(day ? `live/days/${encodeURIComponent(day)}` : null, {}, { revision });
  return (
    <>
      <PageHead title={t("days")} hint={t("daysHint")}>
        {day && (
          <>
            <Select
              label={t("day")}
              value={day}
              options={days.map((each) => [each, each === open ? t("today", { day: each }) : each])}
              onChange={(day) => setParams({ day })}
            />
            <a class="button" download href={apiUrl(`live/days/${encodeURIComponent(day)}/brief`)}>
              <Icon name="download" />
              {t("brief")}
            </a>
          </>
        )}
      </PageHead>
      {day ? (
        <Loaded from={fetched}>
          {(list) => (list.rows.length ? <Day list={list} /> : <p class="card state">{t("emptyDay")}</p>)}
        </Loaded>
      ) : (
        <Loaded from={listed}>{() => <p class="card state">{t("noDays")}</p>}</Loaded>
      )}
    </>
  );
}

/** A post that had finished when it was listed was not forecast, and one without a last reading has no outcome. */
function isScored(row: Listed, list: DayList): boolean {
  return (
    row.finished !== false && row.actual !== null && (row.read_age ?? row.age) < list.horizon && !row.unknown
  );
}

function errorOf(row: Listed, list: DayList): number | undefined {
  const { forecast, actual } = row;
  return forecast === null || !actual || !isScored(row, list) ? undefined : (forecast - actual) / actual;
}

function Day({ list }: { list: DayList }) {
  const { rows, closed, final } = list;
  const [n, level] = [count(rows.length), percent(list.level)];
  const detail = final ? t("isFinal", { horizon: duration(list.horizon) }) : t("notFinal");
  const scored = rows.filter((row) => isScored(row, list));
  // A range's ends are not whole numbers, and a count is.
  const inside = scored.filter(
    ({ low, high, actual }) =>
      actual !== null && Math.round(low ?? 0) <= actual && actual <= Math.round(high ?? 0),
  );
  return (
    <>
      <dl class="card stats live-stats" data-day={list.day}>
        <Stat
          label={t("madeAt")}
          value={moment(list.time)}
          detail={
            closed ? t("ofPosts", { n: count(list.posts), zone: zoneName(list.timezone) }) : t("stillOpen")
          }
        />
        {closed && list.found !== null && (
          <Stat label={t("found", { n })} value={`${count(list.found)} / ${n}`} detail={detail} />
        )}
        {final && (
          <Stat
            label={t("error")}
            value={percent(median(rows, (row) => Math.abs(errorOf(row, list) ?? Number.NaN)))}
          />
        )}
        {final && rows[0].low !== null && (
          <Stat label={t("inRange", { level })} value={percent(inside.length / scored.length)} />
        )}
      </dl>
      <section class="card flush">
        <Comparison list={list} />
      </section>
      {closed && list.missed.length > 0 && (
        <section class="card" aria-label={t("missed")}>
          <CardHead title={t("missed")} hint={t("missedHint", { n })} />
          <ul class="live-list missed">
            {list.missed.map((post) => (
              <li key={post.cascade} class="line" data-cascade={post.cascade}>
                <span class="muted number">#{post.place}</span>
                <PostLink post={post} />
                <span class="number">{count(post.actual)}</span>
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

function Comparison({ list }: { list: DayList }) {
  const { rows, closed, final } = list;
  const [color, level, outcome] = [modelColor(list.model), percent(list.level), t(final ? "final" : "soFar")];
  const then = t("countThen", measureWords(list.measure));
  const opening = closed ? { now: list.time, horizon: list.horizon } : undefined;
  const sizes = rows.flatMap(({ observed, forecast, high, actual }) => [observed, forecast, high, actual]);
  const [least = 1, most = 1] = extent(sizes, (size) => (size === null ? null : Math.max(size, 1)));
  const x = scaleLog([least, Math.max(most, 2 * least)], [MARGIN, WIDTH - MARGIN]).clamp(true);
  const ticks = ticksOf(x, 30);
  return (
    <>
      <Legend
        items={[
          { label: t("forecast"), color, mark: "dot" },
          { label: t("range", { level }), color, mark: "band" },
          ...(closed ? [{ label: outcome, color: "var(--ink)", mark: "box" as const }] : []),
        ]}
      />
      <table class="post-table live-table" aria-label={t("days")}>
        <thead>
          <tr>
            <th class="number rank">#</th>
            <th>{t("post")}</th>
            <th class="number figure">{then}</th>
            <th class="number forecast">{t("forecast")}</th>
            <th class="against">
              <svg width={WIDTH} height={14} role="img" aria-label={t("against")}>
                {ticks.map((tick) => (
                  <text key={tick} x={x(tick)} y={11}>
                    {compact(tick)}
                  </text>
                ))}
              </svg>
            </th>
            {closed && <th class="number figure">{outcome}</th>}
            {final && <th class="number figure">{t("off")}</th>}
            {closed && <th class="number figure">{t("place")}</th>}
            <th class="marking">{t("mark")}</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.cascade} data-cascade={row.cascade}>
              <td class="number rank">{row.rank}</td>
              <PostCell row={row} details={[row.posted?.slice(11, 16)]} opening={opening} />
              <CountCell row={row} label={then} />
              <ForecastCell row={row} />
              <td class="against">
                <AgainstOutcome {...{ row, x, ticks, color, closed }} />
              </td>
              {closed && (
                <td class="number" data-label={outcome}>
                  <strong data-value="actual">{count(row.actual)}</strong>
                  {final && row.finished === false && <small>{t("unfinished")}</small>}
                </td>
              )}
              {final && (
                <td class="number" data-label={t("off")}>
                  {signedPercent(errorOf(row, list))}
                </td>
              )}
              {closed && (
                <td
                  class={`number ${(row.place ?? Infinity) > rows.length ? "muted" : ""}`}
                  data-value="place"
                  data-label={t("place")}
                >
                  {row.place ?? (row.actual === null ? "–" : `> ${rows.length}`)}
                </td>
              )}
              <td class="marking">
                <MarkButton post={row} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}

interface AgainstProps {
  row: Listed;
  x: (size: number) => number;
  ticks: number[];
  color: string;
  closed: boolean;
}

/** The forecast as a dot in its range, and once the day has ended the real count as a bar. */
function AgainstOutcome({ row: { forecast, low, high, actual }, x, ticks, color, closed }: AgainstProps) {
  return (
    <svg width={WIDTH} height={46} aria-hidden="true">
      {ticks.map((tick) => (
        <line key={tick} x1={x(tick)} x2={x(tick)} y2={46} />
      ))}
      {low !== null && high !== null && (
        <rect x={x(low)} width={x(high) - x(low)} y={18} height={10} rx={3} fill={color} opacity={0.25} />
      )}
      {forecast !== null && <circle cx={x(forecast)} cy={23} r={3.5} fill={color} />}
      {closed && actual !== null && <rect x={x(actual) - 1} width={2} y={14} height={18} fill="var(--ink)" />}
    </svg>
  );
}
