/** Entries that overflowed. They are memories now, of a space or of the local archive. */

import { ArchiveRestore } from "lucide-preact";
import type { Change, Entry, Memory } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Paged } from "../../ui/feedback.tsx";
import { Section } from "../../ui/layout.tsx";
import { MemoryRow } from "../spaces/MemoryRow.tsx";
import { useSaving } from "./entries.ts";

const LOCAL_ARCHIVE = "runtime/archived";

export function MovedOut({ inUse }: { inUse: Entry[] }) {
  const inProject = !!useSession().status.data?.project;
  return (
    <>
      <Section
        title={t("Moved to a space")}
        about={t(
          "When Runtime is full, the least important entries move out. Recall still finds them.",
        )}
      >
        <InSpaces inUse={inUse} />
      </Section>
      <Section
        title={t("Local archive")}
        about={t("It takes the entries that no space can, and rules from instruction files.")}
      >
        <div class="card list" data-empty={t("It holds no entries")}>
          <Archive spaceId={LOCAL_ARCHIVE} />
          {inProject && <Archive spaceId={`personal/${LOCAL_ARCHIVE}`} />}
        </div>
      </Section>
    </>
  );
}

function Archive({ spaceId }: { spaceId: string }) {
  return (
    <Paged method="memories.list" params={{ spaceId, limit: 30 }}>
      {({ items }) => items.map((memory) => <Moved key={memory.id} memory={memory} />)}
    </Paged>
  );
}

function InSpaces({ inUse }: { inUse: Entry[] }) {
  const params = { tier: "spaces", family: "runtime", limit: 30, changeLimit: 200 } as const;
  return (
    <div class="card list" data-empty={t("No entry has moved to a space")}>
      <Paged method="history.list" params={params}>
        {({ items }) =>
          items
            .flatMap(({ changes, undone }) => (undone ? [] : changes))
            .filter(({ action, erased }) => action === "stored" && !erased)
            .map((change) => <InSpace key={change.id} change={change} inUse={inUse} />)
        }
      </Paged>
    </div>
  );
}

function InSpace({ change: { id, spaceId }, inUse }: { change: Change; inUse: Entry[] }) {
  const memory = useQuery("memories.get", { id, spaceId }).data;
  if (
    !memory ||
    (memory.state ?? "current") !== "current" ||
    inUse.some(({ content }) => content === memory.content)
  )
    return null;
  return <Moved memory={memory} />;
}

function Moved({ memory }: { memory: Memory }) {
  const { content, branches, importance, layer } = memory;
  const inProject = !!useSession().status.data?.project;
  const { add } = useSaving();
  const bringBack = () =>
    add({
      target: "memory",
      content,
      branches,
      importance: importance === 5 ? "critical" : importance === 1 ? "low" : "normal",
      everywhere: (inProject && layer === "personal") || undefined,
    });
  return (
    <MemoryRow
      memory={memory}
      below={
        <div class="cluster">
          <Button icon={ArchiveRestore} writes label={t("Bring back")} onClick={bringBack} />
        </div>
      }
    />
  );
}
