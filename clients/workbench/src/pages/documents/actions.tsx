/** What can be done to one document or several, each at the revision that was read. */

import type { Document } from "mnemon-client/protocol";
import { callChecked } from "../../connection/readBack.ts";
import { writeEach } from "../../connection/writeEach.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { confirm, Field, FormDialog, type Values } from "../../ui/forms.tsx";

const titlesOf = (documents: Document[]) => documents.map(({ title }) => title).join("\n");

export function archive(documents: Document[], onDone?: () => void): void {
  show(<Archiving documents={documents} onDone={onDone} />);
}

export function restore(documents: Pick<Document, "id">[]): Promise<void> {
  const steps = documents.map(
    ({ id }) =>
      () =>
        callChecked("documents.restore", { id }),
  );
  return writeEach(steps, t("Restored"));
}

export function remove(documents: Document[], onDone?: () => void): void {
  confirm({
    title: t("Delete this document?|Delete {count} documents?", { count: documents.length }),
    quote: titlesOf(documents),
    effect: t("Agents will no longer see it. You can undo this from History."),
    action: t("Delete"),
    erasable: true,
    run: (erase) =>
      writeEach(
        documents.map(
          ({ id, revision }) =>
            () =>
              callChecked("documents.delete", { id, revision, erase }),
        ),
        erase ? t("Erased") : t("Deleted"),
        { undoable: !erase },
      ).then(onDone),
  });
}

function Archiving({ documents, onDone }: { documents: Document[]; onDone?: () => void }) {
  const able = useSession().spaces.filter(
    ({ active, capabilities }) => active && capabilities.includes("exact-write"),
  );
  const spacesFor = ({ layer }: Document) => able.filter((space) => space.layer === layer);
  const [only] = documents.length === 1 ? documents : [];
  const choices = only ? spacesFor(only) : [];
  const save = (form: Values) => {
    const chosen = {
      summary: form.text("summary") || undefined,
      spaceId: form.text("spaceId") || undefined,
    };
    const steps = documents.map(
      ({ id, revision }) =>
        () =>
          callChecked("documents.archive", { id, revision, ...chosen }),
    );
    return writeEach(steps, t("Archived")).then(onDone);
  };
  return (
    <FormDialog
      title={t("Archive this document?|Archive {count} documents?", { count: documents.length })}
      record={only?.id}
      original={only && { id: only.id }}
      action={t("Archive")}
      onSubmit={save}
    >
      <blockquote class="text clamp">{titlesOf(documents)}</blockquote>
      <p class="muted">
        {documents.every((document) => spacesFor(document).length > 0)
          ? t("It leaves everyday search, and a memory points to it. You can restore it.")
          : t(
              "It leaves everyday search. No space is on to keep a pointer to it, so look for it under Archived.",
            )}
      </p>
      {only && (
        <Field
          name="summary"
          label={t("Summary")}
          hint={t("Optional. What it should be found by.")}
          rows={2}
        />
      )}
      {choices.length > 1 && (
        <Field
          name="spaceId"
          label={t("Space")}
          options={[
            ["", t("Automatic")],
            ...choices.map(({ id, label }): [string, string] => [id, label]),
          ]}
        />
      )}
    </FormDialog>
  );
}
