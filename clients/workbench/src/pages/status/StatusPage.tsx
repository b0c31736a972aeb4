import { Boxes, FileText, type LucideIcon, Stethoscope, Zap } from "lucide-preact";
import type { Kept, Problem, SettingsState, Status } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { connection } from "../../connection/client.ts";
import { type Query, useQuery } from "../../connection/query.ts";
import { supervise } from "../../connection/write.ts";
import { explain } from "../../language/errors.ts";
import { bytes, number } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { useCell } from "../../shell/cell.ts";
import { useSession } from "../../shell/session.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded, Notice, Problems, Refusal } from "../../ui/feedback.tsx";
import { Badge, Facts, Meter, Page, Section } from "../../ui/layout.tsx";
import { strategyOf } from "../settings/Setting.tsx";
import { saveToMemory } from "../spaces/SaveForm.tsx";
import { FirstSteps } from "../start/StartPage.tsx";
import { Drafts } from "./Drafts.tsx";
import { distinct, useFullCheck, useHealth } from "./health.ts";
import { RunningProviders, type Tested } from "./RunningProviders.tsx";

const EMBEDDING_TONES = {
  ready: "good",
  loading: "info",
  unavailable: "warn",
  off: undefined,
} as const;

export function StatusPage() {
  const { status, newerVersion } = useSession();
  const check = useFullCheck();
  const problems = distinct([...(status.data?.problems ?? []), ...(check.result?.problems ?? [])]);
  return (
    <Page
      title={t("Status")}
      about={t("What your agents remember, where it lives, and how it is doing.")}
      actions={
        <Button
          icon={Stethoscope}
          label={t("Run a full check")}
          busy={check.isRunning}
          onClick={check.run}
        />
      }
    >
      {newerVersion && (
        <Notice title={t("Version {version} is installed", { version: newerVersion })}>
          {t("An older one is still running. Restart the server to use the new one.")}
        </Notice>
      )}
      <Refusal error={check.error} />
      {check.result && problems.length === 0 && (
        <Notice tone="good" title={t("The full check found nothing wrong.")} />
      )}
      <Loaded query={status}>{(now) => <Overview status={now} problems={problems} />}</Loaded>
      {!!check.result?.kept.length && <KeptFiles kept={check.result.kept} />}
    </Page>
  );
}

function Overview({ status, problems }: { status: Status; problems: Problem[] }) {
  const reads = {
    runtime: useQuery("runtime.list", {}),
    documents: useQuery("documents.list", { limit: 1 }),
    spaces: useSession().status,
  };
  const [runtime, documents] = [reads.runtime.data, reads.documents.data];
  const settings = useQuery("settings.get", {}).data;
  const off = settings && sourcesOff(settings);
  const [tested, setTested] = useState<Tested>({});
  const failing = Object.values(tested).filter(Boolean).length;
  const isTesting = Object.values(tested).includes(undefined);
  const tier = (id: keyof typeof reads, source: string = id) => ({
    id,
    read: id === "spaces" && isTesting ? { pending: true } : reads[id],
    isOff: off?.includes(source),
    problems:
      problems.filter((problem) => problem.tier === id).length + (id === "spaces" ? failing : 0),
  });
  const memories = status.spaces.reduce((sum, space) => sum + (space.count ?? 0), 0);
  const usage = Object.values(runtime?.usage ?? {});
  const fullest = Math.max(0, ...usage.map(({ used, limit }) => used / limit));
  const active = status.spaces.filter((space) => space.active).length;
  const isEmpty = !memories && runtime?.entries.length === 0 && documents?.total === 0;
  return (
    <>
      <Problems problems={problems} />
      <FailedReviews />
      {!!off?.length && (
        <Notice title={t("Switched off: {names}", { names: off.map(term).join(", ") })}>
          <Link to={["settings", "strategy"]}>
            {t("Agents get nothing from a Source that is off. Its data is kept.")}
          </Link>
        </Notice>
      )}
      {isEmpty && (
        <Notice
          title={t("Nothing is remembered yet")}
          actions={
            <Button tone="primary" writes label={t("Save to memory")} onClick={saveToMemory} />
          }
        >
          {t("Save a first memory here, or follow the two steps below.")}
        </Notice>
      )}
      {isEmpty && <FirstSteps />}
      <div class="tiers">
        <Tier {...tier("runtime")} icon={Zap} count={runtime?.entries.length}>
          {t("entry in every turn|entries in every turn", { count: runtime?.entries.length ?? 0 })}
          {" · "}
          {t("{percent}% full", { percent: Math.round(100 * fullest) })}
        </Tier>
        <Tier {...tier("documents")} icon={FileText} count={documents?.total}>
          {t("document, read on demand|documents, read on demand", {
            count: documents?.total ?? 0,
          })}
        </Tier>
        <Tier {...tier("spaces", "memory-spaces")} icon={Boxes} count={memories}>
          {t("memory|memories", { count: memories })}
          {" · "}
          {t("{count} active space|{count} active spaces", { count: active })}
        </Tier>
      </div>
      <Drafts />
      <Embedding {...status.embedding} total={memories + (documents?.total ?? 0)} />
      <RunningProviders onTested={(id, count) => setTested((last) => ({ ...last, [id]: count }))} />
      <Section title={t("This root")}>
        <div class="card padded">
          <Facts
            of={[
              [t("Root"), <code key="root">{status.storageRoot}</code>],
              [t("Scope"), term(status.storageScope)],
              [t("Workspace"), status.workspace && <code>{status.workspace}</code>],
              [t("Strategy"), settings && term(strategyOf(settings))],
              [t("Version"), status.version],
            ]}
          />
        </div>
      </Section>
    </>
  );
}

function sourcesOff({ settings }: SettingsState): string[] {
  const { layers = {} } = settings.memoryTopology as {
    layers?: Record<string, { enabled: boolean }>;
  };
  return Object.keys(layers).filter((id) => layers[id]?.enabled === false);
}

function KeptFiles({ kept }: { kept: Kept[] }) {
  return (
    <Section
      title={t("Backups and deleted data")}
      about={t("They take room until you delete them by hand.")}
    >
      <div class="card list">
        {kept.map(({ path, sizeBytes }) => (
          <div key={path} class="row">
            <code class="grow">{path}</code>
            <span class="muted">{bytes(sizeBytes)}</span>
          </div>
        ))}
      </div>
    </Section>
  );
}

function FailedReviews() {
  const failed = useSession().agent?.reviews.filter(({ failures }) => failures > 0);
  return (
    <>
      {failed?.map(({ sessionId, last, canRetry }) => (
        <Notice
          key={sessionId}
          tone="warn"
          title={t("The review of a session failed")}
          actions={
            canRetry && (
              <Button
                writes
                label={t("Try again")}
                onClick={() => supervise("agent.review", { sessionId })}
              />
            )
          }
        >
          {last?.failure && explain({ message: last.failure })}
        </Notice>
      ))}
    </>
  );
}

function Tier(props: {
  id: string;
  icon: LucideIcon;
  count?: number;
  read: Query<unknown>;
  isOff?: boolean;
  problems: number;
  children: ComponentChildren;
}) {
  const { label, tone } = useHealth(props.read, props.problems, props.isOff);
  return (
    <Link to={[props.id]} class={`card tier ${props.id}`}>
      <span class="cluster nowrap">
        <props.icon />
        <strong class="grow">{term(props.id)}</strong>
        <Badge tone={tone}>{label}</Badge>
      </span>
      <span class="figure">{props.count === undefined ? "–" : number(props.count)}</span>
      <span class="muted">{props.children}</span>
    </Link>
  );
}

function Embedding({
  state,
  model,
  pending,
  reason,
  total,
}: Status["embedding"] & { total: number }) {
  const isLive = useCell(connection) === "open";
  const done = Math.max(0, total - pending);
  return (
    <Section title={t("Search by meaning")}>
      <div class="card padded stack tight">
        <div class="cluster">
          {isLive ? (
            <Badge tone={EMBEDDING_TONES[state]}>{term(state)}</Badge>
          ) : (
            <Badge>{t("Unknown")}</Badge>
          )}
          <span class="grow">{model}</span>
          {state === "ready" && total > 0 && (
            <span class="muted">{t("{done} of {total} embedded", { done, total })}</span>
          )}
        </div>
        {state === "ready" && pending > 0 && (
          <Meter label={t("Embedded")} value={done} max={total} />
        )}
        {state !== "ready" && (
          <p class="muted">
            {reason ? explain({ message: reason }) : t("Recall uses keywords only")}
          </p>
        )}
      </div>
    </Section>
  );
}
