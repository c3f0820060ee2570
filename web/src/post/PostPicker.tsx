import { useId, useState } from "preact/hooks";
import { param } from "../address";
import { type Api, useApi } from "../api";
import { amount, titleOf } from "../format";
import { t } from "./strings";

const MOST_SHOWN = 10;

/** A search box that lists matching posts, the largest first, as they stood at the moment shown. */
export function PostPicker({ label, onPick }: { label: string; onPick: (id: string, age: number) => void }) {
  const [text, setText] = useState<string | null>(null);
  const [active, setActive] = useState(0);
  const list = useId();
  const found = useApi<Api["FoundPosts"]>(text === null ? null : "posts", {
    search: text,
    now: !param("later") && param("now"),
  });
  const posts = found.data?.posts.slice(0, MOST_SHOWN);

  const type = (next: string | null) => {
    setText(next);
    setActive(0);
  };
  const pick = ({ cascade, age }: { cascade: string; age: number }) => {
    type(null);
    onPick(cascade, age);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") type(null);
    else if (event.key === "Enter" && posts?.[active] && !found.loading) pick(posts[active]);
    else if (step && posts?.length) setActive((active + step + posts.length) % posts.length);
    else return;
    event.preventDefault();
  };

  return (
    <div class="picker">
      <input
        type="text"
        role="combobox"
        aria-label={label}
        aria-expanded={posts !== undefined}
        aria-controls={list}
        aria-activedescendant={posts?.length ? `${list}-${active}` : undefined}
        placeholder={label}
        maxLength={200}
        value={text ?? ""}
        onFocus={() => type("")}
        onBlur={() => type(null)}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {posts && (
        <div id={list} role="listbox" aria-label={label} aria-busy={found.loading}>
          {posts.map(({ cascade, shares: n }, k) => (
            <div
              key={cascade}
              id={`${list}-${k}`}
              role="option"
              tabIndex={-1}
              aria-selected={k === active}
              onPointerMove={() => setActive(k)}
              onPointerDown={() => pick(posts[k])}
            >
              <span>{titleOf(posts[k])}</span>
              <small>{amount(n)}</small>
            </div>
          ))}
          {!posts.length && <p class="muted">{t("noMatch")}</p>}
        </div>
      )}
    </div>
  );
}
