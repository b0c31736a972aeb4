import { ArchiveRestore, Copy, GitBranch, Pencil, Trash2, Waypoints } from "lucide-preact";
import type { Memory } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { moment } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { Dialog, show, useClose } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/Toasts.tsx";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { Ago, Badge, Facts, Row, Section } from "../../ui/layout.tsx";
import { correct, forget } from "./memoryForms.tsx";

const TAGS_SHOWN = 3;

export function openMemory(memory: Memory): void {
  show(<MemorySheet opened={memory} />);
}

export function MemoryRow(props: { memory: Memory; below?: ComponentChildren; note?: string }) {
  const { memory } = props;
  const { spaceName, spaces } = useSession();
  return (
    <Row
      below={props.below}
      actions={<Actions memory={memory} bare />}
      meta={
        <>
          {props.note && <Badge tone="info">{props.note}</Badge>}
          <Marks memory={memory} />
          {(spaces.length > 1 || spaces[0]?.isShared) && <span>{spaceName(memory.spaceId)}</span>}
          {memory.tags.slice(0, TAGS_SHOWN).map((tag) => (
            <span key={tag}>#{tag}</span>
          ))}
          <Ago time={memory.createdAt} />
        </>
      }
    >
      <button type="button" class="opener" onClick={() => openMemory(memory)}>
        <span class="text clamp">{memory.content}</span>
      </button>
    </Row>
  );
}

function isRetired({ state }: Memory): boolean {
  return !!state && state !== "current";
}

function Marks({ memory }: { memory: Memory }) {
  return (
    <>
      {isRetired(memory) && <Badge>{term(memory.state ?? "")}</Badge>}
      {memory.stale && <Badge tone="warn">{term("stale")}</Badge>}
      <span>
        <span class="dot" data-category={memory.category} /> {term(memory.category)}
      </span>
      {memory.branches?.map((name) => (
        <span key={name}>
          <GitBranch /> {name}
        </span>
      ))}
    </>
  );
}

function Actions({ memory, bare }: { memory: Memory; bare?: boolean }) {
  const { id, spaceId } = memory;
  const space = useSession().spaces.find((each) => each.id === spaceId);
  if (isRetired(memory)) {
    const restore = () => write("memories.restore", { ids: [id], spaceId }, t("Restored"));
    return (
      <Button icon={ArchiveRestore} bare={bare} writes label={t("Restore")} onClick={restore} />
    );
  }
  return (
    <>
      {space?.capabilities.includes("exact-write") && (
        <Button
          icon={Pencil}
          bare={bare}
          writes
          label={t("Correct")}
          onClick={() => correct(memory)}
        />
      )}
      {space?.capabilities.includes("forget") && (
        <Button
          icon={Trash2}
          bare={bare}
          writes
          label={t("Forget")}
          onClick={() => forget(memory)}
        />
      )}
    </>
  );
}

function MemorySheet({ opened }: { opened: Memory }) {
  const { id, spaceId } = opened;
  const { spaceName, spaces } = useSession();
  const { data, error } = useQuery("memories.versions", { id, spaceId });
  const versions = data?.items ?? [];
  const close = useClose();
  useEffect(() => {
    if (error?.kind === "notFound") close(); // erased, so its text must leave the screen too
  }, [error]);
  const memory = versions.find((version) => version.id === id) ?? opened;
  const others = versions.filter((version) => version.id !== id);
  const linkable = spaces.find((each) => each.id === spaceId)?.capabilities.includes("related");
  const copyId = async () => {
    await navigator.clipboard.writeText(id);
    toast({ text: t("Copied") });
  };
  const entities = memory.entities.map((entity) => (
    <Link key={entity} to={["spaces"]} search={{ entity }} class="badge info">
      {entity}
    </Link>
  ));
  return (
    <Dialog title={t("Memory")} sheet>
      <p class="text lead">{memory.content}</p>
      <div class="meta">
        <Marks memory={memory} />
      </div>
      <div class="cluster">
        <Actions memory={memory} />
        <Button icon={Copy} label={t("Copy id")} onClick={copyId} />
      </div>
      <Facts
        of={[
          [t("Space"), spaceName(spaceId)],
          [t("Importance"), `${memory.importance} / 5`],
          [t("Entities"), entities.length > 0 && <span class="cluster">{entities}</span>],
          [t("Tags"), memory.tags.join(", ")],
          [t("Source"), memory.source],
          [t("Source files"), memory.sourcePaths?.join(", ")],
          [t("Date created"), moment(memory.createdAt)],
          [t("Expires"), memory.expiresAt && moment(memory.expiresAt)],
          [t("Id"), <code key="id">{id}</code>],
        ]}
      />
      {others.length > 0 && (
        <Section title={t("Other versions")}>
          <div class="card list">
            {others.map((version) => (
              <MemoryRow key={version.id} memory={version} />
            ))}
          </div>
        </Section>
      )}
      {linkable && !isRetired(memory) && <Related id={id} spaceId={spaceId} />}
    </Dialog>
  );
}

function Related(memory: { id: string; spaceId: string }) {
  const related = useQuery("related", { ...memory, limit: 20 });
  return (
    <Section title={t("Related")}>
      <Loaded query={related}>
        {({ results }) =>
          results.length ? (
            <div class="card list">
              {results.map((other) => (
                <MemoryRow key={other.id} memory={other} note={term(other.via)} />
              ))}
            </div>
          ) : (
            <p class="muted">
              <Waypoints /> {t("Nothing is linked to this memory.")}
            </p>
          )
        }
      </Loaded>
    </Section>
  );
}
