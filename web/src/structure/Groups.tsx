/** Groups of posts side by side: the verdict, then one measure's means and distributions. */

import { numberParam, param, setParams } from "../address";
import { type Api, useApi } from "../api";
import { Swatch } from "../charts/Legend";
import { count, decimal, duration } from "../format";
import { Segmented, Select } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { Loaded, Missing } from "../ui/states";
import { captionOf } from "./charts";
import { GroupChart } from "./GroupChart";
import { t } from "./strings";
import type { Measure, Structure } from "./types";

const COLORS = ["blue", "red", "green", "pink", "orange", "sky", "yellow", "grey"];
const TO_USERS = [10, 100, 1000];

export function Groups({ structure }: { structure: Structure }) {
  const { groupings } = structure;
  const grouping = groupings.find(({ column }) => column === param("by")) ?? groupings.at(0);
  const versus = grouping?.values.find((value) => value === param("versus")) ?? "";
  const toUsers = TO_USERS.find((users) => users === numberParam("to_users")) ?? TO_USERS[0];
  const fetched = useApi<Api["GroupComparison"]>(grouping ? "structure/compare" : null, {
    by: grouping?.column,
    versus,
    to_users: toUsers,
  });
  return (
    <section class="card groups">
      <CardHead title={t("groups")} hint={t("groupsHint")}>
        {grouping && (
          <>
            <Select
              label={t("groupBy")}
              value={grouping.column}
              options={groupings.map(({ column }) => [column, column])}
              onChange={(by) => setParams({ by, versus: null })}
            />
            {grouping.values.length > 2 && (
              <Select
                label={t("versus")}
                value={versus}
                options={[
                  ["", t("eachGroup")],
                  ...grouping.values.map((value) => [value, t("againstRest", { value })] as const),
                ]}
                onChange={(versus) => setParams({ versus })}
              />
            )}
            <Select
              label={t("toUsers")}
              value={toUsers}
              options={TO_USERS.map((users) => [users, t("timeTo", { users: count(users) })])}
              onChange={(to_users) => setParams({ to_users })}
            />
          </>
        )}
      </CardHead>
      {grouping ? (
        <Loaded from={fetched} label={t("comparing")}>
          {(comparison) => <Compared comparison={comparison} caption={captionOf(structure)} />}
        </Loaded>
      ) : (
        <Missing>{t("noGroups")}</Missing>
      )}
    </section>
  );
}

function Compared({
  comparison: { findings, measures, table, curves },
  caption,
}: {
  comparison: Api["GroupComparison"];
  caption?: string;
}) {
  const place = Math.min(numberParam("shown") ?? 1, measures.length - 1);
  const measure = measures[place] ?? measures[0];
  const groups = table.filter((row) => row.measure === "size");
  const drawn = [...groups].sort((a, b) => b.trees - a.trees).slice(0, COLORS.length);
  const series = groups
    .filter((row) => drawn.includes(row))
    .map(({ group }, k) => ({ group, label: groupName(group), color: `var(--${COLORS[k]})` }));
  const own = <Row extends { measure: string }>(rows: Row[]) =>
    rows.filter((row) => row.measure === measure.column);
  return (
    <>
      <ul class="findings">
        {findings.map((finding) => (
          <li key={finding}>{finding}</li>
        ))}
      </ul>
      <Segmented
        label={t("measure")}
        value={place}
        options={measures.map(({ name }, k) => [k, capitalized(name)])}
        onChange={(shown) => setParams({ shown })}
      />
      <div class="columns">
        {[false, true].map((matched) => (
          <GroupChart
            key={matched}
            name={capitalized(measure.name)}
            points={own(curves)}
            {...{ measure, matched, series, caption }}
          />
        ))}
      </div>
      <div class="scroll-x">
        <table>
          <caption>{t(measure.geometric ? "geometricMean" : "mean")}</caption>
          <thead>
            <tr>
              {(["group", "raw", "trees", "equal", "matchedTrees"] as const).map((name) => (
                <th key={name}>{t(name)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {groups.map(({ group }) => (
              <tr key={group}>
                <th>
                  <Swatch color={series.find((one) => one.group === group)?.color ?? "none"} />
                  {groupName(group)}
                </th>
                {[false, true].map((matched) => (
                  <Mean
                    key={matched}
                    measure={measure}
                    row={own(table).find((row) => row.group === group && row.matched === matched)}
                  />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}

function Mean({ measure, row }: { measure: Measure; row?: Api["GroupMean"] }) {
  const format = measure.is_time ? duration : decimal;
  return (
    <>
      <td>
        {format(row?.value)}
        {row?.low != null && (
          <span class="muted">{` (${t("interval", { low: format(row.low), high: format(row.high) })})`}</span>
        )}
      </td>
      <td>{count(row?.trees)}</td>
    </>
  );
}

/** The two names that the library gives are translated, and the user's own never. */
function groupName(group: string): string {
  return group === "the rest" || group === "(blank)" ? t(group) : group;
}

function capitalized(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}
