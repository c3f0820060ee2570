/** The one connection to the server's events, shared by everything that shows them. */

import { useLayoutEffect, useState } from "preact/hooks";
import { apiUrl } from "../api";
import { language } from "../preferences";
import { served } from "../served";
import type { Feed } from "./types";

interface Connection {
  feed?: Feed;
  lost: boolean;
}

const RETRY_DELAY = 2000;

const listeners = new Set<(connection: Connection) => void>();
let connection: Connection = { lost: false };
let source: EventSource | undefined;
/** The language in which the server words this connection's messages. */
let streamLanguage: string;

function publish(next: Connection) {
  connection = next;
  for (const listener of listeners) listener(next);
}

/** A browser has six connections for all its tabs on one server, so a hidden tab gives its own up. */
function connect() {
  const wanted = served.live && listeners.size > 0 && !document.hidden;
  if (!wanted || streamLanguage !== language()) {
    source?.close();
    source = undefined;
  }
  if (wanted && !source) {
    streamLanguage = language();
    source = new EventSource(apiUrl("live/stream"));
    source.onmessage = ({ data }) => publish({ feed: JSON.parse(data), lost: false });
    source.onerror = () => {
      // The browser would not try again after an error from a proxy.
      source?.close();
      source = undefined;
      publish({ ...connection, lost: true });
      setTimeout(connect, RETRY_DELAY);
    };
  }
}

document.addEventListener("visibilitychange", connect);

export function useFeed(): Connection {
  const [current, setCurrent] = useState(connection);
  useLayoutEffect(() => {
    listeners.add(setCurrent);
    connect();
    return () => {
      listeners.delete(setCurrent);
      connect();
    };
  }, [language()]);
  return current;
}
