/** The user's say in how an upload is read: its columns, and what its times and text mean. */

import { Select } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { t } from "./strings";
import type { Corrections, Reading } from "./types";

/** Our columns, each with the words for what it gives. */
const COLUMNS = {
  cascade: "cascade",
  time: "time",
  user: "user",
  parent: "parent",
  action: "action",
  degree: "degree",
  channel: "channel",
  parent_channel: "parent_channel",
  gender: "gender",
  age: "gender",
  region: "gender",
  title: "postTitle",
  link: "link",
  category: "category",
  publisher: "category",
} as const;
const NEEDED = ["cascade", "time"];
const CHOICES = {
  dates: ["day-first", "month-first", "year-first"],
  numeric_times: ["epoch", "relative", "excel"],
  repeated_hour: ["earliest", "latest"],
};
const TYPED = { timezone: "Asia/Shanghai", encoding: "gb18030", sheet: "Sheet1" };

interface Props {
  corrections: Corrections;
  onChange: (changes: Partial<Corrections>) => void;
}

function Meaning({ name }: { name: string }) {
  return (
    <span>
      <code>{name}</code> {NEEDED.includes(name) && <span class="badge accent">{t("needed")}</span>}
      <small>{t(COLUMNS[name as keyof typeof COLUMNS])}</small>
    </span>
  );
}

export function ColumnGuide() {
  return (
    <section class="card">
      <CardHead title={t("columns")} hint={t("guideHint")} />
      <div class="column-list guide">
        {Object.keys(COLUMNS).map((name) => (
          <Meaning key={name} name={name} />
        ))}
      </div>
    </section>
  );
}

export function ColumnMatching({ reading, corrections, onChange }: Props & { reading: Reading }) {
  const matched = { ...reading.columns, ...corrections.columns };
  const available = [...new Set(reading.available)].sort();
  const choose = (ours: string, theirs: string) => {
    const kept = Object.entries(corrections.columns).filter(([, other]) => !other || other !== theirs);
    onChange({ columns: { ...Object.fromEntries(kept), [ours]: theirs } });
  };
  return (
    <section class="card">
      <CardHead title={t("columns")} hint={t("matchHint")} />
      <div class="column-list">
        {Object.keys(COLUMNS).map((name) => (
          <div key={name} class={matched[name] ? "" : NEEDED.includes(name) ? "lacking" : "unmatched"}>
            <Meaning name={name} />
            <Select
              hideLabel
              label={name}
              value={matched[name] ?? ""}
              options={["", ...available].map((theirs) => [theirs, theirs || t("none")])}
              onChange={(theirs) => choose(name, theirs)}
            />
          </div>
        ))}
      </div>
    </section>
  );
}

export function ReadingOptions({ corrections, onChange }: Props) {
  const wording = (value: string) =>
    value === "relative" ? t("relativeTimes") : t.named(value || "automatic");
  return (
    <section class="card">
      <CardHead title={t("options")} hint={t("optionsHint")} />
      <div class="reading-options">
        {(Object.keys(CHOICES) as (keyof typeof CHOICES)[]).map((name) => (
          <Select
            key={name}
            label={t(name)}
            value={corrections[name] ?? ""}
            options={["", ...CHOICES[name]].map((value) => [value, wording(value)])}
            onChange={(value) => onChange({ [name]: value || undefined })}
          />
        ))}
        {(Object.keys(TYPED) as (keyof typeof TYPED)[]).map((name) => (
          <label key={name} class="field">
            <span>{t(name)}</span>
            <input
              placeholder={t("automatic")}
              title={TYPED[name]}
              list={name === "timezone" ? "zones" : undefined}
              onChange={({ currentTarget }) => onChange({ [name]: currentTarget.value.trim() || undefined })}
            />
          </label>
        ))}
        <datalist id="zones">
          {Intl.supportedValuesOf("timeZone").map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
    </section>
  );
}
