import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { shorten } from "../language/format.ts";
import { t } from "../language/text.ts";
import { useSession } from "../shell/session.ts";
import { Button } from "./Button.tsx";

export interface Selection<T> {
  /** As they were when ticked, so a change to one since then is a conflict. */
  items: T[];
  has: (item: T) => boolean;
  toggle: (item: T) => void;
  remove: (item: T) => void;
  set: (items: T[]) => void;
  clear: () => void;
}

export function useSelection<T>(keyOf: (item: T) => string): Selection<T> {
  const [ticked, setTicked] = useState(new Map<string, T>());
  const set = (items: T[]) => setTicked(new Map(items.map((item) => [keyOf(item), item])));
  const toggle = (item: T) => {
    const next = new Map(ticked);
    if (!next.delete(keyOf(item))) next.set(keyOf(item), item);
    setTicked(next);
  };
  const remove = (item: T) =>
    setTicked((now) => {
      const next = new Map(now);
      return next.delete(keyOf(item)) ? next : now;
    });
  const has = (item: T) => ticked.has(keyOf(item));
  return { items: [...ticked.values()], has, toggle, remove, set, clear: () => set([]) };
}

export function Tick<T>(props: { selection: Selection<T>; item: T; text: string }) {
  const { selection, item, text } = props;
  if (!useSession().writable) return null;
  return (
    <label class="check">
      <input
        type="checkbox"
        aria-label={t("Select: {text}", { text: shorten(text, 60) })}
        checked={selection.has(item)}
        onChange={() => selection.toggle(item)}
      />
    </label>
  );
}

/** What can be done to the ticked items. `all` offers to tick the rest. */
export function SelectionBar<T>(props: {
  selection: Selection<T>;
  all?: T[];
  children: ComponentChildren;
}) {
  const { selection, all } = props;
  if (selection.items.length === 0) return null;
  return (
    <section class="card cluster selection" aria-label={t("Selection")}>
      <div class="cluster nowrap grow">
        <Button icon={X} bare label={t("Select none")} onClick={selection.clear} />
        <strong>{t("{count} selected", { count: selection.items.length })}</strong>
      </div>
      {all && !all.every(selection.has) && (
        <Button tone="quiet" label={t("Select all")} onClick={() => selection.set(all)} />
      )}
      {props.children}
    </section>
  );
}
