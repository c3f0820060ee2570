/** One tooltip for the whole app, which follows the pointer or sits by the focused element. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { onAddressChange } from "../address";
import { Swatch } from "./Legend";

const OFFSET = 14;

interface Shown {
  x: number;
  y: number;
  content: ComponentChildren;
}

let setShown: (shown: Shown | null) => void = () => {};

/** Where the pointer is within the element that handles the event. */
export function pointerAt(event: MouseEvent): { x: number; y: number } {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

export function showTip(event: Event, content: ComponentChildren): void {
  if (event instanceof MouseEvent) {
    setShown({ x: event.clientX, y: event.clientY, content });
  } else {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    setShown({ x: box.left + box.width / 2, y: box.top + Math.min(box.height / 2, 24), content });
  }
}

export function hideTip(): void {
  setShown(null);
}

/** Handlers to spread on an element: `<rect {...tip(() => <Tip title="…" />)} />`. */
export function tip(content: () => ComponentChildren) {
  const show = (event: Event) => showTip(event, content());
  return { onPointerMove: show, onPointerLeave: hideTip, onFocus: show, onBlur: hideTip };
}

export type TipRow = readonly [label: string, value: string, color?: string];

export function Tip(props: { title?: string; rows?: TipRow[]; children?: ComponentChildren }) {
  return (
    <>
      {props.title && <strong>{props.title}</strong>}
      {props.rows?.map(([label, value, color]) => (
        <div key={label} class="tip-row">
          {color && <Swatch color={color} mark="dot" />}
          <span>{label}</span>
          <b>{value}</b>
        </div>
      ))}
      {props.children && <p>{props.children}</p>}
    </>
  );
}

export function TooltipLayer() {
  const [shown, set] = useState<Shown | null>(null);
  const ref = useRef<HTMLDivElement>(null);
  setShown = set;
  useLayoutEffect(() => {
    addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
    return onAddressChange(hideTip);
  }, []);
  useLayoutEffect(() => {
    if (!shown || !ref.current) return;
    const place = (at: number, size: number, room: number) =>
      Math.max(4, at + OFFSET + size < room ? at + OFFSET : at - OFFSET - size);
    const x = place(shown.x, ref.current.offsetWidth, document.documentElement.clientWidth);
    const y = place(shown.y, ref.current.offsetHeight, innerHeight);
    ref.current.style.translate = `${x}px ${y}px`;
  }, [shown]);
  return (
    shown && (
      <div class="tooltip" role="tooltip" ref={ref}>
        {shown.content}
      </div>
    )
  );
}
