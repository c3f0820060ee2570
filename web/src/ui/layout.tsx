import type { ComponentChildren } from "preact";

interface HeadProps {
  title: string;
  hint?: ComponentChildren;
  /** Controls, set to the right. */
  children?: ComponentChildren;
}

export function PageHead({ title, hint, children }: HeadProps) {
  return (
    <div class="page-head">
      <div>
        <h1>{title}</h1>
        <p>{hint}</p>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export function CardHead({ title, hint, children }: HeadProps) {
  return (
    <div class="card-head">
      <div>
        <h2>{title}</h2>
        <p>{hint}</p>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

/** One headline figure, inside a `<dl class="stats">`. */
export function Stat({ label, value, detail }: { label: string; value: string; detail?: string }) {
  return (
    <div>
      <dt>{label}</dt>
      <dd>
        <span>{value}</span>
        {detail && <small>{detail}</small>}
      </dd>
    </div>
  );
}
