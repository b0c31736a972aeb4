import { ArchiveRestore, Check, Eraser, Link2, Trash2, X } from "lucide-preact";
import type { Memory } from "mnemon-client/protocol";
import { type ComponentChildren, createContext } from "preact";
import {
  type Dispatch,
  type StateUpdater,
  useContext,
  useLayoutEffect,
  useState,
} from "preact/hooks";
import { shorten } from "../../language/format.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { erase, forget, link, restore, useAbilities, vouchFor } from "./actions.tsx";
import { isExpired, isRetired, keyOf } from "./memory.ts";

interface Chosen {
  memories: Memory[];
  set: Dispatch<StateUpdater<Memory[]>>;
}

const Selection = createContext<Chosen | null>(null);

/** The rows inside get a checkbox, and a bar acts on those that are ticked, until `of` changes. */
export function Selectable({ of, children }: { of: string; children: ComponentChildren }) {
  const [memories, set] = useState<Memory[]>([]);
  useLayoutEffect(() => set((ticked) => (ticked.length ? [] : ticked)), [of]);
  if (!useSession().writable) return <>{children}</>;
  return (
    <Selection.Provider value={{ memories, set }}>
      {children}
      {memories.length > 0 && <Bar memories={memories} set={set} />}
    </Selection.Provider>
  );
}

export function Tick({ memory }: { memory: Memory }) {
  const chosen = useContext(Selection);
  const isThis = (other: Memory) => keyOf(other) === keyOf(memory);
  const untick = () =>
    chosen?.set((ticked) => (ticked.some(isThis) ? ticked.filter((m) => !isThis(m)) : ticked));
  useLayoutEffect(() => untick, []); // what leaves the list leaves the selection
  if (!chosen) return null;
  const isChosen = chosen.memories.some(isThis);
  return (
    <label class="check">
      <input
        type="checkbox"
        aria-label={t("Select: {text}", { text: shorten(memory.content, 60) })}
        checked={isChosen}
        onChange={() => (isChosen ? untick() : chosen.set([...chosen.memories, memory]))}
      />
    </label>
  );
}

/** `all` may fetch more than is shown. */
export function SelectAll({ label, all }: { label: string; all: () => Promise<Memory[]> }) {
  const chosen = useContext(Selection);
  return chosen && <Button tone="quiet" label={label} onClick={() => all().then(chosen.set)} />;
}

function Bar({ memories: ticked, set }: Chosen) {
  const memories = ticked.toSorted((one, other) => other.createdAt.localeCompare(one.createdAt));
  const { forgets, revises } = useAbilities(memories);
  const clear = () => set([]);
  const [newer, older, third] = memories;
  const isPair = newer && older && !third && newer.spaceId === older.spaceId;
  return (
    <section class="card cluster selection" aria-label={t("Selection")}>
      <div class="cluster nowrap grow">
        <Button icon={X} bare label={t("Select none")} onClick={clear} />
        <strong>{t("{count} selected", { count: memories.length })}</strong>
      </div>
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
    </section>
  );
}
