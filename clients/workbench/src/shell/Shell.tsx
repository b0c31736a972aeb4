import {
  Activity,
  Boxes,
  FileText,
  FolderGit2,
  History,
  ListChecks,
  MessageSquareText,
  MessagesSquare,
  Puzzle,
  RefreshCcwDot,
  RefreshCw,
  Search,
  Settings2,
  Zap,
} from "lucide-preact";
import { type ComponentChildren, render } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { connect, connection, refresh } from "../connection/client.ts";
import { useQuery } from "../connection/query.ts";
import type { Transport } from "../connection/transport.ts";
import { number } from "../language/format.ts";
import { term } from "../language/terms.ts";
import { language, t } from "../language/text.ts";
import { DocumentsPage } from "../pages/documents/DocumentsPage.tsx";
import { HistoryPage } from "../pages/history/HistoryPage.tsx";
import { ProjectsPage } from "../pages/projects/ProjectsPage.tsx";
import { Switcher } from "../pages/projects/Switcher.tsx";
import { ReviewPage } from "../pages/ReviewPage.tsx";
import { useLeftBySync } from "../pages/review/leftBySync.ts";
import { RuntimePage } from "../pages/runtime/RuntimePage.tsx";
import { SearchPage } from "../pages/SearchPage.tsx";
import { SyncPage } from "../pages/SyncPage.tsx";
import { SessionsPage } from "../pages/sessions/SessionsPage.tsx";
import { SettingsPage } from "../pages/settings/SettingsPage.tsx";
import { SourcePage } from "../pages/sources/SourcePage.tsx";
import { SpacesPage } from "../pages/spaces/SpacesPage.tsx";
import { StartPage } from "../pages/start/StartPage.tsx";
import { StatusPage } from "../pages/status/StatusPage.tsx";
import { TurnsPage } from "../pages/turns/TurnsPage.tsx";
import { Button, Link } from "../ui/Button.tsx";
import { Notice } from "../ui/feedback.tsx";
import { useCell } from "./cell.ts";
import { Dialogs } from "./Dialogs.tsx";
import { followDrafts } from "./erasedDrafts.ts";
import { followPreferences, type Preferences } from "./preferences.ts";
import { navigate, route } from "./route.ts";
import { Session, useSession } from "./session.ts";
import "../styles/index.css";

const PAGES = [
  { id: "status", title: "Status", Icon: Activity, Page: StatusPage },
  { id: "runtime", title: "Runtime", Icon: Zap, Page: RuntimePage },
  { id: "documents", title: "Documents", Icon: FileText, Page: DocumentsPage },
  { id: "spaces", title: "Spaces", Icon: Boxes, Page: SpacesPage },
  { id: "sessions", title: "Sessions", Icon: MessagesSquare, Page: SessionsPage },
  { id: "turns", title: "Turns", Icon: MessageSquareText, Page: TurnsPage },
  { id: "review", title: "Review", Icon: ListChecks, Page: ReviewPage },
  { id: "history", title: "History", Icon: History, Page: HistoryPage },
  { id: "projects", title: "Projects", Icon: FolderGit2, Page: ProjectsPage },
  { id: "sync", title: "Sync", Icon: RefreshCcwDot, Page: SyncPage },
  { id: "settings", title: "Settings", Icon: Settings2, Page: SettingsPage },
] as const;
const ROUTES = [
  ...PAGES,
  { id: "search", title: "Search", Page: SearchPage },
  { id: "start", title: "Get started", Page: StartPage },
  { id: "sources", title: "Source", Page: SourcePage },
] as const;

const EMBEDDING_POLL_MS = 1_500;

export function mount(transport: Transport, hostLanguage: string, kept: Preferences): void {
  followPreferences(hostLanguage, kept);
  connect(transport);
  addEventListener("keydown", focusSearch);
  // Nothing announces an edit of a source file or of the settings, made in another window.
  addEventListener("focus", refresh);
  render(<Shell />, document.getElementById("workbench") as HTMLElement);
}

/** `/` searches this page if it has a box. Ctrl+K always searches everything. */
function focusSearch(event: KeyboardEvent): void {
  const typing = (event.target as Element).closest("input, textarea, select, dialog");
  const isChord = event.ctrlKey || event.metaKey;
  if (event.key !== (isChord ? "k" : "/") || (typing && !isChord)) return;
  event.preventDefault();
  const field = () => document.querySelector<HTMLElement>("input[type=search]");
  const stays = isChord ? route.value.path[0] === "search" : field()?.checkVisibility();
  if (!stays) navigate("/search");
  queueMicrotask(() => field()?.focus());
}

function Shell() {
  const { path, search } = useCell(route);
  const spoken = useCell(language);
  const { id, title, Page } = ROUTES.find((page) => page.id === path[0]) ?? PAGES[0];
  const main = useRef<HTMLElement>(null);

  const [embedding, setEmbedding] = useState(false);
  const status = useQuery("status", {}, embedding ? EMBEDDING_POLL_MS : 0);
  const description = useQuery("page.describe", {});
  const host = description.data;
  const [areDraftsRead, setDraftsRead] = useState(false);
  useLayoutEffect(() => {
    if (!host) return undefined;
    return followDrafts(host.root, () => setDraftsRead(true));
  }, [!host, host?.root]);
  // A form reads its draft once, as it opens. Status has no form, so it need not wait.
  const isReady = id === "status" || areDraftsRead || !!description.error;
  const agent = useQuery("agent.status", status.pending ? null : {}).data;
  useEffect(() => {
    const now = status.data?.embedding;
    setEmbedding(now?.state === "loading" || (now?.state === "ready" && now.pending > 0));
  }, [status.data]);

  useLayoutEffect(() => {
    document.title = `${t(title)} · Mnemon`;
  }, [title, spoken]);
  useLayoutEffect(() => main.current?.scrollTo(0, 0), [path.join("/")]);

  const { held, conflicts } = useLeftBySync(!!status.data?.sync?.length);
  const unsorted = status.data?.unsorted;
  const waiting: Record<string, number | undefined> = {
    review: (agent?.held ?? 0) + held + conflicts,
    projects: unsorted ? unsorted.entries + unsorted.documents + unsorted.memories : 0,
    sync: status.data?.sync?.filter(({ failure }) => failure).length,
  };

  return (
    <Session.Provider value={{ status, host, agent }}>
      <div class="shell">
        <nav class="rail" aria-label={t("Pages")}>
          <button type="button" class="skip" onClick={() => main.current?.focus()}>
            {t("Skip to content")}
          </button>
          <Brand />
          <div class="rail-top">
            <Switcher />
            <Link to={["search"]} class="to-search" current={id === "search"}>
              <Search />
              <span class="grow">{t("Search")}</span>
            </Link>
          </div>
          {PAGES.map((page) => (
            <Link
              key={page.id}
              to={[page.id]}
              class={`to-${page.id}`}
              title={t(page.title)}
              current={page.id === id}
            >
              <page.Icon />
              <span class="grow">{t(page.title)}</span>
              {!!waiting[page.id] && <b class="badge warn">{number(waiting[page.id] ?? 0)}</b>}
            </Link>
          ))}
          {host?.pluginSources.map((source) => (
            <Link
              key={source}
              to={["sources", source]}
              class="to-source"
              title={source}
              current={id === "sources" && path[1] === source}
            >
              <Puzzle />
              <span class="grow">{source}</span>
            </Link>
          ))}
          <RootInUse />
        </nav>
        <main ref={main} tabIndex={-1}>
          <Banner />
          <Contained key={id}>{isReady && <Page path={path.slice(1)} search={search} />}</Contained>
        </main>
      </div>
      <Dialogs />
    </Session.Provider>
  );
}

/** A fault in drawing one page leaves the others within reach. */
function Contained({ children }: { children: ComponentChildren }) {
  const [fault] = useErrorBoundary((error) => reportError(error));
  if (!fault) return <>{children}</>;
  return (
    <Notice tone="bad" title={t("This page could not be drawn")}>
      {String(fault)}
    </Notice>
  );
}

function Brand() {
  return (
    <div class="brand">
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <rect class="runtime" x="8" y="3" width="8" height="5" rx="2.5" />
        <rect class="documents" x="5" y="9.5" width="14" height="5" rx="2.5" />
        <rect class="spaces" x="2" y="16" width="20" height="5" rx="2.5" />
      </svg>
      Mnemon
    </div>
  );
}

function RootInUse() {
  const status = useSession().status.data;
  const live = useCell(connection) === "open";
  return (
    <div class="root-in-use cluster nowrap">
      <span class="grow" title={status?.storageRoot}>
        <span class={`dot ${live ? "good" : "bad"}`} />
        {live ? t("Live") : t("Offline")}
        {status && ` · ${term(status.storageScope)}`}
      </span>
      <Button icon={RefreshCw} bare label={t("Refresh")} onClick={refresh} />
    </div>
  );
}

function Banner() {
  const { writable, manages } = useSession();
  if (useCell(connection) === "lost") {
    return (
      <Notice tone="bad" title={t("The server is not reachable.")}>
        {t("If it was restarted, open the new link that it printed.")}
      </Notice>
    );
  }
  if (writable) return null;
  return (
    <Notice title={t("Read-only")}>
      {manages
        ? t("The setting writeEnabled is false.")
        : t("A remote page can manage memory once remoteAccess is trusted-host.")}
    </Notice>
  );
}
