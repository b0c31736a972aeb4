import { Eraser, GitBranch, MessagesSquare, SearchX } from "lucide-preact";
import type { Session, SessionHit } from "mnemon-client/protocol";
import { Fragment } from "preact";
import { call } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { day } from "../../language/format.ts";
import { t } from "../../language/text.ts";
import { navigate, refine, type Search } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Command } from "../../ui/Command.tsx";
import { Empty, Loaded, Notice, Paged } from "../../ui/feedback.tsx";
import { confirm, SearchBox } from "../../ui/forms.tsx";
import { Ago, Page, type PageProps, Split } from "../../ui/layout.tsx";
import { LearnButton } from "../start/Learn.tsx";
import { SessionReader } from "./SessionReader.tsx";

const POLL_MS = 5_000;

export function SessionsPage({ path: [id], search }: PageProps) {
  const state = useQuery("sessions.state", {}, POLL_MS).data;
  const query = search.q?.trim();
  return (
    <Page
      title={t("Sessions")}
      about={t("Past conversations with agents in this project. They stay on this machine.")}
      actions={
        <>
          <LearnButton />
          {state?.hasSessions && (
            <Button icon={Eraser} writes label={t("Erase all")} onClick={eraseAll} />
          )}
        </>
      }
    >
      {state && !state.captures && <NotCaptured />}
      <Split
        detail={id && <SessionReader key={id} id={id} marked={search.exchange} />}
        back={{ to: ["sessions"], search: { q: search.q }, label: t("All sessions") }}
      >
        <div class="toolbar">
          <SearchBox
            label={t("Search the sessions")}
            value={search.q}
            onInput={(q) => refine({ q })}
          />
        </div>
        <div class="card list">
          {query ? (
            <Matches query={query} opened={id} />
          ) : (
            <Timeline key={state?.hasSessions} opened={id} />
          )}
        </div>
      </Split>
    </Page>
  );
}

function NotCaptured() {
  const rules = useQuery("settings.get", {}).data?.settings.sessions as { capture?: boolean };
  return (
    <Notice title={t("New conversations are not kept here")}>
      {t("They are kept only in a project's folder, and only if you have not declined it.")}
      {rules?.capture === false && <Command words="settings set sessions.capture true" />}
    </Notice>
  );
}

function eraseAll(): void {
  confirm({
    title: t("Erase every session of this project?"),
    effect: t("This is final, and they are not read in again. Memories kept from them stay."),
    action: t("Erase"),
    run: async () => {
      await write("sessions.erase", { all: true }, t("Erased"), async () => {
        return !(await call("sessions.state", {})).hasSessions;
      });
      navigate("/sessions");
    },
  });
}

function Timeline({ opened }: { opened?: string }) {
  return (
    <Paged method="sessions.list" params={{ limit: 30 }}>
      {({ items }, isFirst) =>
        isFirst && items.length === 0 ? (
          <Empty
            icon={MessagesSquare}
            title={t("No sessions yet")}
            advice={t("A connected agent's conversations appear here, and so do those on disk.")}
          >
            <Link to={["start"]}>{t("Connect an agent")}</Link>
          </Empty>
        ) : (
          items.map((session, place) => (
            <Fragment key={session.id}>
              {day(session.endedAt) !== day(items[place - 1]?.endedAt ?? "") && (
                <h2 class="caption">{day(session.endedAt)}</h2>
              )}
              <SessionLink session={session} opened={opened} />
            </Fragment>
          ))
        )
      }
    </Paged>
  );
}

function Matches({ query, opened }: { query: string; opened?: string }) {
  const link = (hit: SessionHit) => (
    <SessionLink
      key={hit.id}
      session={hit}
      excerpt={hit.excerpt}
      search={{ q: query, exchange: hit.exchangeId }}
      opened={opened}
    />
  );
  return (
    <Loaded query={useQuery("sessions.search", { query, limit: 20, excerptCharacters: 300 })}>
      {({ results }) =>
        results.length ? (
          results.map(link)
        ) : (
          <Empty icon={SearchX} title={t("No session matches")} advice={t("Try other words.")} />
        )
      }
    </Loaded>
  );
}

function SessionLink(props: {
  session: Session;
  excerpt?: string;
  search?: Search;
  opened?: string;
}) {
  const { id, title, host, branch, exchangeCount: count, endedAt } = props.session;
  return (
    <Link to={["sessions", id]} search={props.search} current={id === props.opened} class="row">
      <div class="row-main">
        <strong class="clamp short">{title}</strong>
        {props.excerpt && <p class="muted text clamp">{props.excerpt}</p>}
        <div class="meta">
          <span>{host}</span>
          {branch && (
            <span>
              <GitBranch /> {branch}
            </span>
          )}
          <span>{t("{count} exchange|{count} exchanges", { count })}</span>
          <Ago time={endedAt} />
        </div>
      </div>
    </Link>
  );
}
