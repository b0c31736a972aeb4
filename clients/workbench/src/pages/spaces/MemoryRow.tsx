import {
  ArchiveRestore,
  Copy,
  Eraser,
  GitBranch,
  type LucideIcon,
  Pencil,
  Trash2,
  Waypoints,
} from "lucide-preact";
import type { Memory, Recalled } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { day, moment } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { Dialog, show, useClose } from "../../shell/Dialogs.tsx";
import { route } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/toast.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { Ago, Badge, Facts, Row, Section } from "../../ui/layout.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { erase, forget, restore, useAbilities, vouchFor } from "./actions.tsx";
import { CorrectionForm } from "./CorrectionForm.tsx";
import { withTag } from "./filters.tsx";
import { isExpired, isInLocalArchive, isRetired } from "./memory.ts";
import { MemoryTick } from "./Selection.tsx";

const TAGS_SHOWN = 3;

export function openMemory(memory: Memory): void {
  show(<MemorySheet opened={memory} />);
}

export function correct(memory: Memory): void {
  show(<CorrectionForm memory={memory} onSaved={showContradicted} />);
}

export function showContradicted(conflicts: Memory[]): void {
  if (conflicts.length === 0) return;
  show(
    <Dialog title={t("It may contradict these")}>
      <p class="muted">{t("Nothing was done to them. Forget any that no longer hold.")}</p>
      <div class="card list">
        {conflicts.map((memory) => (
          <Contradicted key={memory.id} memory={memory} />
        ))}
      </div>
    </Dialog>,
  );
}

/** The row follows what is done to it from the dialog. */
function Contradicted({ memory }: { memory: Memory }) {
  const { id, spaceId } = memory;
  const now = useQuery("memories.versions", isInLocalArchive(memory) ? null : { id, spaceId });
  return now.error?.kind === "notFound" ? null : (
    <MemoryRow memory={now.data?.items[0] ?? memory} />
  );
}

export function MemoryRow(props: { memory: Memory; below?: ComponentChildren; note?: string }) {
  const { memory } = props;
  const { spaces } = useSession();
  const place = usePlace(memory);
  const isOnlyPlace = spaces.length === 1 && !spaces[0]?.isShared && !isInLocalArchive(memory);
  return (
    <Row
      lead={<MemoryTick memory={memory} />}
      below={props.below}
      actions={<Actions memory={memory} bare />}
      meta={
        <>
          {props.note && <Badge tone="info">{props.note}</Badge>}
          <Marks memory={memory} />
          {!isOnlyPlace && <span>{place}</span>}
          {memory.tags.slice(0, TAGS_SHOWN).map((tag) => (
            <Tag key={tag} tag={tag} memory={memory} />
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

function usePlace(memory: Memory): string {
  const { spaceName } = useSession();
  return isInLocalArchive(memory) ? t("Local archive") : spaceName(memory.spaceId);
}

/** In the list of memories it narrows what is shown; elsewhere it opens that list. */
function Tag({ tag, memory }: { tag: string; memory: Memory }) {
  const { path, search } = route.value;
  const isOff = useSession().spaces.some(({ id, active }) => id === memory.spaceId && !active);
  const state = isRetired(memory) ? "retired" : isExpired(memory) ? "expired" : undefined;
  const space = isOff ? memory.spaceId : undefined;
  const shown = path.join("/") === "spaces" ? search : { state, space };
  return (
    <Link to={["spaces"]} search={withTag(shown, tag)} class="tag">
      #{tag}
    </Link>
  );
}

function Marks({ memory }: { memory: Memory & Partial<Recalled> }) {
  return (
    <>
      {isRetired(memory) && <Badge>{term(memory.state ?? "")}</Badge>}
      {memory.stale && <Badge tone="warn">{term("stale")}</Badge>}
      {memory.olderThan && <Badge tone="warn">{t("Older")}</Badge>}
      {isExpired(memory) ? (
        <Badge tone="warn">{term("expired")}</Badge>
      ) : (
        memory.expiresAt && <span>{t("Expires {date}", { date: day(memory.expiresAt) })}</span>
      )}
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
  const { forgets, revises } = useAbilities([memory]);
  const button = (icon: LucideIcon, label: string, onClick: () => unknown) => (
    <Button icon={icon} bare={bare} writes label={label} onClick={onClick} />
  );
  if (isRetired(memory)) {
    return (
      <>
        {button(ArchiveRestore, t("Restore"), () => restore([memory]))}
        {button(Eraser, t("Erase"), () => erase([memory]))}
      </>
    );
  }
  return (
    <>
      {revises && button(Pencil, t("Correct"), () => correct(memory))}
      {forgets && button(Trash2, t("Forget"), () => forget([memory], revises))}
    </>
  );
}

function MemorySheet({ opened }: { opened: Memory }) {
  const { id, spaceId } = opened;
  const { spaces } = useSession();
  const place = usePlace(opened);
  const { revises } = useAbilities([opened]);
  const { data, error } = useQuery(
    "memories.versions",
    isInLocalArchive(opened) ? null : { id, spaceId },
  );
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
  const tags = memory.tags.map((tag) => <Tag key={tag} tag={tag} memory={memory} />);
  return (
    <Dialog title={t("Memory")} sheet>
      <p class="text lead">{memory.content}</p>
      <div class="meta">
        <Marks memory={memory} />
      </div>
      <div class="cluster">
        <Actions memory={memory} />
        {!isRetired(memory) && (memory.stale || isExpired(memory)) && (
          <Button writes label={t("Still true")} onClick={() => vouchFor([memory])} />
        )}
        {revises && !isRetired(memory) && <MoveButton records={[memory]} onMoved={close} />}
        <Button icon={Copy} label={t("Copy id")} onClick={copyId} />
      </div>
      <Facts
        of={[
          [t("Space"), place],
          [t("Importance"), `${memory.importance} / 5`],
          [t("Entities"), entities.length > 0 && <span class="cluster">{entities}</span>],
          [t("Tags"), tags.length > 0 && <span class="cluster">{tags}</span>],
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
