/** Watch which log the server has open, and say when it is no longer the one on the screen. */

import { useContext, useEffect, useState } from "preact/hooks";
import { type Api, apiUrl, request } from "../api";
import { OverviewContext, useOpening } from "../log";
import { t } from "./strings";

const WATCH_DELAY = 3000;

export function Replaced() {
  const { log } = useContext(OverviewContext);
  const showOpened = useOpening();
  const [other, setOther] = useState<Api["Identity"]>();
  useEffect(() => {
    const watching = new AbortController();
    const { signal } = watching;
    // A server that does not answer is reported by the page's own requests.
    const look = () =>
      document.hidden || request<Api["Identity"]>(apiUrl("log/id"), { signal }).then(setOther, () => {});
    const timer = setInterval(look, WATCH_DELAY);
    document.addEventListener("visibilitychange", look, { signal });
    addEventListener("ripplecast:replaced", look, { signal });
    return () => {
      clearInterval(timer);
      watching.abort();
    };
  }, []);
  if (!other || other.id === (log?.id ?? null)) return null;
  return (
    <div class="replaced" role="alert">
      <p>{other.name ? t(log ? "replaced" : "opened", { name: other.name }) : t("closed")}</p>
      <button type="button" class="primary" onClick={showOpened}>
        {t("showOpened")}
      </button>
    </div>
  );
}
