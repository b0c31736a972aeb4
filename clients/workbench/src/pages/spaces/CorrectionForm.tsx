import type { Memory } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { Conflict } from "../../ui/Conflict.tsx";
import { Field, FormDialog, type Values } from "../../ui/forms.tsx";
import { MemoryFields, paramsOf } from "./MemoryFields.tsx";
import { isInLocalArchive, isRetired } from "./memory.ts";

/** `onSaved` gets the memories that the new text may contradict. */
export function CorrectionForm(props: { memory: Memory; onSaved: (conflicts: Memory[]) => void }) {
  const { memory, onSaved } = props;
  const { id, spaceId } = memory;
  const versions = useQuery("memories.versions", isInLocalArchive(memory) ? null : { id, spaceId });
  const latest =
    versions.error?.kind === "notFound" ? undefined : (versions.data?.items[0] ?? memory);
  const current = latest && !isRetired(latest) ? latest : undefined;
  const save = (form: Values) =>
    write(
      "remember",
      { ...paramsOf(form, memory), spaceId, supersedes: current?.id },
      ({ action, operationId }) =>
        action === "skipped" && !operationId ? t("Nothing was changed") : t("Saved"),
    ).then(({ conflicts }) => onSaved(conflicts));
  return (
    <FormDialog
      title={t("Correct this memory")}
      record={id}
      original={{ id }}
      action={t("Save")}
      onSubmit={save}
    >
      {current?.id !== id && (
        <Conflict
          theirs={current?.content}
          advice={
            current
              ? t("Saving replaces that version, which stays among this memory's versions.")
              : t("Saving stores your text as a new memory.")
          }
        />
      )}
      <Field
        name="content"
        label={t("Text")}
        hint={t("The old text is retired, and stays in this memory's versions.")}
        rows={4}
        initial={memory.content}
        required
      />
      <MemoryFields memory={memory} />
    </FormDialog>
  );
}
