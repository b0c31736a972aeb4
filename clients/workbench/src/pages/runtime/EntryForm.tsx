import type { Entry } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Conflict } from "../../ui/Conflict.tsx";
import { Check, Field, FormDialog, splitList, termOptions, type Values } from "../../ui/forms.tsx";
import { EverywhereCheck } from "../../ui/layers.tsx";
import { IMPORTANCES, named, TARGETS, useSaving } from "./entries.ts";

/** An entry's id changes with its text. Its date does not. */
function identityOf({ layer, target, createdAt }: Entry): string {
  return `${layer} ${target} ${createdAt}`;
}

/** Imported entries may share a date, and then none is taken for the successor of another. */
function successorOf(entry: Entry, entries: Entry[]): Entry | undefined {
  const candidates = entries.filter((other) => identityOf(other) === identityOf(entry));
  const same = entries.find(({ id, layer }) => id === entry.id && layer === entry.layer);
  const changed = candidates.filter(({ updatedAt }) => updatedAt > entry.updatedAt);
  return same ?? (changed.length === 1 ? changed[0] : undefined);
}

function described({ content, importance, branches, pinned }: Entry): string {
  const labels = [term(importance), pinned && t("Pinned"), ...(branches ?? [])];
  return `${content}\n${labels.filter(Boolean).join(" · ")}`;
}

/** `beside` is the list that `entry` was opened from. */
export function EntryForm({ entry, beside = [] }: { entry?: Entry; beside?: Entry[] }) {
  const sharesDate = beside.some(
    (other) => entry && other !== entry && identityOf(other) === identityOf(entry),
  );
  const [target, setTarget] = useState(entry?.target ?? "memory");
  const [typed, setTyped] = useState(entry?.content);
  /** The version that saving replaces: the one that was opened, or a later one that was seen. */
  const [base, setBase] = useState(entry);
  const [saving, setSaving] = useState(false);
  const { add, replace } = useSaving();
  const inProject = !!useSession().status.data?.project;
  const entries = useQuery("runtime.list", entry ? {} : null).data?.entries;
  const latest = base && entries ? successorOf(base, entries) : base;

  const save = async (form: Values) => {
    const fields = {
      target,
      content: form.text("content"),
      importance: form.text("importance") as Entry["importance"],
      branches: target === "memory" ? splitList(form.text("branches")) : undefined,
      pinned: form.has("pinned"),
    };
    const everywhere = form.has("everywhere") || (inProject && entry?.layer === "personal");
    setSaving(true);
    try {
      if (entry && base && latest) await replace({ ...onlyChanged(fields, entry), ...named(base) });
      else await add({ ...fields, everywhere: everywhere || undefined });
    } catch (error) {
      setSaving(false);
      throw error;
    }
  };
  return (
    <FormDialog
      title={entry ? t("Edit entry") : t("Add entry")}
      record={entry && (sharesDate ? entry.id : identityOf(entry))}
      original={entry && { id: entry.id }}
      action={t("Save")}
      onSubmit={save}
    >
      {base && !saving && !latest && (
        <Conflict advice={t("Saving adds your text as a new entry.")} />
      )}
      {!saving && latest && latest.version !== base?.version && (
        <Conflict
          theirs={described(latest)}
          mine={typed}
          advice={t(
            "Work their change into your text, choose Keep mine, and save. Cancel keeps theirs.",
          )}
          actions={<Button label={t("Keep mine")} onClick={() => setBase(latest)} />}
        />
      )}
      <Field
        name="content"
        label={t("Text")}
        rows={4}
        initial={entry?.content}
        onChange={setTyped}
        required
      />
      <div class="pair">
        <Field
          name="target"
          label={t("Kind")}
          options={termOptions(TARGETS)}
          initial={target}
          disabled={!!entry}
          onChange={(chosen) => setTarget(chosen as Entry["target"])}
        />
        <Field
          name="importance"
          label={t("Importance")}
          options={termOptions(IMPORTANCES)}
          initial={entry?.importance ?? "normal"}
        />
      </div>
      {target === "memory" && (
        <Field
          name="branches"
          label={t("Git branches")}
          hint={t("Separated by commas. Leave it empty for every branch.")}
          initial={entry?.branches?.join(", ")}
        />
      )}
      <Check
        name="pinned"
        label={t("Pin it, so that it never moves out")}
        initial={!!entry?.pinned}
      />
      {!entry && target === "memory" && <EverywhereCheck />}
    </FormDialog>
  );
}

/** Labels that were left alone are not sent, so another writer's change to them stays. */
function onlyChanged(
  {
    content,
    importance,
    branches,
    pinned,
  }: Pick<Entry, "content" | "importance" | "branches" | "pinned">,
  opened: Entry,
) {
  return {
    content,
    importance: importance === opened.importance ? undefined : importance,
    branches: String(branches ?? "") === String(opened.branches ?? "") ? undefined : branches,
    pinned: pinned === !!opened.pinned ? undefined : pinned,
  };
}
