/** Entries and documents that two machines changed differently. */

import type { Document, DocumentConflict, Entry, SyncConflicts } from "mnemon-client/protocol";
import { call } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { callChecked } from "../../connection/readBack.ts";
import { write } from "../../connection/write.ts";
import { writeEach } from "../../connection/writeEach.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { Button, Link } from "../../ui/Button.tsx";
import { Field, FormDialog, type Values } from "../../ui/forms.tsx";
import { Ago, PersonalBadge, Row, Section } from "../../ui/layout.tsx";
import { named } from "../runtime/entries.ts";
import { Case } from "./Case.tsx";
import { Marks } from "./TeamEntries.tsx";

const EXCERPT_LINES = 8;

export function Conflicts({ conflicts: { entries, documents } }: { conflicts: SyncConflicts }) {
  if (entries.length + documents.length === 0) return null;
  return (
    <Section title={t("Conflicts from sync")}>
      {entries.map((conflict) => (
        <Wordings key={conflict.entries[0]?.id} entries={conflict.entries} />
      ))}
      {documents.map((conflict) => (
        <Versions key={conflict.second.id} {...conflict} />
      ))}
    </Section>
  );
}

function Wordings({ entries }: { entries: Entry[] }) {
  const removal = (entry: Entry) => () => callChecked("runtime.remove", named(entry));
  const keepOnly = (kept: Entry) =>
    writeEach(entries.filter((entry) => entry !== kept).map(removal), t("Saved"));
  // Wordings of one entry share its date, so adding one anew makes it an entry of its own.
  const addition = (entry: Entry) => {
    const { target, content, importance, branches, pinned, layer } = entry;
    const everywhere = layer === "personal" || undefined;
    return () =>
      callChecked("runtime.add", { target, content, importance, branches, pinned, everywhere });
  };
  const keepAll = () =>
    writeEach(
      entries.slice(1).flatMap((entry) => [removal(entry), addition(entry)]),
      t("Both kept"),
    );
  return (
    <Case
      tone="bad"
      kind={t("Entry")}
      reason={t("Two machines reworded one entry.")}
      actions={<Button writes label={t("Keep both")} onClick={keepAll} />}
    >
      {entries.map((entry) => (
        <Row
          key={entry.id}
          meta={
            <>
              <Marks entry={entry} />
              <PersonalBadge layer={entry.layer} />
              <Ago time={entry.updatedAt} />
            </>
          }
          actions={<Button writes label={t("Keep this")} onClick={() => keepOnly(entry)} />}
        >
          <p class="text">{entry.content}</p>
        </Row>
      ))}
    </Case>
  );
}

function Versions({ first, second }: DocumentConflict) {
  const [one, other] = [useBody(first), useBody(second)];
  const dropSecond = () =>
    callChecked("documents.delete", { id: second.id, revision: second.revision });
  const keepSecond = async ({ id, revision }: Document) => {
    const { content, description } = await call("documents.get", { id: second.id });
    const update = () => callChecked("documents.update", { id, revision, content, description });
    await writeEach([update, dropSecond], t("Saved"));
  };
  return (
    <Case
      tone="bad"
      kind={t("Document")}
      reason={t("Two machines changed the same part of a document.")}
      actions={
        <>
          {!first && (
            <Button
              writes
              label={t("Delete")}
              onClick={() => writeEach([dropSecond], t("Deleted"))}
            />
          )}
          <Button writes label={t("Keep both")} onClick={() => rename(second)} />
        </>
      }
    >
      {first && (
        <Version
          document={first}
          lines={linesOnlyIn(one, other)}
          keep={() => writeEach([dropSecond], t("Saved"))}
        />
      )}
      <Version
        document={second}
        lines={linesOnlyIn(other, one)}
        keep={first ? () => keepSecond(first) : undefined}
      />
    </Case>
  );
}

function Version(props: { document: Document; lines: string[]; keep?: () => unknown }) {
  const { document, lines, keep } = props;
  const left = lines.length - EXCERPT_LINES;
  return (
    <Row
      meta={
        <>
          {left > 0 && <span>{t("and {count} more", { count: left })}</span>}
          <PersonalBadge layer={document.layer} />
          <Ago time={document.updatedAt} />
        </>
      }
      actions={keep && <Button writes label={t("Keep this")} onClick={keep} />}
    >
      <Link to={["documents", document.id]}>{document.title}</Link>
      {lines.length > 0 && (
        <blockquote class="text" title={t("The lines that only this version has")}>
          {lines.slice(0, EXCERPT_LINES).join("\n")}
        </blockquote>
      )}
    </Row>
  );
}

function useBody(document?: Document | null): string {
  return useQuery("documents.get", document ? { id: document.id } : null).data?.content ?? "";
}

function linesOnlyIn(body: string, other: string): string[] {
  const known = new Set(["", ...other.split("\n")]);
  return body.split("\n").filter((line) => !known.has(line));
}

function rename({ id, revision, title }: Document): void {
  const save = (form: Values) =>
    write("documents.update", { id, revision, title: form.text("title") }, t("Both kept"));
  show(
    <FormDialog
      title={t("Name the second version")}
      record={id}
      original={{ id }}
      action={t("Save")}
      onSubmit={save}
    >
      <Field
        name="title"
        label={t("Title")}
        initial={title.replace(/conflict\)$/, "2)")}
        required
      />
    </FormDialog>,
  );
}
