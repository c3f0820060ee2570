/** What stands in for content: while it loads, when it failed, and when the log cannot supply it. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Fetched, Progress } from "../api";
import { Icon } from "./Icon";
import { t } from "./strings";

const SLOW = 400;

interface LoadedProps<Reply> {
  from: Fetched<Reply>;
  /** What is being waited for. */
  label?: string;
  children: (data: Reply) => ComponentChildren;
}

/** Draws the reply once it is there, and dims it while a slow successor loads. */
export function Loaded<Reply>({ from, label, children }: LoadedProps<Reply>) {
  // A timer, since a delayed transition makes the browser paint the content twice more at each change.
  const [slow, setSlow] = useState(false);
  useLayoutEffect(() => {
    if (!from.loading) return setSlow(false);
    const timer = setTimeout(() => setSlow(true), SLOW);
    return () => clearTimeout(timer);
  }, [from.loading]);

  if (from.error !== undefined) return <Failure cause={from.error} retry={from.reload} />;
  if (from.data === undefined) return <Waiting progress={from.progress} label={label} />;
  return (
    <div class={slow ? "loaded slow" : "loaded"} aria-busy={from.loading}>
      {children(from.data)}
    </div>
  );
}

export function Meter({ progress }: { progress?: Progress }) {
  const share = progress?.fraction == null ? undefined : Math.round(100 * progress.fraction);
  return (
    <div class="meter" role="progressbar" aria-label={t("loading")} aria-valuenow={share}>
      {share ? <div style={{ width: `${share}%` }} /> : <div class="endless" />}
    </div>
  );
}

export function Waiting({ progress, label }: { progress?: Progress; label?: string }) {
  return (
    <div class="state waiting" aria-busy="true">
      <Meter progress={progress} />
      <p>{label ?? t("loading")}</p>
    </div>
  );
}

export function Failure({ cause, retry }: { cause: string; retry?: () => void }) {
  return (
    <div class="state failure" role="alert">
      <p>{cause}</p>
      {retry && (
        <div class="row">
          <button type="button" onClick={retry}>
            {t("retry")}
          </button>
          <button type="button" class="quiet" onClick={() => location.assign(location.pathname)}>
            {t("startOver")}
          </button>
        </div>
      )}
    </div>
  );
}

/** Says why a view is absent. */
export function Missing({ children }: { children?: ComponentChildren }) {
  return <div class="state missing">{children && <p>{children}</p>}</div>;
}

/** Remarks on a result. Empty ones are left out, so that each can be written with its condition. */
export function Notes(props: { notes: (string | false | null | undefined)[] }) {
  const notes = props.notes.filter(Boolean);
  if (!notes.length) return null;
  return (
    <ul class="notes">
      {notes.map((note) => (
        <li key={note}>
          <Icon name="info" size={14} />
          {note}
        </li>
      ))}
    </ul>
  );
}
