/** The address holds the state: `?page=post&id=17`. Every change redraws the app from it. */

import { served } from "./served";

export type Params = Record<string, string | number | boolean | null | undefined>;

/** What stays the same when going from one page to another. */
const CARRIED = ["lang", "theme", "now", "model", "measure"];
/** Browsers refuse to rewrite the address at the rate of a dragged slider. */
const WRITE_DELAY = 120;
/** How long Back waits for a page to grow to where the reader was. */
const SCROLL_TIMEOUT = 10_000;

let current = new URLSearchParams(location.search);
let pendingWrite: number | undefined;
const listeners = new Set<() => void>();

export function param(name: string): string | undefined {
  return current.get(name) ?? undefined;
}

export function numberParam(name: string): number | undefined {
  const value = Number.parseFloat(param(name) ?? "");
  return Number.isFinite(value) ? value : undefined;
}

/** `base` with these changes. Empty values and `false` remove their name. */
export function withParams(changes: Params, base?: URLSearchParams): URLSearchParams {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    if (value == null || value === "" || value === false) params.delete(name);
    else params.set(name, String(value));
  }
  return params;
}

/** Change the state of this page. With `push`, Back undoes it. */
export function setParams(changes: Params, { push = false } = {}): void {
  show(withParams(changes, current), push);
}

export function allParams(): Params {
  return Object.fromEntries(current);
}

/** The whole state but these names, as text. */
export function stateWithout(names: string[]): string {
  return String(withParams(Object.fromEntries(names.map((name) => [name, null])), current));
}

export function pageHref(page: string, params: Params = {}): string {
  const carried = Object.fromEntries(CARRIED.map((name) => [name, param(name)]));
  // A post opened from the evaluation may be shown under a baseline, which no other page has.
  if (!served.models.includes(carried.model ?? "")) carried.model = undefined;
  return `?${withParams({ page, ...carried, ...params })}`;
}

export function navigate(href: string): void {
  show(new URLSearchParams(href), true);
  scrollTo(0, 0);
}

export function onAddressChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function show(next: URLSearchParams, push: boolean): void {
  if (push) {
    write();
    history.pushState(null, "", `?${next}`);
  } else {
    pendingWrite ??= setTimeout(write, WRITE_DELAY);
  }
  current = next;
  for (const listener of listeners) listener();
}

function write(): void {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  history.replaceState({ top: scrollY }, "", `?${current}`);
}

/** The browser restores the position at once, when the page that it belongs to is still loading. */
function scrollBackTo(top: number): void {
  const observer = new ResizeObserver(() => scrollTo(0, top));
  const stop = () => observer.disconnect();
  observer.observe(document.body);
  setTimeout(stop, SCROLL_TIMEOUT);
  for (const type of ["wheel", "pointerdown", "keydown", "popstate"])
    addEventListener(type, stop, { once: true });
}

addEventListener("popstate", ({ state }) => {
  show(new URLSearchParams(location.search), false);
  if (state?.top) scrollBackTo(state.top);
});
