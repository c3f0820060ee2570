/** The one client of the server's API. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Params, param, withParams } from "./address";
import { strings } from "./i18n";
import { language } from "./preferences";
import type { components } from "./schema";
import { served } from "./served";

const POLL_DELAY = 150;
/** The least time between two requests that follow a feed. */
const FOLLOW_DELAY = 400;

const t = strings({
  unreachable: ["The server does not answer. Is it still running?", "服务器没有响应，请确认它仍在运行。"],
});

/** The server's response models by name, as `npm run types` generates them. */
export type Api = components["schemas"];
export type Progress = Api["Progress"];

interface Options {
  method?: string;
  /** Sent as JSON, unless it is a form. */
  body?: unknown;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export function apiUrl(path: string, params: Params = {}): string {
  const query = withParams({ lang: language(), log: served.id, measure: param("measure"), ...params });
  query.sort();
  return `api/${path}?${query}`;
}

/** Call the API, options again for as long as it answers 202. A failure throws the server's own words. */
export async function request<Reply>(url: string, options: Options = {}): Promise<Reply> {
  const { body, signal, onProgress, method = body === undefined ? "GET" : "POST" } = options;
  const content =
    body === undefined || body instanceof FormData
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  for (;;) {
    const response = await fetch(url, { method, signal, ...content }).catch(() => {
      throw new Error(t("unreachable"));
    });
    // The server answers this address with its sign-in form, which leads back here.
    if (response.status === 401) return new Promise(() => location.reload());
    // A proxy's own errors are no JSON.
    const reply = await response.json().catch(() => {
      throw new Error(t("unreachable"));
    });
    if (reply.code === "log_replaced") dispatchEvent(new Event("ripplecast:replaced"));
    if (!response.ok) throw new Error(reply.error);
    if (response.status !== 202) return reply;
    onProgress?.(reply);
    await new Promise((resolve) => setTimeout(resolve, POLL_DELAY));
  }
}

export interface Fetched<Reply> {
  /** The last reply. It stays while the next one loads, so that charts do not blink. */
  data?: Reply;
  error?: string;
  progress?: Progress;
  loading: boolean;
  reload: () => void;
}

interface UseOptions {
  /** Makes it a POST. */
  body?: unknown;
  /** Changes to the parameters that are likely to come next. They are fetched, in turn, after the reply. */
  ahead?: Params[];
  /** The feed's revision. The reply follows it, one request at a time, without counting as loading. */
  revision?: number;
}

interface Call<Reply> {
  reply: Promise<Reply>;
  data?: Reply;
  controller: AbortController;
}

/** Keep the reply to a request current. A null path asks for nothing. */
export function useApi<Reply>(
  path: string | null,
  params: Params = {},
  options: UseOptions = {},
): Fetched<Reply> {
  const { body, ahead = [], revision } = options;
  const [round, setRound] = useState(0);
  const [followed, setFollowed] = useState({ revision, times: 0 });
  const [state, setState] = useState<{ key?: string; data?: Reply; error?: string; progress?: Progress }>({});
  const calls = useRef(new Map<string, Call<Reply>>()).current;
  const shown = useRef<{ data?: Reply; question?: string }>({});
  const urls = path === null ? [] : [{}, ...ahead].map((changes) => apiUrl(path, { ...params, ...changes }));
  const keys = urls.map((url) => JSON.stringify([url, body, round, followed.times]));
  const [key] = keys;
  const question = JSON.stringify([urls[0], body, round]);

  const keepOnly = (wanted: string[]) => {
    for (const [held, { controller }] of calls) {
      if (!wanted.includes(held) && calls.delete(held)) controller.abort();
    }
  };
  const call = (k: number) => {
    const held = calls.get(keys[k]);
    if (held) return held.reply;
    const controller = new AbortController();
    const onProgress = (progress: Progress) => setState((last) => ({ ...last, progress }));
    const reply = request<Reply>(urls[k], { body, signal: controller.signal, onProgress });
    const made: Call<Reply> = { reply, controller };
    calls.set(keys[k], made);
    return reply.then((data) => (made.data = data));
  };

  useLayoutEffect(() => () => keepOnly([]), []);
  useLayoutEffect(() => {
    keepOnly(keys);
    if (key === undefined) return setState({});
    let current = true;
    const follow = async () => {
      const early = calls.get(key)?.data;
      const data = await call(0);
      if (current && (early === undefined || state.error)) setState({ key, data });
      // A dragged slider has moved on by then, and nothing is fetched for where it was.
      await new Promise((resolve) => setTimeout(resolve));
      for (let k = 1; current && k < keys.length; k++)
        await call(k).catch(() => current && calls.delete(keys[k]));
    };
    follow().catch((error: Error) => current && setState({ key, error: error.message }));
    return () => {
      current = false;
    };
  }, [key]);

  const reload = () => setRound((last) => last + 1);
  const data = calls.get(key)?.data;
  const error = state.key === key && data === undefined ? state.error : undefined;
  const pending = key !== undefined && data === undefined && error === undefined;
  if (!pending) shown.current = data === undefined ? {} : { data, question };

  // A reply from a large store can be older than the feed, and then says so by its own revision.
  const answered = (data as { revision?: number } | undefined)?.revision ?? revision;
  const behind = revision !== undefined && (revision !== followed.revision || Number(answered) < revision);
  const latest = useRef(revision);
  latest.current = revision;
  useLayoutEffect(() => {
    if (pending || !behind || key === undefined) return;
    const catchUp = () => setFollowed(({ times }) => ({ revision: latest.current, times: times + 1 }));
    const timer = setTimeout(catchUp, FOLLOW_DELAY);
    return () => clearTimeout(timer);
  }, [pending, behind, key]);

  const loading = pending && shown.current.question !== question;
  return { data: shown.current.data, error, progress: loading ? state.progress : undefined, loading, reload };
}

/** As `useApi`, for values that stream from a slider: one request at a time, and then the latest. */
export function usePacedApi<Reply>(
  path: string | null,
  params: Params,
  options?: UseOptions,
): Fetched<Reply> {
  const wanted = JSON.stringify(params);
  const [sent, setSent] = useState(wanted);
  const fetched = useApi<Reply>(path, JSON.parse(sent), options);
  useLayoutEffect(() => {
    if (!fetched.loading) setSent(wanted);
  }, [fetched.loading, wanted]);
  return { ...fetched, loading: fetched.loading || sent !== wanted };
}
