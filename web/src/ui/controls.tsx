/** Labelled controls. Plain `button`, `input` and `select` elements are styled already. */

import { Icon, type IconName } from "./Icon";

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [value: Value, text: string])[];
  onChange: (value: Value) => void;
}

export function Select<Value extends string | number>(props: ChoiceProps<Value> & { hideLabel?: boolean }) {
  const { label, value, options, onChange, hideLabel } = props;
  return (
    <label class="field">
      {!hideLabel && <span>{label}</span>}
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(options[event.currentTarget.selectedIndex][0])}
      >
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Segmented<Value extends string | number>(props: ChoiceProps<Value>) {
  const { label, value, options, onChange } = props;
  return (
    <fieldset class="segmented" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

interface SliderProps {
  label: string;
  value: number;
  min: number;
  max: number;
  step: number;
  format?: (value: number) => string;
  onChange: (value: number) => void;
}

export function Slider({ label, value, min, max, step, format = String, onChange }: SliderProps) {
  return (
    <label class="field slider">
      <span>{label}</span>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={format(value)}
        {...{ min, max, step, value }}
        style={{ "--filled": `${(100 * (value - min)) / (max - min || 1)}%` }}
        onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
      />
      <output>{format(value)}</output>
    </label>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  class?: string;
  onClick: () => void;
}

export function IconButton({ icon, label, class: kind = "quiet", ...rest }: IconButtonProps) {
  return (
    <button type="button" class={`${kind} square`} aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
