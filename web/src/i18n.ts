import { language } from "./preferences";
import { served } from "./served";

type Values = Record<string, string | number>;

/** The plural, the singular and the Chinese. Any other counter goes by its own name. */
const MEASURES = new Map([
  ["shares", ["shares", "share", "转发"]],
  ["views", ["views", "view", "阅读"]],
  ["likes", ["likes", "like", "点赞"]],
  ["comments", ["comments", "comment", "评论"]],
]);

/** The words for a measure: "views", "Views" and "view". */
export function measureWords(name: string = served.measure) {
  const [plural, singular, chinese] = MEASURES.get(name) ?? [name, name, name];
  if (language() === "zh") return { measure: chinese, Measure: chinese, one: chinese };
  return { measure: plural, Measure: plural.charAt(0).toUpperCase() + plural.slice(1), one: singular };
}

/**
 * A folder's words, each as [English, Simplified Chinese]: `const t = strings({ ... })`, then `t(key, { n })`.
 * `{n}` is a value, and `{n|post|posts}` that value with its noun. `{measure}`, `{Measure}` and `{one}` are
 * the words for what the open log counts.
 */
export function strings<Key extends string>(table: Record<Key, readonly [string, string]>) {
  const translate = (key: Key, values: Values = {}): string =>
    table[key][language() === "zh" ? 1 : 0].replace(
      /\{(\w+)(?:\|([^|}]*)\|([^}]*))?\}/g,
      (_, name, one, many) => {
        const value = name in values ? values[name] : (measureWords() as Values)[name];
        if (many === undefined) return String(value);
        return `${value.toLocaleString("en-US")} ${String(value) === "1" ? one : many}`;
      },
    );
  /** The words for a name that the server sent, or that name where there are none. */
  const named = (name: string): string => (Object.hasOwn(table, name) ? translate(name as Key) : name);
  return Object.assign(translate, { named });
}
