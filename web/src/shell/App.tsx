import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { onAddressChange, param } from "../address";
import { type Api, useApi } from "../api";
import { TooltipLayer } from "../charts/tooltip";
import { locale } from "../format";
import { Notices } from "../live/Notices";
import { type Overview, OverviewContext, ShowSizeContext } from "../log";
import { PAGES } from "../pages";
import { darkScheme, language, theme } from "../preferences";
import { served } from "../served";
import { Failure, Loaded, Waiting } from "../ui/states";
import { Replaced } from "./Replaced";
import { t } from "./strings";
import { TopBar } from "./TopBar";
import "./shell.css";

export function App() {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setChanges((changes) => changes + 1);
    darkScheme.addEventListener("change", redraw);
    return onAddressChange(redraw);
  }, []);

  const [size, showSize] = useState<Api["StoreSize"] | null>();
  const overview = useApi<Overview>("log", { lang: null, log: null });
  const log = overview.data?.log;
  if (log) {
    const { id, live, simulated, measure, timezone } = log;
    Object.assign(served, { id, live, simulated, measure, timezone, models: overview.data?.models });
  }
  const wanted = log === null ? "open" : (param("page") ?? (log?.live && "live"));
  const page = PAGES.find(({ name }) => name === wanted) ?? PAGES[0];
  // Setting even the same value would restyle the whole page.
  const root = document.documentElement;
  const title = `${page.title()} · Ripplecast`;
  if (root.dataset.theme !== theme()) root.dataset.theme = theme();
  if (root.lang !== locale()) root.lang = locale();
  if (document.title !== title) document.title = title;

  // A page must not meet the old log's description once another has been opened.
  if (overview.loading) return <Waiting />;
  return (
    <Loaded from={overview}>
      {(data) => (
        <OverviewContext.Provider value={{ ...data, reload: overview.reload }}>
          <a class="skip" href="#content">
            {t("skip")}
          </a>
          <TopBar log={data.log} current={page} size={size} />
          <Replaced />
          {data.log?.live && <Notices page={page.name} />}
          <main id="content" key={`${page.name} ${language()}`}>
            <Contained>
              <ShowSizeContext.Provider value={showSize}>
                <page.view />
              </ShowSizeContext.Provider>
            </Contained>
          </main>
          <TooltipLayer />
        </OverviewContext.Provider>
      )}
    </Loaded>
  );
}

/** A fault in one page leaves the top bar working. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((cause) => console.error(cause));
  return error ? <Failure cause={t("broken", { cause: String(error) })} retry={retry} /> : children;
}
