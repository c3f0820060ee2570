import { sum } from "d3-array";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Api, apiUrl, request } from "../api";
import { decimal } from "../format";
import { Icon } from "../ui/Icon";
import { PageHead } from "../ui/layout";
import { Failure, Waiting } from "../ui/states";
import { ColumnGuide } from "./Matching";
import { Review, UNBOUND } from "./Review";
import { t } from "./strings";
import type { Draft, Role } from "./types";
import "./open.css";

const GIGABYTE = 1e9;
const LARGEST = 2 * GIGABYTE;

/** It outlives the page, so that a change of language or a look at another page loses nothing. */
let kept: Draft | undefined;

export function OpenPage() {
  const [, redraw] = useState(kept);
  const setDraft = (next?: Draft) => {
    kept = next;
    redraw(next);
  };
  const [status, setStatus] = useState<{ sending?: boolean; error?: string }>({});
  const picker = useRef<HTMLInputElement>(null);
  const queue = useRef(Promise.resolve());

  const send = async (files: File[]) => {
    const size = sum(files, (file) => file.size);
    if (size > LARGEST) throw new Error(t("tooLarge", { size: decimal(size / GIGABYTE) }));
    const body = new FormData();
    for (const file of files) body.append("files", file);
    setStatus({ sending: true });
    const url = apiUrl("uploads", { ...UNBOUND, add_to: kept?.upload });
    const held = await request<Api["UploadedFiles"]>(url, { body });
    const { roles = [], columns = {}, ...options } = kept?.corrections ?? {};
    const guessed = held.files.map((name, index) => roles[index] ?? guessRole(name, held.files));
    setDraft({ ...held, corrections: { ...options, columns, roles: guessed } });
    setStatus({});
  };
  // In turn, so that a drop during an upload joins it.
  const add = (chosen: FileList | null | undefined) => {
    const files = [...(chosen ?? [])];
    if (!files.length) return;
    queue.current = queue.current
      .then(() => send(files))
      .catch(({ message }) => setStatus({ error: message }));
  };
  const dragging = useDrop(add);
  const choose = (label: string, kind = "") => (
    <button type="button" class={kind} onClick={() => picker.current?.click()}>
      {label}
    </button>
  );
  const clear = () => {
    setDraft();
    setStatus({});
  };

  return (
    <>
      <PageHead title={t("title")} hint={t("hint")}>
        {kept && choose(t("add"))}
        {kept && (
          <button type="button" class="quiet" onClick={clear}>
            {t("clear")}
          </button>
        )}
      </PageHead>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          add(currentTarget.files);
          // So that the same file can be chosen again once it is mended.
          currentTarget.value = "";
        }}
      />
      {status.error && <Failure cause={status.error} />}
      {status.sending && <Waiting label={t("uploading")} />}
      {kept && <Review key={kept.upload} draft={kept} onDraft={setDraft} />}
      {!kept && !status.sending && (
        <>
          <section class={`drop-zone ${dragging ? "ready" : ""}`}>
            <Icon name="upload" size={30} />
            <h2>{t("drop")}</h2>
            <p>{t("formats")}</p>
            {choose(t("choose"), "primary")}
          </section>
          <ColumnGuide />
        </>
      )}
    </>
  );
}

function guessRole(name: string, files: string[]): Role {
  const side = (["posts", "users"] as const).find((role) => name.toLowerCase().startsWith(`${role}.`));
  return (files.length > 1 && side) || "log";
}

/** Take files dropped anywhere on the page, and tell whether some are being dragged over it. */
function useDrop(onDrop: (files: FileList | undefined) => void): boolean {
  const [dragging, setDragging] = useState(false);
  useLayoutEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      const handle = (event: DragEvent) => {
        event.preventDefault();
        setDragging(type === "dragover");
        if (type === "drop") onDrop(event.dataTransfer?.files);
      };
      addEventListener(type, handle, { signal: listening.signal });
    }
    return () => listening.abort();
  }, []);
  return dragging;
}
