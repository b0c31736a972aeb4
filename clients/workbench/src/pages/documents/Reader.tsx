import { Archive, ArchiveRestore, Pencil, Trash2 } from "lucide-preact";
import type { DocumentText } from "mnemon-client/protocol";
import { useRef } from "preact/hooks";
import type { Failure } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { bytes, moment } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { drafts } from "../../shell/drafts.ts";
import { hrefTo, navigate, type Search } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded, Notice, Refusal } from "../../ui/feedback.tsx";
import { confirm } from "../../ui/forms.tsx";
import { Facts, Tabs } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { archive, remove, restore } from "./actions.tsx";
import { Editor } from "./Editor.tsx";
import { draftKey } from "./fields.ts";
import { Compare, OldRevision, Revisions } from "./Revisions.tsx";

export function Reader({ id, view, search }: { id: string; view?: string; search: Search }) {
  const query = useQuery("documents.get", { id });
  // Whatever becomes of the document, an open editor and its draft stay.
  const wasRead = useRef(false);
  wasRead.current ||= !!query.data;
  if (view === "edit" && (wasRead.current || (query.error && drafts.value.has(draftKey(id))))) {
    return <Editor id={id} document={query.data} />;
  }
  if (query.error) return <Unreadable id={id} error={query.error} />;
  return (
    <Loaded query={query}>
      {(document) => (
        <>
          <div class="heading">
            <div class="grow">
              <h2 class="title">{document.title}</h2>
              <p class="muted">{document.description}</p>
            </div>
            <Actions document={document} />
          </div>
          <Condition document={document} />
          <Tabs
            label={t("Document")}
            base={["documents", id]}
            tabs={{
              "": t("Read"),
              history: t("Revisions"),
              compare: t("Compare"),
              details: t("Details"),
            }}
            current={view === "revision" ? "history" : view}
            search={search}
          />
          {view === "history" && <Revisions document={document} />}
          {view === "revision" && <OldRevision document={document} search={search} />}
          {view === "compare" && <Compare document={document} search={search} />}
          {view === "details" && <Details document={document} />}
          {!view && <Markdown text={document.content} />}
        </>
      )}
    </Loaded>
  );
}

/** It was deleted, or its file is missing or damaged. History may still have its text. */
function Unreadable({ id, error }: { id: string; error: Failure }) {
  const [last] = useQuery("documents.history", { id, limit: 1 }).data?.items ?? [];
  if (!last) return <Refusal error={error} />;
  const isDeleted = error.kind === "notFound";
  const removal = () =>
    confirm({
      title: isDeleted
        ? t("Erase this document?")
        : t("Delete this document?|Delete {count} documents?", { count: 1 }),
      quote: last.title,
      effect: isDeleted
        ? t("Its text is removed everywhere, History included. This is final.")
        : t("Agents will no longer see it. You can undo this from History."),
      action: isDeleted ? t("Erase") : t("Delete"),
      run: async () => {
        await write(
          "documents.delete",
          { id, erase: isDeleted },
          isDeleted ? t("Erased") : t("Deleted"),
        );
        navigate("/documents");
      },
    });
  return (
    <>
      <h2 class="title">{last.title}</h2>
      {isDeleted ? (
        <Notice title={t("This document was deleted, or moved to another project")} />
      ) : (
        <Refusal error={error} />
      )}
      <div class="cluster">
        <Button
          icon={ArchiveRestore}
          writes
          label={t("Restore")}
          onClick={() => restore([{ id }])}
        />
        <Button
          icon={Trash2}
          writes
          label={isDeleted ? t("Erase") : t("Delete")}
          onClick={removal}
        />
      </div>
    </>
  );
}

function Actions({ document }: { document: DocumentText }) {
  const edit = () => navigate(hrefTo(["documents", document.id, "edit"]));
  const leave = () => navigate("/documents");
  return (
    <div class="cluster">
      {document.status === "active" ? (
        <>
          <Button icon={Pencil} writes label={t("Edit")} onClick={edit} />
          <Button
            icon={Archive}
            bare
            writes
            label={t("Archive")}
            onClick={() => archive([document])}
          />
        </>
      ) : (
        <Button
          icon={ArchiveRestore}
          writes
          label={t("Restore")}
          onClick={() => restore([document])}
        />
      )}
      <MoveButton records={[document]} bare />
      <Button
        icon={Trash2}
        bare
        writes
        label={t("Delete")}
        onClick={() => remove([document], leave)}
      />
    </div>
  );
}

function Condition({ document }: { document: DocumentText }) {
  const { id, revision, sourcePaths } = document;
  if (document.status === "archived") {
    return <Notice title={term("archived")}>{document.archiveSummary}</Notice>;
  }
  if (!document.stale) return null;
  const vouch = () => write("documents.confirm", { id, revision }, t("Confirmed"));
  return (
    <Notice
      tone="warn"
      title={t("A file that it rests on has changed")}
      actions={<Button writes label={t("Still true")} onClick={vouch} />}
    >
      {sourcePaths.join(", ")}
    </Notice>
  );
}

function Details({ document }: { document: DocumentText }) {
  return (
    <Facts
      of={[
        [t("Revision"), document.revision],
        [t("Date created"), moment(document.createdAt)],
        [t("Last updated"), moment(document.updatedAt)],
        [t("Size"), bytes(document.sizeBytes)],
        ["SHA-256", <code key="hash">{document.contentHash}</code>],
        [t("Source files"), document.sourcePaths.join(", ")],
        [
          t("Tags"),
          document.tags && (
            <span class="cluster">
              {document.tags.map((tag) => (
                <Link key={tag} to={["documents"]} search={{ tag }}>
                  #{tag}
                </Link>
              ))}
            </span>
          ),
        ],
        [t("File"), <code key="path">{document.path}</code>],
        [t("Id"), <code key="id">{document.id}</code>],
      ]}
    />
  );
}
