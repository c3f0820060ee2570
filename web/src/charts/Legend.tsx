export interface LegendItem {
  label: string;
  color: string;
  mark?: "line" | "dash" | "dot" | "ring" | "box" | "band" | "up";
}

export function Legend({ items }: { items: LegendItem[] }) {
  return (
    <ul class="legend">
      {items.map((item) => (
        <li key={item.label}>
          <Swatch {...item} />
          <span data-saved-text>{item.label}</span>
        </li>
      ))}
    </ul>
  );
}

export function Swatch({ color, mark = "line" }: Omit<LegendItem, "label">) {
  const line = { d: "M0 6h14", stroke: color, "stroke-width": 2 };
  return (
    <svg class="swatch" width={14} height={12} aria-hidden="true">
      {mark === "line" && <path {...line} />}
      {mark === "dash" && <path {...line} stroke-dasharray="3.5 2" />}
      {mark === "dot" && <circle cx={7} cy={6} r={4} fill={color} />}
      {mark === "ring" && <circle cx={7} cy={6} r={3.5} fill="none" stroke={color} stroke-width={1.5} />}
      {mark === "box" && <rect x={2} y={1} width={10} height={10} rx={2} fill={color} />}
      {mark === "up" && <path d="M7 2l4 7H3z" fill={color} />}
      {mark === "band" && <rect y={1} width={14} height={10} rx={2} fill={color} opacity={0.25} />}
    </svg>
  );
}
