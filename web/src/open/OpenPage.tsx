import { sum } from "d3-array";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { navigate, pageHref } from "../address";
import { apiUrl, request, useApi } from "../api";
import { decimal } from "../format";
import { OverviewContext } from "../log";
import { Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { PageHead } from "../ui/layout";
import { Failure, Loaded, Waiting } from "../ui/states";
import { Account } from "./Account";
import { ColumnGuide, ColumnMatching, ReadingOptions } from "./Matching";
import { t } from "./strings";
import type { Corrections, Reading, Role, Upload } from "./types";
import "./open.css";

const GIGABYTE = 1e9;
const LARGEST = 2 * GIGABYTE;
const ROLES: Role[] = ["log", "posts", "users"];

export function OpenPage() {
  const [state, setState] = useState<{ upload?: Upload; sending?: boolean; error?: string }>({});
  const picker = useRef<HTMLInputElement>(null);

  const send = (chosen: FileList | null | undefined) => {
    const files = [...(chosen ?? [])];
    if (!files.length) return;
    const size = sum(files, (file) => file.size);
    if (size > LARGEST) return setState({ error: t("tooLarge", { size: decimal(size / GIGABYTE) }) });
    const body = new FormData();
    for (const file of files) body.append("files", file);
    setState({ sending: true });
    request<Upload>(apiUrl("uploads"), { body }).then(
      (upload) => setState({ upload }),
      (error: Error) => setState({ error: error.message }),
    );
  };
  const dragging = useDrop(send);
  const choose = (label: string, kind = "") => (
    <button type="button" class={kind} onClick={() => picker.current?.click()}>
      {label}
    </button>
  );

  return (
    <>
      <PageHead title={t("title")} hint={t("hint")}>
        {state.upload && choose(t("chooseOthers"))}
      </PageHead>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          send(currentTarget.files);
          // So that the same file can be chosen again once it is mended.
          currentTarget.value = "";
        }}
      />
      {state.error && <Failure cause={state.error} />}
      {state.sending && <Waiting label={t("uploading")} />}
      {state.upload && <Review key={state.upload.upload} {...state.upload} />}
      {!state.upload && !state.sending && (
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

/** Take files dropped anywhere on the page, and tell whether some are being dragged over it. */
function useDrop(onDrop: (files: FileList | undefined) => void): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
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

function Review({ upload, files }: Upload) {
  const overview = useContext(OverviewContext);
  const guess = (name: string) =>
    (files.length > 1 && ROLES.find((role) => name.toLowerCase().startsWith(`${role}.`))) || "log";
  const [corrections, setCorrections] = useState<Corrections>({ roles: files.map(guess), columns: {} });
  const [error, setError] = useState<string>();
  const fetched = useApi<Reading>(`uploads/${upload}/reading`, {}, { body: corrections });
  const onChange = (changes: Partial<Corrections>) => setCorrections({ ...corrections, ...changes });
  // A reading that fails on something else names no columns, so the last known ones stay on offer.
  const matching = useRef<Reading | undefined>(undefined);
  if (fetched.data?.available?.length) matching.current = fetched.data;

  const proceed = () =>
    request(apiUrl(`uploads/${upload}/open`), { body: corrections }).then(
      () => {
        overview.reload();
        navigate(pageHref("ranking", { now: null }));
      },
      (cause: Error) => setError(cause.message),
    );

  return (
    <>
      <section class="card upload-files">
        <div class="row">
          {files.map((name, index) => (
            <span key={name} class="field">
              <strong>{name}</strong>
              {files.length > 1 && (
                <Select
                  hideLabel
                  label={t("role", { name })}
                  value={corrections.roles[index]}
                  options={ROLES.map((role) => [role, t(role)])}
                  onChange={(role) => onChange({ roles: corrections.roles.with(index, role) })}
                />
              )}
            </span>
          ))}
        </div>
        <button
          type="button"
          class="primary"
          disabled={fetched.loading || !fetched.data?.summary}
          onClick={proceed}
        >
          {t("proceed")}
          <Icon name="right" />
        </button>
      </section>
      {error && <Failure cause={error} />}
      <div class="upload-review">
        <div class="stack">
          <Loaded from={fetched} label={t("reading")}>
            {(reading) => <Account reading={reading} />}
          </Loaded>
          <ReadingOptions {...{ corrections, onChange }} />
        </div>
        {matching.current && <ColumnMatching reading={matching.current} {...{ corrections, onChange }} />}
      </div>
    </>
  );
}
