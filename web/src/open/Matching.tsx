/** Which of each file's columns is taken for which of ours. */

import { groups } from "d3-array";
import { Select } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { t } from "./strings";
import type { Correcting, TableMatch } from "./types";

const COUNTERS = ["shares", "views", "likes", "comments"] as const;
const OF_POSTS = ["title", "link", "category", "publisher"] as const;
const OF_USERS = ["degree", "gender", "age", "region"] as const;
/** Our columns in each kind of table: those that it needs, the usual ones, and the rest. */
const COLUMNS = {
  log: [
    ["cascade", "time"],
    ["post_time", "title", "user", "parent", "action", ...COUNTERS],
    ["date", ...OF_POSTS.slice(1), ...OF_USERS, "channel", "parent_channel", "message", "parent_message"],
  ],
  posts: [["cascade"], [...OF_POSTS, "post_time"], []],
  users: [["user"], OF_USERS, []],
} as const;
type Column = (typeof COLUMNS)[keyof typeof COLUMNS][number][number];

const GUIDES = {
  totals: [["cascade", "time", "post_time"], COUNTERS],
  events: [
    ["cascade", "time"],
    ["user", "parent", "action", "degree", "channel"],
  ],
} as const;

function Meaning({ name, needed }: { name: Column; needed: boolean }) {
  return (
    <span>
      <code>{name}</code> {needed && <span class="badge accent">{t("needed")}</span>}
      <small>{t(`means_${name}`)}</small>
    </span>
  );
}

export function ColumnGuide() {
  return (
    <div class="columns">
      {(["totals", "events"] as const).map((kind) => (
        <section key={kind} class="card">
          <CardHead title={t(kind)} hint={t(`${kind}Hint`)} />
          <div class="column-list guide">
            {GUIDES[kind].map((names, level) =>
              names.map((name) => <Meaning key={name} name={name} needed={level === 0} />),
            )}
          </div>
        </section>
      ))}
    </div>
  );
}

/** A card for each file. Files with the same columns, such as daily exports, share one. */
export function ColumnMatching(correcting: Correcting) {
  const { tables: all } = correcting.reading;
  if (!all.length) return null;
  const alike = groups(all, ({ role, available }) => JSON.stringify([role, available]));
  return (
    <div class="stack">
      {alike.map(([key, tables]) => (
        <TableCard key={key} tables={tables} {...correcting} />
      ))}
    </div>
  );
}

function TableCard({ tables, reading, corrections, onChange }: Correcting & { tables: TableMatch[] }) {
  const [{ name, role, available, columns }] = tables;
  const [needed, usual, rest]: readonly (readonly Column[])[] = COLUMNS[role as keyof typeof COLUMNS];
  const title = tables.length > 1 ? t("andMore", { name, n: tables.length - 1 }) : name;
  const chosen = (ours: string) => corrections.columns[`${name}:${ours}`] ?? columns[ours] ?? "";
  const choose = (ours: string, theirs: string) => {
    const next = { ...corrections.columns };
    for (const table of tables) {
      for (const key of Object.keys(next)) {
        if (theirs && next[key] === theirs && key.startsWith(`${table.name}:`)) delete next[key];
      }
      next[`${table.name}:${ours}`] = theirs;
    }
    onChange({ columns: next });
  };
  const row = (ours: Column) => (
    <div
      key={ours}
      class={chosen(ours) ? "" : needed.includes(ours) && !reading.summary ? "lacking" : "unmatched"}
    >
      <Meaning name={ours} needed={needed.includes(ours) && Boolean(chosen(ours) || !reading.summary)} />
      <Select
        hideLabel
        label={ours}
        value={chosen(ours)}
        options={["", ...available].map((theirs) => [theirs, theirs || "—"])}
        onChange={(theirs) => choose(ours, theirs)}
      />
    </div>
  );
  return (
    <section class="card matching" aria-label={title}>
      <CardHead title={title} hint={t("matchHint")}>
        <span class="badge">{t.named(`role_${role}`)}</span>
      </CardHead>
      <div class="column-list">{[...needed, ...usual, ...rest.filter((ours) => columns[ours])].map(row)}</div>
      {rest.length > 0 && (
        <details>
          <summary>{t("moreColumns")}</summary>
          <div class="column-list">{rest.filter((ours) => !columns[ours]).map(row)}</div>
        </details>
      )}
    </section>
  );
}
