import { Eye, RefreshCw } from "lucide-preact";
import type { RemoteExchange, RemoteStatus, SyncChange, Synced } from "mnemon-client/protocol";
import { call } from "../connection/client.ts";
import { useQuery } from "../connection/query.ts";
import { write } from "../connection/write.ts";
import { moment } from "../language/format.ts";
import { term } from "../language/terms.ts";
import { t } from "../language/text.ts";
import { show } from "../shell/Dialogs.tsx";
import { useSession } from "../shell/session.ts";
import { Button, Link } from "../ui/Button.tsx";
import { Command } from "../ui/Command.tsx";
import { Loaded, Notice, Problems } from "../ui/feedback.tsx";
import { Check, FormDialog } from "../ui/forms.tsx";
import { Badge, Facts, Page, Row, Section } from "../ui/layout.tsx";
import { useLeftBySync } from "./review/leftBySync.ts";

/** A sync in the background announces only the records that it brings. */
const POLL_MS = 3_000;

const KINDS = {
  project: "Project",
  space: "Space",
  memory: "Memory",
  link: "Link",
  entry: "Entry",
  document: "Document",
} as const;

export function SyncPage() {
  const status = useQuery("sync.status", {}, POLL_MS);
  const { isRemote } = useSession();
  const remotes = status.data?.remotes ?? [];
  // What a team will see, and what a remote would delete, is shown before it happens.
  const needsLook = remotes.some(
    (remote) => (remote.project && !remote.lastSuccess) || isStopped(remote),
  );
  return (
    <Page
      title={t("Sync")}
      about={t("One memory on all your machines, and a project's for its team, through Git.")}
      actions={
        remotes.length > 0 &&
        !isRemote && (
          <>
            <Button icon={Eye} writes label={t("Preview")} onClick={() => preview(remotes)} />
            <Button
              icon={RefreshCw}
              tone="primary"
              writes
              label={t("Sync now")}
              onClick={() => (needsLook ? preview(remotes) : sync())}
            />
          </>
        )
      }
    >
      <Loaded query={status}>
        {() => (
          <>
            {remotes.length > 0 && <ToSettle />}
            {remotes.map((remote) => (
              <Remote key={remote.project ?? ""} remote={remote} />
            ))}
            <SettingUp remotes={remotes} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** It would have deleted an unusual share of a root. */
const isStopped = ({ failure }: RemoteStatus) => failure?.kind === "conflict";

const titleOf = ({ project }: RemoteStatus) =>
  project ? t("The team of {project}", { project }) : t("Your machines");

const transferred = (counts: { received: number; sent: number }) =>
  t("{received} received, {sent} sent", { received: counts.received, sent: counts.sent });

function sync(allowDeletions = false): Promise<Synced> {
  return write("sync.run", { allowDeletions }, ({ remotes }) => {
    const total = (field: "received" | "sent") =>
      remotes.reduce((sum, remote) => sum + remote[field], 0);
    const counts = transferred({ received: total("received"), sent: total("sent") });
    const failed = remotes.filter(({ failure }) => failure);
    const said = failed.length
      ? { failed: true, text: t("The sync failed"), details: failed.map(titleOf) }
      : { text: t("Synced: {counts}", { counts }) };
    return { ...said, undo: undefined }; // an undo could not take back what was sent
  });
}

async function preview(known: RemoteStatus[]): Promise<void> {
  const { remotes } = await call("sync.run", { dryRun: true });
  show(
    <FormDialog
      title={t("What a sync would do")}
      action={t("Sync now")}
      onSubmit={(form) => sync(form.has("deletions"))}
    >
      {remotes.map((remote) => (
        <Planned key={remote.project ?? ""} exchange={remote} />
      ))}
      {known.some(isStopped) && (
        <Check name="deletions" label={t("Go on, although it deletes many records here")} />
      )}
    </FormDialog>,
  );
}

function Planned({ exchange }: { exchange: RemoteExchange }) {
  const { received, sent, held, changes, failure } = exchange;
  const left = received + sent + held - changes.length;
  return (
    <Section
      title={titleOf(exchange)}
      about={t("{received} to receive, {sent} to send", { received, sent })}
    >
      <Problems problems={failure && [failure]} />
      {changes.length > 0 && (
        <div class="card list choices">
          {changes.map((change, place) => (
            <PlannedChange key={place} change={change} />
          ))}
          {left > 0 && <p class="caption">{t("and {count} more", { count: left })}</p>}
        </div>
      )}
    </Section>
  );
}

function PlannedChange({ change }: { change: SyncChange }) {
  const { direction, kind, action, summary, author, project } = change;
  const actions = { changed: t("Updated"), held: t("Awaiting approval") };
  return (
    <Row
      meta={
        <>
          <Badge tone="info">{direction === "sent" ? t("Outgoing") : t("Incoming")}</Badge>
          <span>{t(KINDS[kind])}</span>
          <span>{action === "changed" || action === "held" ? actions[action] : term(action)}</span>
          {project && <span>{project}</span>}
          {author && <span>{t("by {client}", { client: author })}</span>}
        </>
      }
    >
      <p>{summary}</p>
    </Row>
  );
}

function ToSettle() {
  const { held, conflicts } = useLeftBySync(true);
  const waiting = [
    held &&
      t("{count} entry from a teammate waits|{count} entries from teammates wait", { count: held }),
    conflicts && t("{count} conflict waits|{count} conflicts wait", { count: conflicts }),
  ].filter(Boolean);
  return (
    <Notice
      tone={waiting.length ? "warn" : "info"}
      title={waiting.join(" · ") || t("A conflict never stops a sync")}
      actions={<Link to={["review"]}>{t("Open Review")}</Link>}
    >
      {t("Review has teammates' entries, and whatever two machines changed differently.")}
    </Notice>
  );
}

function Remote({ remote }: { remote: RemoteStatus }) {
  const { url, automatic, keyFile, lastSuccess, lastTransfer, failure, problems } = remote;
  const state = failure ? (
    <Badge tone="bad">{t("Failed")}</Badge>
  ) : (
    <Badge tone={lastSuccess ? "good" : "warn"}>
      {lastSuccess ? t("Working") : t("Not synced yet")}
    </Badge>
  );
  return (
    <Section title={titleOf(remote)} actions={state}>
      {isStopped(remote) ? (
        <Notice tone="warn" title={t("The remote would delete many records here")}>
          {t("Nothing was deleted. Preview lists them, and lets you go on.")}
        </Notice>
      ) : (
        <Problems problems={failure && [failure]} />
      )}
      <Problems problems={problems} />
      <div class="card padded">
        <Facts
          of={[
            [t("Remote"), url],
            [t("Last success"), lastSuccess && moment(lastSuccess)],
            [
              t("Last exchange"),
              lastTransfer && `${transferred(lastTransfer)} · ${moment(lastTransfer.at)}`,
            ],
            [t("When"), automatic ? t("After each write") : t("Only when asked")],
            [t("Encryption key"), keyFile],
          ]}
        />
      </div>
    </Section>
  );
}

/** A page may not name a remote, so it gives the commands. */
function SettingUp({ remotes }: { remotes: RemoteStatus[] }) {
  const status = useSession().status.data;
  if (status?.storageScope.startsWith("workspace")) {
    return (
      <Notice title={t("This scope cannot be synced")}>
        {t("In Settings, choose the scope “One for each project” or “Global”.")}
      </Notice>
    );
  }
  const own = status?.project?.name;
  return (
    <>
      {remotes.every(({ project }) => project) && (
        <Section
          title={t("Sync your machines")}
          about={t(
            "Run this on each machine, with a private Git repository in place of the folder if you have one. From then on, each write is synced.",
          )}
        >
          <Command words="sync init ~/memory.git" />
        </Section>
      )}
      {own && remotes.every(({ project }) => project !== own) && (
        <Section
          title={t("Share this project with a team")}
          about={t("Name a repository that the team can reach. Nothing personal goes there.")}
        >
          <Command words="sync init --project ~/team.git" />
        </Section>
      )}
    </>
  );
}
