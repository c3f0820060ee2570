import { extent, median } from "d3-array";
import { scaleLog } from "d3-scale";
import { param, setParams } from "../address";
import { apiUrl, useApi } from "../api";
import { ticksOf } from "../charts/axes";
import { Legend } from "../charts/Legend";
import { compact, count, duration, moment, percent } from "../format";
import { modelColor } from "../models";
import { language } from "../preferences";
import { Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { CardHead, PageHead, Stat } from "../ui/layout";
import { Loaded } from "../ui/states";
import { ForecastCell, PostCell, PostLink } from "./cells";
import { useFeed } from "./feed";
import { MarkButton } from "./marks";
import { t } from "./strings";
import type { DayList } from "./types";

const WIDTH = 240;
const MARGIN = 8;

type Listed = DayList["rows"][number];

export function DaysPage() {
  const now = useFeed().feed?.now;
  const listed = useApi<{ days: string[]; open: string | null }>("live/days", { by: now?.slice(0, 13) });
  const { days = [], open } = listed.data ?? {};
  const day = param("day") ?? days.find((each) => each !== open) ?? open;
  const fetched = useApi<DayList>(day ? `live/days/${encodeURIComponent(day)}` : null);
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
            <a
              class="button"
              download
              href={apiUrl(`live/days/${encodeURIComponent(day)}/brief`, { lang: language() })}
            >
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

function errorOf({ forecast, actual }: Listed): number | undefined {
  return forecast === null || !actual ? undefined : (forecast - actual) / actual;
}

function Day({ list }: { list: DayList }) {
  const { rows, closed, final } = list;
  const [n, level] = [count(rows.length), percent(list.level)];
  const detail = final ? t("isFinal", { horizon: duration(list.horizon) }) : t("notFinal");
  // A range's ends are not whole numbers, and a count is.
  const inside = rows.filter(
    ({ low, high, actual }) =>
      actual !== null && Math.round(low ?? 0) <= actual && actual <= Math.round(high ?? 0),
  );
  return (
    <>
      <dl class="card stats live-stats" data-day={list.day}>
        <Stat
          label={t("madeAt")}
          value={moment(list.time)}
          detail={closed ? t("ofPosts", { n: count(list.posts), zone: list.timezone }) : t("stillOpen")}
        />
        {closed && <Stat label={t("found", { n })} value={`${count(list.found)} / ${n}`} detail={detail} />}
        {final && (
          <Stat
            label={t("error")}
            value={percent(median(rows, (row) => Math.abs(errorOf(row) ?? Number.NaN)))}
          />
        )}
        {final && rows[0].low !== null && (
          <Stat label={t("inRange", { level })} value={percent(inside.length / rows.length)} />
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
      <table class="live-table" aria-label={t("days")}>
        <thead>
          <tr>
            <th class="number rank">#</th>
            <th>{t("post")}</th>
            <th class="number figure">{t("sharesThen")}</th>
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
              <PostCell row={row} detail={row.posted.slice(11, 16)} />
              <td class="number" data-value="observed">
                {count(row.observed)}
              </td>
              <ForecastCell row={row} />
              <td class="against">
                <svg width={WIDTH} height={46} aria-hidden="true">
                  {ticks.map((tick) => (
                    <line key={tick} x1={x(tick)} x2={x(tick)} y2={46} />
                  ))}
                  {row.low !== null && row.high !== null && (
                    <rect
                      x={x(row.low)}
                      width={x(row.high) - x(row.low)}
                      y={18}
                      height={10}
                      rx={3}
                      fill={color}
                      opacity={0.25}
                    />
                  )}
                  {row.forecast !== null && <circle cx={x(row.forecast)} cy={23} r={3.5} fill={color} />}
                  {closed && row.actual !== null && (
                    <rect x={x(row.actual) - 1} width={2} y={14} height={18} fill="var(--ink)" />
                  )}
                </svg>
              </td>
              {closed && (
                <td class="number">
                  <strong data-value="actual">{count(row.actual)}</strong>
                </td>
              )}
              {final && (
                <td class="number">
                  {`${(errorOf(row) ?? 0) >= 0.005 ? "+" : ""}${percent(errorOf(row))}`.replace("-0%", "0%")}
                </td>
              )}
              {closed && (
                <td
                  class={`number ${(row.place ?? Infinity) > rows.length ? "muted" : ""}`}
                  data-value="place"
                >
                  {row.place ?? `> ${rows.length}`}
                </td>
              )}
              <td>
                <MarkButton post={row} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}
