import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { served } from "../served";
import { CardHead } from "../ui/layout";
import { Missing } from "../ui/states";
import { t } from "../ui/strings";
import { Legend, type LegendItem } from "./Legend";
import { saveChart } from "./save";
import "./charts.css";

interface Props {
  /** For `data-chart` and the saved file. */
  name: string;
  title: string;
  /** One line on what to look for. */
  hint: string;
  /** What a saved picture needs beside its title to stand alone, such as the timeframe. */
  caption?: string;
  legend?: LegendItem[];
  controls?: ComponentChildren;
  /** Why there is no chart. */
  missing?: string | false;
  class?: string;
  /** Draws at the given width. Every `svg` in it is saved, as laid out. */
  children: (width: number) => ComponentChildren;
}

export function ChartCard(props: Props) {
  const { name, title, hint, legend, controls, missing, children } = props;
  const [body, width] = useWidth<HTMLDivElement>();
  const heading = [title, props.caption, served.simulated && t("simulated")].filter(Boolean).join(" · ");
  const save = (format: "svg" | "png") =>
    body.current && saveChart(body.current, { name, title: heading, format });
  return (
    <section class={`card chart ${props.class ?? ""}`} data-chart={name} aria-label={title}>
      <CardHead title={title} hint={hint}>
        {!missing && controls}
        {!missing && (
          <span class="save">
            {(["svg", "png"] as const).map((format) => (
              <button
                key={format}
                type="button"
                class="quiet small"
                aria-label={t("saveAs", { title, format: format.toUpperCase() })}
                onClick={() => save(format)}
              >
                {format.toUpperCase()}
              </button>
            ))}
          </span>
        )}
      </CardHead>
      <div class="chart-body" ref={body}>
        {missing && <Missing>{missing}</Missing>}
        {!missing && legend && <Legend items={legend} />}
        {!missing && width > 0 && children(width)}
      </div>
    </section>
  );
}

/** A ref for an element, and its width as the window changes. */
export function useWidth<Target extends HTMLElement>() {
  const ref = useRef<Target>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current as Target;
    const measure = () => setWidth(element.clientWidth);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}
