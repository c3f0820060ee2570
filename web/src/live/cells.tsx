/** The table cells that the running ranking and the daily lists share. */

import type { Params } from "../address";
import { compact, count } from "../format";
import { Unknown } from "../ranking/cells";
import { Link, OriginalLink } from "../ui/links";
import { t } from "./strings";
import type { Named, Row } from "./types";

/** From here on, a range is rounded to fit its column. */
const LARGE = 1e5;

export function titleOf(post: Named): string {
  return post.title || t("untitled", { id: post.cascade });
}

/** The post page follows the feed, unless `opening` gives the moment of a listed forecast. */
export function PostLink({ post, opening }: { post: Named; opening?: Params }) {
  const params = { id: post.cascade, now: null, model: null, ...opening };
  return (
    <div class="live-title">
      <Link page="post" params={params} title={titleOf(post)}>
        {titleOf(post)}
      </Link>
      <OriginalLink href={post.link} />
    </div>
  );
}

export function PostCell({ row, details, opening }: { row: Row; details: unknown[]; opening?: Params }) {
  return (
    <th scope="row" class="post">
      <PostLink post={row} opening={opening} />
      <div class="line">
        <small>{[row.publisher, row.category, ...details].filter(Boolean).join(" · ")}</small>
        <Unknown row={row} />
      </div>
    </th>
  );
}

export function CountCell({ row, label }: { row: Row; label: string }) {
  return (
    <td class="number" data-value="observed" data-label={label}>
      {count(row.observed)}
      {row.at_least && "+"}
    </td>
  );
}

export function ForecastCell({ row }: { row: Row }) {
  const format = (row.high ?? 0) >= LARGE ? compact : count;
  return (
    <td class="number" data-label={t("forecast")}>
      <strong data-value="forecast">
        {row.at_least && "≥ "}
        {count(row.supercritical ? Infinity : row.forecast)}
      </strong>
      {row.low !== null && <small>{`${format(row.low)} – ${format(row.high)}`}</small>}
    </td>
  );
}
