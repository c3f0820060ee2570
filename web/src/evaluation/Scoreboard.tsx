import { max, min } from "d3-array";
import { numberParam, setParams } from "../address";
import { Swatch } from "../charts/Legend";
import { count, duration, HOUR, percent } from "../format";
import { modelColor, modelName } from "../models";
import { Select } from "../ui/controls";
import { CardHead } from "../ui/layout";
import { t } from "./strings";
import { agesOf, type Score } from "./types";

const MEASURES = ["median_ape", "ape_75", "ape_95", "msle", "breakout_coverage"] as const;

export function Scoreboard({ scores }: { scores: Score[] }) {
  const ages = agesOf(scores);
  const age = ages.find((each) => each >= (numberParam("age") ?? HOUR)) ?? ages[0];
  const rows = scores.filter((score) => score.age === age);
  const complete = rows.filter((row) => row.no_forecast === min(rows, (other) => other.no_forecast));
  return (
    <section class="card scoreboard">
      <CardHead
        title={t("scores", { age: duration(age) })}
        hint={t("scoresHint", { posts: count(rows[0].cascades) })}
      >
        <Select
          label={t("age")}
          value={age}
          options={ages.map((each) => [each, duration(each)])}
          onChange={(age) => setParams({ age })}
        />
      </CardHead>
      <div class="scroll-x">
        <table>
          <thead>
            <tr>
              <th>{t("model")}</th>
              {MEASURES.map((measure) => (
                <th key={measure} class="number">
                  {t(measure)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row.model} data-model={row.model}>
                <th scope="row">
                  <Swatch color={modelColor(row.model)} mark="dot" /> {modelName(row.model)}
                </th>
                {MEASURES.map((measure) => {
                  const value = row[measure];
                  // MSLE leaves missing forecasts out, which flatters a model that makes few.
                  const rivals = measure === "msle" ? complete : rows;
                  const best = (measure === "breakout_coverage" ? max : min)(
                    rivals,
                    (other) => other[measure],
                  );
                  return (
                    <td key={measure} class="number" data-value={measure}>
                      <span class={value === best && rivals.includes(row) ? "best" : ""}>
                        {measure === "msle" ? (value?.toFixed(2) ?? "–") : percent(value ?? Infinity)}
                      </span>
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
