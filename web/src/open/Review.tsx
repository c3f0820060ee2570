/** The uploaded files as they read now, with everything that can be corrected before they are opened. */

import { useEffect, useState } from "preact/hooks";
import { apiUrl, request, useApi } from "../api";
import { useOpening } from "../log";
import { Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Failure, Loaded } from "../ui/states";
import { Account } from "./Account";
import { ColumnMatching } from "./Matching";
import { ReadingOptions } from "./Options";
import { t } from "./strings";
import type { Corrections, Draft, Reading, Role } from "./types";

/** An upload has nothing to do with the log that is open. */
export const UNBOUND = { log: null, measure: null };

const ROLES: Role[] = ["log", "posts", "users", "unused"];
const TYPING_PAUSE = 350;

export function Review({ draft, onDraft }: { draft: Draft; onDraft: (draft?: Draft) => void }) {
  const { upload, files, corrections } = draft;
  const showOpened = useOpening();
  const [opening, setOpening] = useState<{ busy?: boolean; error?: string }>({});
  const [sent, setSent] = useState(corrections);
  useEffect(() => {
    const timer = setTimeout(() => setSent(corrections), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [corrections]);
  const asked = useApi<Reading>(`uploads/${upload}/reading`, UNBOUND, { body: sent });
  const fetched = { ...asked, loading: asked.loading || sent !== corrections };

  const onChange = (changes: Partial<Corrections>) => {
    onDraft({ ...draft, corrections: { ...corrections, ...changes } });
    setOpening({});
  };
  const proceed = () => {
    setOpening({ busy: true });
    request(apiUrl(`uploads/${upload}/open`, UNBOUND), { body: corrections }).then(
      () => {
        onDraft();
        showOpened();
      },
      ({ message }) => setOpening({ error: message }),
    );
  };

  return (
    <>
      <section class="card upload-files">
        <div class="row">
          {files.map((name, index) => (
            <span key={name} class={`field ${corrections.roles[index]}`}>
              <strong>{name}</strong>
              {files.length > 1 && (
                <Select
                  hideLabel
                  label={t("role", { name })}
                  value={corrections.roles[index]}
                  options={ROLES.map((role) => [role, t(`role_${role}`)])}
                  onChange={(role) => onChange({ roles: corrections.roles.with(index, role) })}
                />
              )}
            </span>
          ))}
        </div>
        {/* It stays live while a correction is being tried, since opening waits for that reading. */}
        <button
          type="button"
          class="primary"
          disabled={opening.busy || !(fetched.loading || fetched.data?.summary)}
          onClick={proceed}
        >
          {t("proceed")}
          <Icon name="right" />
        </button>
      </section>
      {opening.error && opening.error !== fetched.data?.problem && <Failure cause={opening.error} />}
      <Loaded from={fetched} label={t("reading")}>
        {(reading) => (
          <div class="upload-review">
            <div class="stack">
              <Account {...{ reading, files, corrections, onChange }} />
              <ReadingOptions {...{ reading, corrections, onChange }} />
            </div>
            <ColumnMatching {...{ reading, corrections, onChange }} />
          </div>
        )}
      </Loaded>
    </>
  );
}
