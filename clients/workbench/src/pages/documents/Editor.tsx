import type { DocumentText, SavedDocument } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { call, type Failure } from "../../connection/client.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { discardDraft, drafts, keepDraft, keepOffDisk } from "../../shell/drafts.ts";
import { hrefTo, navigate } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/toast.ts";
import { Conflict } from "../../ui/Conflict.tsx";
import { Notice } from "../../ui/feedback.tsx";
import { confirm, Field, Form, splitList, type Values } from "../../ui/forms.tsx";
import { EverywhereCheck } from "../../ui/layers.tsx";
import {
  changedFields,
  draftKey,
  type FieldName,
  type Fields,
  fieldsOf,
  withBreaksOf,
} from "./fields.ts";
import { Merging } from "./Merging.tsx";

/** What editing began from, and the revision that it was. */
type Base = Fields & { revision: string; layer: string };

function baseOf(document?: DocumentText): Base {
  const { revision = 0, layer } = document ?? {};
  return { ...fieldsOf(document), revision: String(revision), layer: layer ?? "" };
}

/** With an `id` but no `document`, it was deleted under the editor. */
export function Editor({ id, document }: { id?: string; document?: DocumentText }) {
  const key = draftKey(id);
  const [{ base, fields }, setDraft] = useState(() => {
    const kept = drafts.value.get(key);
    const start = (kept?.initial as Base | undefined) ?? baseOf(document);
    return { base: start, fields: { ...start, ...kept?.edits } as Fields };
  });
  const [saving, setSaving] = useState(false);
  const inProject = !!useSession().status.data?.project;
  const edits = changedFields(base, fields);
  const theirs = document ? changedFields(base, fieldsOf(document)) : {};
  const isOutdated = Object.keys(theirs).length > 0;

  const keep = (from: Base, next: Fields) => {
    setDraft({ base: from, fields: next });
    const changed = changedFields(from, next);
    if (Object.keys(changed).length === 0) return discardDraft(key);
    const href = hrefTo(id ? ["documents", id, "edit"] : ["documents", "new"]);
    const [title, original] = [next.title || t("New document"), id ? { id } : undefined];
    keepDraft(key, { title, initial: from, edits: changed, original, href });
  };
  const leave = async (to = document?.id) => {
    discardDraft(key);
    navigate(hrefTo(to ? ["documents", to] : ["documents"]));
  };
  const cancel = () =>
    drafts.value.has(key)
      ? confirm({
          title: t("Discard your changes?"),
          effect: t("They were never saved, so this cannot be undone."),
          action: t("Discard"),
          run: () => leave(),
        })
      : leave();
  const store = async (form: Values): Promise<string> => {
    if (!document) {
      const everywhere = form.has("everywhere") || (inProject && base.layer === "personal");
      return create(fields, everywhere);
    }
    if (Object.keys(edits).length === 0) toast({ text: t("Nothing was changed") });
    // Archiving and confirming make a revision too, but change nothing that is edited here.
    else await update(document, isOutdated ? Number(base.revision) : document.revision, edits);
    return document.id;
  };
  const save = async (form: Values) => {
    setSaving(true);
    try {
      await leave(await store(form));
    } catch (error) {
      if ((error as Failure).kind === "secretDetected") keepOffDisk(key);
      setSaving(false);
      throw error;
    }
  };
  const field = (name: FieldName) => ({
    name,
    initial: fields[name],
    onChange: (value: string) => keep(base, { ...fields, [name]: value }),
  });

  return (
    <>
      <h2 class="title">{id ? t("Edit document") : t("New document")}</h2>
      {id && !document && <Conflict advice={t("Saving makes a new document of your text.")} />}
      {document?.status === "archived" && (
        <Notice tone="warn" title={t("This document is archived")}>
          {t("Saving restores it, with your changes.")}
        </Notice>
      )}
      {document && isOutdated && !saving && (
        <Merging
          key={document.revision}
          base={base}
          revision={Number(base.revision)}
          mine={fields}
          latest={document}
          onMerged={(merged) => keep(baseOf(document), merged)}
        />
      )}
      <Form key={base.revision} action={t("Save")} onSubmit={save} onCancel={cancel}>
        <Field {...field("title")} label={t("Title")} required />
        <Field {...field("description")} label={t("Description")} />
        <div class="source">
          <Field {...field("content")} label={t("Text, in Markdown")} rows={16} required />
        </div>
        <Field
          {...field("sourcePaths")}
          label={t("Source files")}
          hint={t(
            "Workspace files that it rests on, separated by commas. A change marks it stale.",
          )}
        />
        {!id && <EverywhereCheck />}
      </Form>
    </>
  );
}

async function create(fields: Fields, everywhere: boolean): Promise<string> {
  const { title, description, content } = fields;
  const sourcePaths = splitList(fields.sourcePaths);
  const params = { title, description, content, sourcePaths, everywhere: everywhere || undefined };
  return (await write("documents.create", params, outcome)).id;
}

async function update(document: DocumentText, read: number, edits: Partial<Fields>): Promise<void> {
  const { id, status } = document;
  const { revision } =
    status === "archived"
      ? await call("documents.restore", { id, revision: read })
      : { revision: read };
  const content = edits.content && withBreaksOf(document.content, edits.content);
  const sourcePaths = edits.sourcePaths === undefined ? undefined : splitList(edits.sourcePaths);
  await write("documents.update", { ...edits, content, sourcePaths, id, revision }, outcome);
}

function outcome({ archived, operationId }: SavedDocument): string {
  if (!archived?.length) return operationId ? t("Saved") : t("Nothing was changed");
  return t(
    "Saved. {count} document was archived to make room.|Saved. {count} documents were archived to make room.",
    { count: archived.length },
  );
}
