import { numberParam, param, setParams } from "../address";
import { Segmented, Select } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { t } from "./strings";
import type { Ranking } from "./types";

export const FILTERS = ["search", "category", "publisher", "flagged"];

const SORTS = ["to-come", "forecast", "observed", "newest"] as const;
const LENGTHS = [20, 50, 100, 300, 1000];
const DEFAULT_LENGTH = 50;

export function Filters({ choices }: Pick<Ranking, "choices">) {
  const top = numberParam("top") ?? DEFAULT_LENGTH;
  const flagged = param("flagged") === "true";
  return (
    <div class="row ranking-filters">
      <label class="ranking-search">
        <Icon name="search" />
        <input
          type="search"
          aria-label={t("search")}
          placeholder={t("search")}
          maxLength={200}
          value={param("search") ?? ""}
          onInput={(event) => setParams({ search: event.currentTarget.value })}
        />
      </label>
      {(["category", "publisher"] as const).map((name) => {
        const chosen = param(name) ?? "";
        const values = [...new Set(["", ...(choices[name] ?? []), chosen])];
        return (
          values.length > 1 && (
            <Select
              key={name}
              hideLabel
              label={t(name)}
              value={chosen}
              options={values.map((value) => [value, value || t(`every_${name}`)])}
              onChange={(value) => setParams({ [name]: value })}
            />
          )
        );
      })}
      <button type="button" aria-pressed={flagged} onClick={() => setParams({ flagged: !flagged })}>
        <Icon name="flag" size={14} />
        {t("flaggedOnly")}
      </button>
      <span class="push" />
      <Segmented
        label={t("sort")}
        value={param("sort") ?? SORTS[0]}
        options={SORTS.map((sort) => [sort, t(sort)])}
        onChange={(sort) => setParams({ sort: sort !== SORTS[0] && sort })}
      />
      <Select
        label={t("top")}
        value={top}
        options={[...new Set([...LENGTHS, top])].map((length) => [length, String(length)])}
        onChange={(length) => setParams({ top: length })}
      />
    </div>
  );
}
