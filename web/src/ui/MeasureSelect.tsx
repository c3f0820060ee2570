import { param, setParams } from "../address";
import { measureWords } from "../i18n";
import { useLog } from "../log";
import { Select } from "./controls";
import { t } from "./strings";

/** The choice of what is forecast, where a file counts several things. A store's is set when it is served. */
export function MeasureSelect() {
  const { measure, measures, live } = useLog();
  if (live || measures.length < 2) return null;
  return (
    <Select
      label={t("measure")}
      value={measure}
      options={measures.map((name) => [name, measureWords(name).Measure])}
      onChange={(measure) =>
        setParams({ measure, passing: null, cell: null, ...(param("model") === "file" && { model: null }) })
      }
    />
  );
}
