/** The one client of the server's API. */

import { useLayoutEffect, useState } from "preact/hooks";
import { type Params, withParams } from "./address";
import { strings } from "./i18n";

const POLL_DELAY = 150;

const t = strings({
  unreachable: ["The server does not answer. Is it still running?", "服务器没有响应，请确认它仍在运行。"],
});

/** How far a slow job has come. */
export interface Progress {
  label: string;
  fraction: number | null;
}

interface Options {
  method?: string;
  /** Sent as JSON, unless it is a form. */
  body?: unknown;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export function apiUrl(path: string, params: Params = {}): string {
  const query = String(withParams(params));
  return `api/${path}${query && `?${query}`}`;
}

/** Call the API, asking again for as long as it answers 202. A failure throws the server's own words. */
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
    const reply = await response.json();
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

/** Keep the reply to a request current. A null path asks for nothing; a `body` makes it a POST. */
export function useApi<Reply>(path: string | null, params: Params = {}, body?: unknown): Fetched<Reply> {
  const [round, setRound] = useState(0);
  const [state, setState] = useState<{ key?: string; data?: Reply; error?: string; progress?: Progress }>({});
  const url = path === null ? null : apiUrl(path, params);
  const key = JSON.stringify([url, body, round]);

  useLayoutEffect(() => {
    if (url === null) return setState({});
    const controller = new AbortController();
    const { signal } = controller;
    const onProgress = (progress: Progress) => setState((last) => ({ ...last, progress }));
    request<Reply>(url, { body, signal, onProgress }).then(
      (data) => signal.aborted || setState({ key, data }),
      (error: Error) => signal.aborted || setState({ key, error: error.message }),
    );
    return () => controller.abort();
  }, [key]);

  const loading = url !== null && state.key !== key;
  const reload = () => setRound((last) => last + 1);
  if (url === null) return { loading, reload };
  return { ...state, error: loading ? undefined : state.error, loading, reload };
}

/** As `useApi`, for values that stream from a slider: one request at a time, and then the latest. */
export function usePacedApi<Reply>(path: string | null, params: Params): Fetched<Reply> {
  const wanted = JSON.stringify(params);
  const [sent, setSent] = useState(wanted);
  const fetched = useApi<Reply>(path, JSON.parse(sent));
  useLayoutEffect(() => {
    if (!fetched.loading) setSent(wanted);
  }, [fetched.loading, wanted]);
  return { ...fetched, loading: fetched.loading || sent !== wanted };
}
