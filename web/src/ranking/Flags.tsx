import { Tip, type TipRow, tip } from "../charts/tooltip";
import { count, percent } from "../format";
import { Icon } from "../ui/Icon";
import { t } from "./strings";
import type { Flag, FlagCode } from "./types";

/** Any one of a flag's columns is enough. */
const NEEDS: Partial<Record<FlagCode, string[]>> = {
  deep_tree: ["parent"],
  private_chat: ["channel"],
  narrow_audience: ["gender", "age", "region"],
};

export function unavailableFlags(columns: string[]): string {
  return Object.entries(NEEDS)
    .filter(([, needed]) => !needed.some((column) => columns.includes(column)))
    .map(([code, needed]) => `${t.named(code)} (${needed.join(" / ")})`)
    .join(", ");
}

export function FlagBadge({ flag }: { flag: Flag }) {
  const { code, value, usual } = flag;
  const format = code === "deep_tree" ? count : percent;
  const wave = code === "second_wave";
  const rows: TipRow[] = wave
    ? [[t("alsoWaves"), percent(usual)]]
    : [
        [t(`${code}_means`), format(value)],
        [t("usual"), format(usual)],
      ];
  const explain = () => (
    <Tip title={wave ? t("second_wave_means") : t(code)} rows={rows}>
      {t("noVerdict")}
    </Tip>
  );
  return (
    <button type="button" class="badge warn" data-flag={code} {...tip(explain)}>
      <Icon name="flag" size={11} />
      {t(code)}
    </button>
  );
}
