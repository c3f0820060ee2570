import { useState } from "preact/hooks";
import { apiUrl, request } from "../api";
import { count, moment, percent } from "../format";
import { measureWords } from "../i18n";
import { isByPrior } from "../models";
import { Icon } from "../ui/Icon";
import { CardHead } from "../ui/layout";
import { PostLink } from "./cells";
import { MarkButton } from "./marks";
import { t } from "./strings";
import type { Alert, Feed, Rule } from "./types";

const TONES = { pending: "", waiting: "warn", retrying: "bad", delivered: "good", failed: "bad" };

export function Alerts({ feed }: { feed: Feed }) {
  const [error, setError] = useState("");
  const change = (method: string, { size, level }: Rule) =>
    request(apiUrl("live/rules", { size, level }), { method }).then(
      () => setError(""),
      (failure: Error) => setError(failure.message),
    );
  const add = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    change("PUT", { size: Number(form.get("size")), level: Number(form.get("level")) / 100 });
  };
  return (
    <section class="card live-alerts" aria-label={t("alerts")}>
      <CardHead
        title={t("alerts")}
        hint={t(!feed.rules.length ? "noRules" : feed.webhook ? "alertsHint" : "hereOnly")}
      />
      <div class="row">
        {(feed.rules as Rule[]).map((rule) => {
          const text = t("rule", { level: percent(rule.level), size: count(rule.size) });
          return (
            <span key={text} class="badge accent rule">
              {text}
              <button
                type="button"
                aria-label={t("removeRule", { rule: text })}
                onClick={() => change("DELETE", rule)}
              >
                <Icon name="close" size={11} />
              </button>
            </span>
          );
        })}
      </div>
      <form class="row" onSubmit={add}>
        <label class="field">
          <span>{t("size")}</span>
          <input name="size" type="number" min={1} required />
        </label>
        <label class="field">
          <span>{t("chance")}</span>
          <input name="level" type="number" min={1} max={100} defaultValue={80} required />
        </label>
        <button type="submit" class="push">
          {t("addRule")}
        </button>
      </form>
      {error && <p role="alert">{error}</p>}
      {feed.rules.length > 0 && !feed.alerts.length && <p class="muted">{t("noAlerts")}</p>}
      <ul class="live-list">
        {feed.alerts.map((alert) => (
          <AlertItem key={alert.id} alert={alert} webhook={feed.webhook} />
        ))}
      </ul>
    </section>
  );
}

export function alertText({ probability, size, observed, measure }: Alert): string {
  // Rounding must not promise what has not happened yet.
  const chance = percent(Math.min(probability ?? 0, 0.99));
  const figures = { ...measureWords(measure), chance, size: count(size), observed: count(observed) };
  return t(observed > size ? "passed" : "alerted", figures);
}

function AlertItem({ alert, webhook }: { alert: Alert; webhook: boolean }) {
  const { delivery, attempts, error } = alert;
  const state = delivery !== "pending" ? delivery : !webhook ? "waiting" : error ? "retrying" : "pending";
  const model = isByPrior(alert) ? "prior" : null;
  const why = [
    state === "waiting" && t("noWebhook"),
    error && t("lastError", { n: attempts, error: t.named(error) }),
  ].filter(Boolean);
  return (
    <li data-cascade={alert.cascade}>
      <div class="line">
        <PostLink post={alert} opening={{ now: alert.time, horizon: alert.horizon, model }} />
        <MarkButton post={alert} />
      </div>
      <div class="line">
        <small class="whole">
          {moment(alert.time).slice(5)} · {alertText(alert)}
        </small>
        {state && <span class={`badge ${TONES[state]}`}>{t(state)}</span>}
      </div>
      {why.length > 0 && <p class="undelivered">{why.join(" ")}</p>}
    </li>
  );
}
