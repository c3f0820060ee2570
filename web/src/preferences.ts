/** Language and theme: from the address, else the last choice, else the browser's own. */

import { param, setParams } from "./address";

type Language = "en" | "zh";
type Theme = "light" | "dark";

const remembered = { lang: localStorage.getItem("lang"), theme: localStorage.getItem("theme") };
export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

export function language(): Language {
  return (param("lang") ?? remembered.lang ?? navigator.language).startsWith("zh") ? "zh" : "en";
}

export function theme(): Theme {
  const chosen = param("theme") ?? remembered.theme;
  return (chosen ? chosen === "dark" : darkScheme.matches) ? "dark" : "light";
}

export function prefer(name: keyof typeof remembered, value: Language | Theme): void {
  remembered[name] = value;
  localStorage.setItem(name, value);
  setParams({ [name]: value });
}
