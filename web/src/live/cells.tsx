/** A post's link and table cell, which the running ranking, the alerts and the daily lists share. */

import type { Params } from "../address";
import { titleOf } from "../format";
import { Unknown } from "../ranking/cells";
import { Link, OriginalLink } from "../ui/links";
import type { Named, Row } from "./types";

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
