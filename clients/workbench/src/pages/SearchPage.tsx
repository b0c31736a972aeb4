import { Search, SearchX } from "lucide-preact";
import type { SearchHit, SourceHit } from "mnemon-client/protocol";
import { useLayoutEffect } from "preact/hooks";
import { call, openProject } from "../connection/client.ts";
import { useQuery } from "../connection/query.ts";
import { moment } from "../language/format.ts";
import { term } from "../language/terms.ts";
import { type Phrase, t } from "../language/text.ts";
import { Dialog, show } from "../shell/Dialogs.tsx";
import { hrefTo, navigate, refine } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { reportingFailure } from "../shell/toast.ts";
import { Link } from "../ui/Button.tsx";
import { Empty, Loaded, Problems, Refusal } from "../ui/feedback.tsx";
import { SearchBox, Select } from "../ui/forms.tsx";
import { Ago, Badge, Facts, Page, type PageProps, PersonalBadge, Row } from "../ui/layout.tsx";
import { openMemory } from "./spaces/MemoryRow.tsx";

const KINDS: Record<string, Phrase> = {
  entry: "Entry",
  memory: "Memory",
  document: "Document",
  session: "Session",
  commit: "Commit",
};

export function SearchPage({ search }: PageProps) {
  const { status, pluginSources, isRemote } = useSession();
  const isLayered = !!status.data?.personalRoot;
  const query = search.q?.trim();
  const allProjects = isLayered && search.in === "all";
  const found = useQuery("search", query ? { query, allProjects, limit: 20 } : null);
  const asksPlugins = pluginSources.length > 0 && !isRemote;
  const ofPlugins = useQuery("sources.search", query && asksPlugins ? { query } : null);
  const pluginHits = ofPlugins.data?.results ?? [];
  useLayoutEffect(() => document.querySelector<HTMLElement>("input[type=search]")?.focus(), []);
  return (
    <Page title={t("Search")}>
      <div class="toolbar large">
        <SearchBox label={t("Search everything")} value={search.q} onInput={(q) => refine({ q })} />
        {isLayered && (
          <Select
            label={t("Where")}
            value={search.in}
            options={[
              ["", t("This project")],
              ["all", t("Every project")],
            ]}
            onChange={(where) => refine({ in: where })}
          />
        )}
      </div>
      <Problems problems={found.data?.problems} />
      <Problems problems={ofPlugins.data?.problems} />
      <Refusal error={ofPlugins.error} />
      <section class="card list" aria-label={t("Results")} aria-busy={found.pending}>
        {query && allProjects && found.pending && (
          <p class="caption">{t("Searching every project…")}</p>
        )}
        {query ? (
          <Loaded query={found}>
            {({ results }) =>
              results.length + pluginHits.length > 0 || (asksPlugins && ofPlugins.pending) ? (
                results.map((hit) => <Hit key={[hit.project, hit.kind, hit.id].join()} hit={hit} />)
              ) : (
                <Empty icon={SearchX} title={t("Nothing matches")} advice={t("Try other words.")} />
              )
            }
          </Loaded>
        ) : (
          <Empty
            icon={Search}
            title={t("Search everything")}
            advice={t("Entries, memories, documents, sessions and commits, best first.")}
          />
        )}
        {pluginHits.map((hit) => (
          <PluginHit key={[hit.source, hit.id].join()} hit={hit} />
        ))}
      </section>
    </Page>
  );
}

function Hit({ hit }: { hit: SearchHit }) {
  const own = useSession().status.data?.project;
  const isElsewhere = !!hit.projectId && hit.projectId !== own?.id;
  const kind = KINDS[hit.kind];
  const open = () =>
    isElsewhere ? openProject(hit.projectId as string, hrefOf(hit)) : openHere(hit);
  return (
    <Row
      meta={
        <>
          <Badge tone="info">{kind ? t(kind) : hit.kind}</Badge>
          {hit.project && <Badge>{hit.project}</Badge>}
          <PersonalBadge layer={hit.layer} />
          {hit.stale && <Badge tone="warn">{term("stale")}</Badge>}
          {hit.olderThan && <Badge tone="warn">{t("Older")}</Badge>}
          <Ago time={hit.at} />
        </>
      }
    >
      <button type="button" class="opener" onClick={() => reportingFailure(open)}>
        {hit.title && <strong class="line">{hit.title}</strong>}
        <span class="clamp">{hit.text}</span>
      </button>
    </Row>
  );
}

function PluginHit({ hit: { source, text } }: { hit: SourceHit }) {
  return (
    <Row meta={<Badge tone="info">{source}</Badge>}>
      <Link to={["sources", source]} class="opener">
        <span class="text clamp">{text}</span>
      </Link>
    </Row>
  );
}

function hrefOf({ kind, id, text }: SearchHit): string {
  if (kind === "entry") return hrefTo(["runtime"]);
  if (kind === "memory") return hrefTo(["spaces"], { q: text.slice(0, 200) });
  return hrefTo([kind === "document" ? "documents" : "sessions", id]);
}

async function openHere(hit: SearchHit): Promise<void> {
  const { kind, id, spaceId } = hit;
  if (kind === "memory") openMemory(await call("memories.get", { id, spaceId }));
  else if (kind === "commit") await openCommit(id);
  else navigate(hrefOf(hit));
}

export async function openCommit(id: string): Promise<void> {
  const commit = await call("commits.get", { id });
  show(
    <Dialog title={t("Commit")} sheet>
      <p class="text">{commit.message}</p>
      <Facts
        of={[
          [t("Author"), commit.author],
          [t("Date created"), moment(commit.at)],
          [t("Changed files"), commit.paths.join("\n")],
          [t("Id"), <code key="id">{commit.id}</code>],
        ]}
      />
    </Dialog>,
  );
}
