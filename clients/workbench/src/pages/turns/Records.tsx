/** The records that a turn used, each as it is now. */

import { CircleX, PencilLine } from "lucide-preact";
import type { Activity, Entry, Memory } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { reportingFailure } from "../../shell/toast.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Badge, PersonalBadge, Row } from "../../ui/layout.tsx";
import { EntryForm } from "../runtime/EntryForm.tsx";
import { remove } from "../runtime/entries.ts";
import { openCommit } from "../SearchPage.tsx";
import { forget, useAbilities } from "../spaces/actions.tsx";
import { correct, openMemory } from "../spaces/MemoryRow.tsx";

/** `why` says what brought it into the turn. `entries` are those in Runtime now. */
export function UsedRecord(props: { record: Activity; why?: string; entries: Entry[] }) {
  const { record, why, entries } = props;
  const { id, source, spaceId, relevance } = record;
  const memory = useQuery("memories.get", spaceId ? { id, spaceId } : null).data;
  const entry = source === "runtime" ? entries.find((each) => each.id === id) : undefined;
  // A plugin need not name its past records.
  const name = useSession().pluginSources.includes(source) ? id : undefined;
  const text = memory?.content ?? entry?.content ?? record.title ?? name;
  // Turns store no text, so History names what has gone.
  const history = useQuery("history.list", text ? null : { id, limit: 1 });
  const last = history.data?.items[0]?.changes.find((change) => change.id === id);
  const since = last?.action ?? (memory?.state === "current" ? undefined : memory?.state);
  return (
    <Row
      actions={
        !since &&
        (memory ? (
          <MemoryVerdicts memory={memory} />
        ) : (
          entry && (
            <Verdicts
              onWrong={() => remove([entry])}
              onOutdated={() => show(<EntryForm entry={entry} beside={entries} />)}
            />
          )
        ))
      }
      meta={
        <>
          {since && <Badge tone="warn">{t("Since then: {what}", { what: term(since) })}</Badge>}
          <span>{term(source)}</span>
          <PersonalBadge layer={memory?.layer ?? entry?.layer ?? record.layer} />
          {why && <span>{why}</span>}
          {relevance && relevance !== "unknown" && (
            <span>{t("Relevance: {level}", { level: term(relevance) })}</span>
          )}
        </>
      }
    >
      {text ? (
        <Opener record={record} memory={memory}>
          <span class="text clamp">{text}</span>
        </Opener>
      ) : (
        <p class="muted">
          {last?.summary || (!history.pending && t("Its text is no longer stored."))}
        </p>
      )}
    </Row>
  );
}

function MemoryVerdicts({ memory }: { memory: Memory }) {
  const { forgets, revises } = useAbilities([memory]);
  return (
    <Verdicts
      onWrong={forgets ? () => forget([memory], revises) : undefined}
      onOutdated={revises ? () => correct(memory) : undefined}
    />
  );
}

function Verdicts({ onWrong, onOutdated }: { onWrong?: () => void; onOutdated?: () => void }) {
  return (
    <>
      {onOutdated && (
        <Button icon={PencilLine} tone="quiet" writes label={t("Outdated")} onClick={onOutdated} />
      )}
      {onWrong && (
        <Button icon={CircleX} tone="quiet" writes label={t("Wrong")} onClick={onWrong} />
      )}
    </>
  );
}

function Opener(props: { record: Activity; memory?: Memory; children: ComponentChildren }) {
  const { record, memory, children } = props;
  const { id, source } = record;
  if (memory || source === "commits") {
    const open = () => (memory ? openMemory(memory) : openCommit(id));
    return (
      <button type="button" class="opener" onClick={() => reportingFailure(open)}>
        {children}
      </button>
    );
  }
  if (!["runtime", "documents", "sessions"].includes(source)) return <p>{children}</p>;
  return (
    <Link to={source === "runtime" ? [source] : [source, id]} class="opener">
      {children}
    </Link>
  );
}
