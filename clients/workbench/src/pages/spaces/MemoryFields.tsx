/** The fields of a memory besides its text, for saving and for correcting one. */

import type { Memory, RememberParams } from "mnemon-client/protocol";
import { t } from "../../language/text.ts";
import { Field, type Options, splitList, termOptions, type Values } from "../../ui/forms.tsx";
import { CATEGORIES, type Category } from "./filters.tsx";
import { dayOf, isExpired, startOfDay } from "./memory.ts";

const IMPORTANCES: Options = ["1", "2", "3", "4", "5"].map((level) => [level, level]);

/** A model chooses the tags and entities itself, and whatever else is left to it. */
export function MemoryFields({ memory, supervised }: { memory?: Memory; supervised?: boolean }) {
  const unset: Options = supervised ? [["", t("Automatic")]] : [];
  const hint = t("Separated by commas.");
  const ranking = (
    <>
      <Field
        name="category"
        label={t("Category")}
        options={[...unset, ...termOptions(CATEGORIES)]}
        initial={CATEGORIES.find((known) => known === memory?.category)}
      />
      <Field
        name="importance"
        label={t("Importance")}
        options={[...unset, ...IMPORTANCES]}
        initial={supervised ? "" : (memory?.importance ?? 3)}
      />
    </>
  );
  if (supervised) return <div class="pair">{ranking}</div>;
  return (
    <>
      <div class="pair">
        {ranking}
        <Field name="tags" label={t("Tags")} hint={hint} initial={spelt(memory?.tags)} />
        <Field
          name="entities"
          label={t("Entities")}
          hint={hint}
          initial={spelt(memory?.entities)}
        />
      </div>
      <details open={!!(memory?.expiresAt || memory?.branches || memory?.sourcePaths)}>
        <summary>{t("Expiry, branches and sources")}</summary>
        <div class="pair">
          <Field
            name="expiresAt"
            type="date"
            label={t("Expires")}
            hint={t("From this day on it is hidden, not deleted.")}
            initial={dayOf(futureExpiry(memory))}
          />
          <Field
            name="branches"
            label={t("Git branches")}
            hint={t("Separated by commas. Leave it empty for every branch.")}
            initial={spelt(memory?.branches)}
          />
          <Field
            name="sourcePaths"
            label={t("Source files")}
            hint={t(
              "Workspace files that it rests on, separated by commas. A change marks it stale.",
            )}
            initial={spelt(memory?.sourcePaths)}
          />
          <Field
            name="source"
            label={t("Source")}
            hint={t("Who or what said so.")}
            initial={memory?.source}
          />
          <Field
            name="createdAt"
            type="date"
            label={t("Date created")}
            hint={
              memory
                ? t("Leave it empty to keep it, unless the text changes.")
                : t("Leave it empty for today.")
            }
          />
        </div>
      </details>
    </>
  );
}

/** A field that was not touched keeps its exact value: a comma in a tag, the hour of an expiry. */
export function paramsOf(form: Values, memory?: Memory): RememberParams {
  const list = (name: "tags" | "entities" | "branches" | "sourcePaths") =>
    form.text(name) === spelt(memory?.[name]) ? (memory?.[name] ?? []) : splitList(form.text(name));
  const unlessEmpty = (items: string[]) => (items.length ? items : undefined);
  const [content, source] = [form.text("content"), form.text("source").trim()];
  const [day, expiry] = [form.text("expiresAt"), futureExpiry(memory)];
  return {
    content,
    category: (form.text("category") as Category) || undefined,
    importance: Number(form.text("importance")) || undefined,
    tags: list("tags"),
    entities: list("entities"),
    branches: unlessEmpty(list("branches")),
    sourcePaths: unlessEmpty(list("sourcePaths")),
    expiresAt: day === dayOf(expiry) ? expiry : startOfDay(day),
    // Left out, it stays for the same text, and is the user for a new one.
    source: source && source !== memory?.source ? source : undefined,
    createdAt:
      startOfDay(form.text("createdAt")) ??
      (content === memory?.content ? memory.createdAt : undefined),
  };
}

function spelt(items?: string[] | null): string {
  return items?.join(", ") ?? "";
}

/** Whoever corrects an expired memory means it to hold again. */
function futureExpiry(memory?: Memory): string | undefined {
  return memory && !isExpired(memory) ? (memory.expiresAt ?? undefined) : undefined;
}
