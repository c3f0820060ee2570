/** The table cells that the running ranking and the daily lists share. */

import { count } from "../format";
import { Link, OriginalLink } from "../ui/links";
import { t } from "./strings";
import type { Named, Row } from "./types";

export function titleOf(post: Named): string {
  return post.title || t("untitled", { id: post.cascade });
}

export function PostLink({ post }: { post: Named }) {
  return (
    <div class="live-title">
      <Link page="post" params={{ id: post.cascade, now: null }} title={titleOf(post)}>
        {titleOf(post)}
      </Link>
      <OriginalLink href={post.link} />
    </div>
  );
}

export function PostCell({ row, detail }: { row: Row; detail: string }) {
  return (
    <th scope="row">
      <PostLink post={row} />
      <small>{[row.publisher, row.category, detail].filter(Boolean).join(" · ")}</small>
    </th>
  );
}

export function ForecastCell({ row }: { row: Row }) {
  return (
    <td class="number">
      <strong data-value="forecast">{count(row.supercritical ? Infinity : row.forecast)}</strong>
      {row.low !== null && <small>{`${count(row.low)} – ${count(row.high)}`}</small>}
    </td>
  );
}
