import { ArchiveRestore, Check, Eraser, Link2, Trash2 } from "lucide-preact";
import type { Memory } from "mnemon-client/protocol";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { type Selection, SelectionBar, Tick, useSelection } from "../../ui/selection.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { erase, forget, link, restore, useAbilities, vouchFor } from "./actions.tsx";
import { isExpired, isRetired, keyOf } from "./memory.ts";

const Chosen = createContext<Selection<Memory> | null>(null);

/** The rows inside get a checkbox, and a bar acts on those that are ticked, until `of` changes. */
export function Selectable({ of, children }: { of: string; children: ComponentChildren }) {
  const selection = useSelection(keyOf);
  useLayoutEffect(() => {
    if (selection.items.length > 0) selection.clear();
  }, [of]);
  if (!useSession().writable) return <>{children}</>;
  return (
    <Chosen.Provider value={selection}>
      {children}
      <Bar selection={selection} />
    </Chosen.Provider>
  );
}

export function MemoryTick({ memory }: { memory: Memory }) {
  const selection = useContext(Chosen);
  useLayoutEffect(() => () => selection?.remove(memory), []); // as the row leaves the list
  return selection && <Tick selection={selection} item={memory} text={memory.content} />;
}

/** `all` may fetch more than is shown. */
export function SelectAll({ label, all }: { label: string; all: () => Promise<Memory[]> }) {
  const selection = useContext(Chosen);
  return (
    selection && <Button tone="quiet" label={label} onClick={() => all().then(selection.set)} />
  );
}

function Bar({ selection }: { selection: Selection<Memory> }) {
  const { items, clear } = selection;
  const memories = items.toSorted((one, other) => other.createdAt.localeCompare(one.createdAt));
  const { forgets, revises } = useAbilities(memories);
  const [newer, older, third] = memories;
  const isPair = newer && older && !third && newer.spaceId === older.spaceId;
  return (
    <SelectionBar selection={selection}>
      {memories.every(isRetired) ? (
        <>
          <Button
            icon={ArchiveRestore}
            label={t("Restore")}
            onClick={() => restore(memories).then(clear)}
          />
          <Button icon={Eraser} label={t("Erase")} onClick={() => erase(memories, clear)} />
        </>
      ) : (
        <>
          {memories.every((memory) => memory.stale || isExpired(memory)) && (
            <Button
              icon={Check}
              label={t("Still true")}
              onClick={() => vouchFor(memories).then(clear)}
            />
          )}
          {revises && isPair && (
            <Button icon={Link2} label={t("Link")} onClick={() => link(newer, older, clear)} />
          )}
          {revises && <MoveButton records={memories} onMoved={clear} />}
          {forgets && (
            <Button
              icon={Trash2}
              label={t("Forget")}
              onClick={() => forget(memories, revises, clear)}
            />
          )}
        </>
      )}
    </SelectionBar>
  );
}
