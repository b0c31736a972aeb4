import { Archive, ArchiveRestore, FileText, Plus, Trash2, X } from "lucide-preact";
import type { Document } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { navigate, refine, type Search } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Empty, Loaded, Paged, Problems } from "../../ui/feedback.tsx";
import { SearchBox, Select, termOptions } from "../../ui/forms.tsx";
import { LayerFilter, layerIn } from "../../ui/layers.tsx";
import { Ago, Badge, Page, type PageProps, PersonalBadge, Split } from "../../ui/layout.tsx";
import { type Selection, SelectionBar, Tick, useSelection } from "../../ui/selection.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { archive, remove, restore } from "./actions.tsx";
import { Editor } from "./Editor.tsx";
import { Reader } from "./Reader.tsx";

export function DocumentsPage({ path: [id, view], search }: PageProps) {
  const selection = useSelection<Document>((document) => document.id);
  const reader = id && <Reader key={id} id={id} view={view} search={search} />;
  return (
    <Page
      title={t("Documents")}
      about={t(
        "Longer records, such as designs and runbooks, that agents search when they need them.",
      )}
      actions={
        <Button
          icon={Plus}
          tone="primary"
          writes
          label={t("New document")}
          onClick={() => navigate("/documents/new")}
        />
      }
    >
      <Split
        detail={id === "new" ? <Editor /> : reader}
        back={{ to: ["documents"], search, label: t("All documents") }}
      >
        <div class="toolbar">
          <SearchBox
            label={t("Search documents")}
            value={search.q}
            onInput={(q) => refine({ q })}
          />
          <Select
            label={t("Show")}
            value={search.status ?? "active"}
            options={[...termOptions(["active", "archived"]), ["all", t("Active and archived")]]}
            onChange={(status) => refine({ status })}
          />
          <LayerFilter search={search} />
          {search.tag && !search.q?.trim() && (
            <Button icon={X} label={`#${search.tag}`} onClick={() => refine({ tag: "" })} />
          )}
        </div>
        <div class="card list">
          {search.q?.trim() ? (
            <Hits search={search} open={id} selection={selection} />
          ) : (
            <Shelf search={search} open={id} selection={selection} />
          )}
        </div>
        <Selected selection={selection} />
      </Split>
    </Page>
  );
}

function Selected({ selection }: { selection: Selection<Document> }) {
  const { items, clear } = selection;
  const are = (wanted: string) => items.every(({ status }) => status === wanted);
  return (
    <SelectionBar selection={selection}>
      {are("active") && (
        <Button icon={Archive} label={t("Archive")} onClick={() => archive(items, clear)} />
      )}
      {are("archived") && (
        <Button
          icon={ArchiveRestore}
          label={t("Restore")}
          onClick={() => restore(items).finally(clear)}
        />
      )}
      <MoveButton records={items} onMoved={clear} />
      <Button icon={Trash2} label={t("Delete")} onClick={() => remove(items, clear)} />
    </SelectionBar>
  );
}

function statusIn({ status }: Search) {
  return status === "archived" || status === "all" ? status : "active";
}

interface ListProps {
  selection: Selection<Document>;
  search: Search;
  open?: string;
}

function Shelf(props: ListProps) {
  const { search } = props;
  const archived = search.status === "archived";
  const params = {
    status: statusIn(search),
    tag: search.tag,
    layer: layerIn(search),
    limit: 50,
  } as const;
  return (
    <Paged method="documents.list" params={params}>
      {({ items, total, problems }) => (
        <>
          <Problems problems={problems} />
          {items.map((item) => (
            <Item key={item.id} {...props} document={item} summary={item.description} />
          ))}
          {total === 0 && (params.tag || params.layer) && <NoMatch />}
          {total === 0 && !(params.tag || params.layer) && (
            <Empty
              icon={FileText}
              title={archived ? t("Nothing is archived") : t("No documents yet")}
              advice={
                archived
                  ? t("Archive a document when it is done with. You can restore it from here.")
                  : t("Write down a design or a runbook with New document, or ask your agent to.")
              }
            />
          )}
        </>
      )}
    </Paged>
  );
}

function Hits(props: ListProps) {
  const status = statusIn(props.search);
  const hits = useQuery("documents.search", {
    query: props.search.q ?? "",
    layer: layerIn(props.search),
    limit: 20,
    includeArchived: true,
    status: status === "all" ? undefined : status,
    excerptCharacters: 200,
  });
  return (
    <Loaded query={hits}>
      {({ results, problems }) => (
        <>
          <Problems problems={problems} />
          {results.map((hit) => (
            <Item key={hit.id} {...props} document={hit} summary={hit.excerpt} />
          ))}
          {results.length === 0 && <NoMatch />}
        </>
      )}
    </Loaded>
  );
}

function NoMatch() {
  return (
    <Empty
      icon={FileText}
      title={t("Nothing matches")}
      advice={t("Try other words, or clear the filters.")}
    />
  );
}

function Item({
  document,
  summary,
  search,
  open,
  selection,
}: ListProps & { document: Document; summary: string }) {
  return (
    <div class="tickable">
      <Tick selection={selection} item={document} text={document.title} />
      <Link
        to={["documents", document.id]}
        search={search}
        current={document.id === open}
        class="row"
      >
        <div class="row-main">
          <strong>{document.title}</strong>
          {summary && <p class="muted clamp short">{summary}</p>}
          <div class="meta">
            {document.status === "archived" && <Badge>{term("archived")}</Badge>}
            {document.stale && <Badge tone="warn">{term("stale")}</Badge>}
            <PersonalBadge layer={document.layer} />
            <Ago time={document.updatedAt} />
          </div>
        </div>
      </Link>
    </div>
  );
}
