import { FileText, Plus } from "lucide-preact";
import type { Document } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { navigate, refine, type Search } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Empty, Loaded, Paged, Problems } from "../../ui/feedback.tsx";
import { SearchBox, Select, termOptions } from "../../ui/forms.tsx";
import { Ago, Badge, Page, type PageProps, PersonalBadge, Split } from "../../ui/layout.tsx";
import { Editor } from "./Editor.tsx";
import { Reader } from "./Reader.tsx";

export function DocumentsPage({ path: [id, view], search }: PageProps) {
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
            options={termOptions(["active", "archived"])}
            onChange={(status) => refine({ status })}
          />
        </div>
        <div class="card list">
          {search.q?.trim() ? (
            <Hits search={search} open={id} />
          ) : (
            <Shelf search={search} open={id} />
          )}
        </div>
      </Split>
    </Page>
  );
}

interface ListProps {
  search: Search;
  open?: string;
}

function Shelf(props: ListProps) {
  const archived = props.search.status === "archived";
  return (
    <Paged method="documents.list" params={{ status: archived ? "archived" : "active", limit: 50 }}>
      {({ items, total, problems }) => (
        <>
          <Problems problems={problems} />
          {items.map((item) => (
            <Item key={item.id} {...props} document={item} summary={item.description} />
          ))}
          {total === 0 && (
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
  const { q: query = "", status } = props.search;
  const hits = useQuery("documents.search", {
    query,
    limit: 20,
    includeArchived: status === "archived",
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
          {results.length === 0 && (
            <Empty
              icon={FileText}
              title={t("Nothing matches")}
              advice={t("Try other words, or clear the filters.")}
            />
          )}
        </>
      )}
    </Loaded>
  );
}

function Item({
  document,
  summary,
  search,
  open,
}: ListProps & { document: Document; summary: string }) {
  return (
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
  );
}
