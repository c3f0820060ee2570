/** The sides that the address asks for, which follow a live feed a whole revision at a time. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { param } from "../address";
import { type Api, useApi } from "../api";
import { useFeed } from "../live/feed";
import { NO_SELECTIONS, partsOf, type Side, useSide } from "./side";

export function useSides(): { sides: Side[]; error?: string; lacksSecond: boolean; busy: boolean } {
  const [id, vs] = [param("id"), param("vs")];
  const newest = useFeed().feed?.revision;
  const [followed, setFollowed] = useState(newest);
  // Dots are numbered within one revision, so a selection holds the page still.
  const paused = Object.keys(NO_SELECTIONS).some(param);
  const asked = useApi<Api["PostPair"]>(
    id ? "post" : null,
    { id, vs: vs !== id && vs, now: param("now"), later: param("later"), horizon: param("horizon") },
    { revision: paused ? undefined : followed },
  );
  const [post, other] = [id, vs].map((wanted) =>
    [asked.data, asked.data?.other].find((one) => one && one.id === wanted),
  );
  const a = useSide(post ?? undefined, "", Boolean(other));
  const b = useSide(other ?? undefined, "vs", true);
  const fresh = a ? (b ? [a, b] : [a]) : [];

  // The screen stays as it is until every part of the next revision has come, but for a model still learning.
  const arriving = fresh
    .flatMap((side) => partsOf(side))
    .some(({ loading, progress }) => loading && !progress);
  const shown = useRef(fresh);
  const [last] = shown.current;
  if (!arriving || last?.post === post || last?.post.id !== post?.id) shown.current = fresh;

  const busy = asked.loading || arriving;
  const ready = !busy && !fresh.some(({ answer }) => answer.loading);
  useLayoutEffect(() => void (ready && setFollowed(newest)), [ready, newest]);

  return {
    sides: shown.current,
    error: asked.error,
    lacksSecond: Boolean(vs && post && !other && !asked.loading),
    busy,
  };
}
