import { language } from "./preferences";

/**
 * A folder's words, each as [English, Simplified Chinese], with `{name}` for a value:
 * `const t = strings({ shares: ["{n} shares", "{n} 次分享"] })`, then `t("shares", { n })`.
 */
export function strings<Key extends string>(table: Record<Key, readonly [string, string]>) {
  const translate = (key: Key, values: Record<string, string | number> = {}): string =>
    table[key][language() === "zh" ? 1 : 0].replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
  /** The words for a name that the server sent, or that name where there are none. */
  const named = (name: string): string => (Object.hasOwn(table, name) ? translate(name as Key) : name);
  return Object.assign(translate, { named });
}
