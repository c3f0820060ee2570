/** The controls for what a file's times and counts mean, and the buttons that answer a message with them. */

import { measureWords } from "../i18n";
import { Select } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { t } from "./strings";
import type { Correcting, Corrections, Option, Reading } from "./types";

type Name = Exclude<keyof Corrections, "roles" | "columns">;

const EXAMPLES: Record<string, string> = {
  timezone: "Asia/Shanghai",
  read_at: "2026-03-04 09:00",
  encoding: "gb18030",
  sheet: "Sheet1",
};

export function ReadingOptions({ reading, corrections, onChange }: Correcting) {
  const asked = new Set(reading.options?.map(({ name }) => name));
  return (
    <section class="card">
      <CardHead title={t("options")} hint={t("optionsHint")} />
      <div class="reading-options">
        {reading.controls.map(({ name, label, choices }) => {
          const value = corrections[name as Name] ?? "";
          const offered = name === "measure" ? measuresOf(reading, value) : Object.entries(choices);
          const set = (value: string) => onChange({ [name]: value || undefined });
          return (
            <div key={name} id={`option-${name}`} class={asked.has(name) ? "lacking" : ""}>
              {offered.length ? (
                <Select {...{ label, value }} options={[["", t("automatic")], ...offered]} onChange={set} />
              ) : (
                <label class="field">
                  <span>{label}</span>
                  <input
                    placeholder={EXAMPLES[name] ? t("like", { example: EXAMPLES[name] }) : t("automatic")}
                    list={name === "timezone" ? "zones" : undefined}
                    value={value}
                    onInput={({ currentTarget }) => set(currentTarget.value.trimStart())}
                  />
                </label>
              )}
            </div>
          );
        })}
        <datalist id="zones">
          {Intl.supportedValuesOf("timeZone").map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
    </section>
  );
}

/** What the log counts, the usual measures, and any column that may be a counter under its own name. */
function measuresOf({ summary, tables }: Reading, chosen: string): [string, string][] {
  const unmatched = tables.flatMap(({ role, available, columns }) =>
    role === "log" ? available.filter((name) => !Object.values(columns).includes(name)) : [],
  );
  const others = summary?.has_events ? [] : ["shares", "views", "likes", "comments", ...unmatched];
  const names = new Set([...(summary?.measures ?? []), ...others, chosen].filter(Boolean));
  return [...names].map((name) => [name, measureWords(name).Measure]);
}

/** A button for each way to settle a message: it sets the value, or leads to the control that takes one. */
export function Answers({
  options = [],
  reading,
  corrections,
  onChange,
}: Correcting & { options?: Option[] }) {
  const answerTo = ({ name, value = "" }: Option): [string, () => void] | undefined => {
    if (name === "columns") {
      const [, ours, theirs] = value.match(/^([^=]+)=(.*)$/) ?? [];
      // Any column will do, so the file's own card is the control.
      if (!ours || theirs === "NAME") return;
      const choose = () => onChange({ columns: { ...corrections.columns, [ours]: theirs } });
      return [t(theirs ? "take" : "leaveOut", { ours, theirs }), choose];
    }
    const control = reading.controls.find((each) => each.name === name);
    if (!control) return;
    const visit = () => document.querySelector<HTMLElement>(`#option-${name} :is(input, select)`)?.focus();
    if (!value) return [`${control.label}…`, visit];
    return [
      t("set", { name: control.label, value: control.choices[value] ?? value }),
      () => onChange({ [name]: value }),
    ];
  };
  const answers = new Map(options.map(answerTo).filter((answer) => answer !== undefined));
  if (!answers.size) return null;
  return (
    <div class="row answers">
      {[...answers].map(([text, act]) => (
        <button key={text} type="button" class="small" onClick={act}>
          {text}
        </button>
      ))}
    </div>
  );
}
