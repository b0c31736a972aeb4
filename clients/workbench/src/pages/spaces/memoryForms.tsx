import type { Memory, RememberParams, RememberResult } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { supervise, write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { Dialog, show } from "../../shell/Dialogs.tsx";
import { route } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import {
  Check,
  confirm,
  Field,
  FormDialog,
  type Options,
  splitList,
  termOptions,
  type Values,
} from "../../ui/forms.tsx";
import { CATEGORIES, type Category } from "./filters.tsx";
import { MemoryRow } from "./MemoryRow.tsx";

const IMPORTANCES: Options = ["1", "2", "3", "4", "5"].map((level) => [level, level]);

export function saveToMemory(): void {
  show(<SaveForm />);
}

export function correct(memory: Memory): void {
  const { id: supersedes, spaceId, branches, sourcePaths, expiresAt } = memory;
  const kept = { supersedes, spaceId, branches, sourcePaths, expiresAt };
  show(
    <FormDialog
      title={t("Correct this memory")}
      action={t("Save")}
      onSubmit={(form) => remember({ ...kept, ...fieldsOf(form) })}
    >
      <Field
        name="content"
        label={t("Text")}
        hint={t("The old text is retired, and stays in this memory's versions.")}
        rows={4}
        initial={memory.content}
        required
      />
      <Labels memory={memory} />
    </FormDialog>,
  );
}

export function forget({ id, spaceId, content }: Memory): void {
  confirm({
    title: t("Forget this memory?"),
    quote: content,
    effect: t("Agents will no longer see it. You can undo this from History."),
    action: t("Forget"),
    erasable: true,
    run: (erase) => write("forget", { id, spaceId, erase }, erase ? t("Erased") : t("Forgotten")),
  });
}

function SaveForm() {
  const { spaces, agent } = useSession();
  const [supervised, setSupervised] = useState(!!agent?.model);
  const writable = spaces.filter((space) => space.capabilities.includes("write"));
  const shown = writable.find((space) => space.id === route.value.search.space);
  const usual = writable.find((space) => space.active && !space.isShared);
  const save = (form: Values) => {
    const fields = { ...fieldsOf(form), spaceId: form.text("space") || undefined };
    const { content, spaceId, category, importance } = fields;
    return supervised
      ? supervise("agent.remember", { content, spaceId, category, importance })
      : remember(fields);
  };
  return (
    <FormDialog title={t("Save to memory")} action={t("Save")} onSubmit={save}>
      <Field
        name="content"
        label={t("Text")}
        hint={t("One fact that makes sense on its own.")}
        rows={4}
        required
      />
      {agent?.model && (
        <Check
          name="supervised"
          label={t("Let the model judge and distil it")}
          initial
          onChange={setSupervised}
        />
      )}
      {writable.length > 0 && (
        <Field
          key={supervised}
          name="space"
          label={t("Space")}
          options={[
            ...(supervised || !usual ? automatic() : []),
            ...writable.map(({ id, label }): Options[0] => [id, label]),
          ]}
          initial={shown?.id ?? (supervised ? "" : (usual?.id ?? ""))}
        />
      )}
      <Labels key={supervised} supervised={supervised} />
    </FormDialog>
  );
}

function automatic(): Options {
  return [["", t("Automatic")]];
}

/** A model chooses the tags and entities itself, and whatever else is left to it. */
function Labels({ memory, supervised }: { memory?: Memory; supervised?: boolean }) {
  const unset = supervised ? automatic() : [];
  const category = CATEGORIES.find((known) => known === memory?.category);
  const hint = t("Separated by commas.");
  return (
    <div class="pair">
      <Field
        name="category"
        label={t("Category")}
        options={[...unset, ...termOptions(CATEGORIES)]}
        initial={category}
      />
      <Field
        name="importance"
        label={t("Importance")}
        options={[...unset, ...IMPORTANCES]}
        initial={supervised ? "" : (memory?.importance ?? 3)}
      />
      {!supervised && (
        <>
          <Field name="tags" label={t("Tags")} hint={hint} initial={memory?.tags.join(", ")} />
          <Field
            name="entities"
            label={t("Entities")}
            hint={hint}
            initial={memory?.entities.join(", ")}
          />
        </>
      )}
    </div>
  );
}

function fieldsOf(form: Values): RememberParams {
  return {
    content: form.text("content"),
    category: (form.text("category") as Category) || undefined,
    importance: Number(form.text("importance")) || undefined,
    tags: splitList(form.text("tags")),
    entities: splitList(form.text("entities")),
  };
}

async function remember(params: RememberParams): Promise<void> {
  const { conflicts } = await write("remember", params, outcome);
  if (conflicts.length === 0) return;
  show(
    <Dialog title={t("It may contradict these")}>
      <p class="muted">{t("Nothing was done to them. Forget any that no longer hold.")}</p>
      <div class="card list">
        {conflicts.map((memory) => (
          <MemoryRow key={memory.id} memory={memory} />
        ))}
      </div>
    </Dialog>,
  );
}

function outcome({ action }: RememberResult): string {
  return {
    stored: t("Saved"),
    skipped: t("It was already there"),
    queued: t("Sent to the provider"),
  }[action];
}
