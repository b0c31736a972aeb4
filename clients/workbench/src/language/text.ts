import { Cell } from "../shell/cell.ts";
import { documents } from "./chinese/documents.ts";
import { history } from "./chinese/history.ts";
import { labels } from "./chinese/labels.ts";
import { plugins } from "./chinese/plugins.ts";
import { projects } from "./chinese/projects.ts";
import { refusals } from "./chinese/refusals.ts";
import { review } from "./chinese/review.ts";
import { runtime } from "./chinese/runtime.ts";
import { search } from "./chinese/search.ts";
import { sentences } from "./chinese/sentences.ts";
import { sessions } from "./chinese/sessions.ts";
import { settings } from "./chinese/settings.ts";
import { shared } from "./chinese/shared.ts";
import { spaces } from "./chinese/spaces.ts";
import { start } from "./chinese/start.ts";
import { status } from "./chinese/status.ts";
import { sync } from "./chinese/sync.ts";

const chinese = {
  ...documents,
  ...history,
  ...labels,
  ...plugins,
  ...projects,
  ...refusals,
  ...review,
  ...runtime,
  ...search,
  ...sentences,
  ...sessions,
  ...settings,
  ...shared,
  ...spaces,
  ...start,
  ...status,
  ...sync,
};

/** English text is its own key, so a phrase with no translation does not compile. */
export type Phrase = keyof typeof chinese;

export const language = new Cell<"en" | "zh-CN">("en");

/** `{name}` takes a value. In "one|many", the value `count` chooses. */
export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const forms = (language.value === "en" ? phrase : chinese[phrase]).split("|");
  const form = (values.count === 1 ? forms[0] : forms.at(-1)) ?? phrase;
  return form.replace(
    /\{(\w+)\}/g,
    (_, name) => values[name]?.toLocaleString(language.value) ?? "",
  );
}

/** For text that comes from the server. What we have no translation of is shown as it is. */
export function translated(text: string): string {
  return Object.hasOwn(chinese, text) ? t(text as Phrase) : text;
}
