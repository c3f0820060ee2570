/** Marks with notes: the button that shows one, and the dialog that sets it. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Api, apiUrl, request } from "../api";
import { titleOf } from "../format";
import { Segmented } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { CardHead } from "../ui/layout";
import { PostLink } from "./cells";
import { useFeed } from "./feed";
import { t } from "./strings";
import { MARKS, type Marking, type Named } from "./types";

const TONES = { watch: "accent", promote: "good", check: "warn", dismissed: "" };
const LONGEST_NOTE = 10_000;

// The dialog lives apart from the button, whose row may leave the ranking while a note is being written.
let edit: (post: Named) => void = () => {};

function useMarking(post?: Named): Marking | undefined {
  return useFeed().feed?.marks.find(({ cascade }) => cascade === post?.cascade);
}

export function MarkButton({ post }: { post: Named }) {
  const marking = useMarking(post);
  return (
    <button
      type="button"
      class={marking ? `mark badge ${TONES[marking.mark]}` : "mark quiet small"}
      aria-label={t("markPost", { title: titleOf(post) })}
      title={marking?.note}
      data-mark={marking?.mark ?? ""}
      onClick={() => edit(post)}
    >
      <Icon name="flag" size={12} />
      {t(marking?.mark ?? "mark")}
    </button>
  );
}

export function MarkDialog() {
  const [post, setPost] = useState<Named>();
  const marking = useMarking(post);
  edit = setPost;
  return post ? <MarkForm post={post} marking={marking} close={() => setPost(undefined)} /> : null;
}

function MarkForm({ post, marking, close }: { post: Named; marking?: Marking; close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [mark, setMark] = useState(marking?.mark ?? MARKS[0]);
  const [note, setNote] = useState(marking?.note ?? "");
  const [seen, setSeen] = useState(marking);
  const [error, setError] = useState("");
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const finish = () => dialog.current?.close();
  const save = async (chosen: Marking["mark"] | null) => {
    const body = { cascade: post.cascade, mark: chosen, note, replaces: seen ?? null };
    try {
      await request(apiUrl("live/marks"), { method: "PUT", body });
      finish();
    } catch (failure) {
      setError((failure as Error).message);
      const asked = request<Api["MarkList"]>(apiUrl("live/marks", { cascade: post.cascade }));
      const { marks } = await asked.catch(() => ({ marks: [] }));
      if (marks[0] && (marks[0].note !== seen?.note || marks[0].mark !== seen.mark)) merge(marks[0]);
    }
  };
  /** Put a colleague's note above what has been typed here, for the analyst to look at and save again. */
  const merge = (theirs: Marking) => {
    const own = note.startsWith(seen?.note ?? "") ? note.slice(seen?.note.length) : note;
    setNote([theirs.note, own.trim()].filter(Boolean).join("\n"));
    setSeen(theirs);
    setError(t("markChanged", { mark: t(theirs.mark) }));
  };
  return (
    <dialog ref={dialog} class="card mark-dialog" aria-label={t("mark")} onClose={close}>
      <div class="stack">
        <h2>{titleOf(post)}</h2>
        <Segmented
          label={t("mark")}
          value={mark}
          options={MARKS.map((each) => [each, t(each)])}
          onChange={setMark}
        />
        <textarea
          rows={4}
          maxLength={LONGEST_NOTE}
          aria-label={t("note")}
          placeholder={t("note")}
          value={note}
          onInput={(event) => setNote(event.currentTarget.value)}
        />
        {error && <p role="alert">{error}</p>}
        <div class="row">
          {seen && (
            <button type="button" class="quiet" onClick={() => save(null)}>
              {t("unmark")}
            </button>
          )}
          <button type="button" class="push" onClick={finish}>
            {t("cancel")}
          </button>
          <button type="button" class="primary" onClick={() => save(mark)}>
            {t("save")}
          </button>
        </div>
      </div>
    </dialog>
  );
}

export function MarkedPosts({ marks }: { marks: Marking[] }) {
  return (
    <section class="card" aria-label={t("marked")}>
      <CardHead title={t("marked")} hint={marks.length ? undefined : t("noMarks")} />
      <ul class="live-list">
        {marks.map((marking) => (
          <li key={marking.cascade} data-cascade={marking.cascade}>
            <div class="line">
              <PostLink post={marking} />
              <MarkButton post={marking} />
            </div>
            {marking.note && <p class="note">{marking.note}</p>}
          </li>
        ))}
      </ul>
    </section>
  );
}
