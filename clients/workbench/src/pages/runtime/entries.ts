/** What can be done to Runtime entries. */

import type { Entry, Params, RuntimeResult } from "mnemon-client/protocol";
import { callChecked } from "../../connection/readBack.ts";
import { write } from "../../connection/write.ts";
import { writeEach } from "../../connection/writeEach.ts";
import { shorten } from "../../language/format.ts";
import { t } from "../../language/text.ts";
import { navigate } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import type { Toast } from "../../shell/toast.ts";
import { confirm } from "../../ui/forms.tsx";

export const TARGETS = ["memory", "user"] as const;
export const IMPORTANCES = ["critical", "normal", "low"] as const;
const TEXTS_SHOWN = 5;

export const keyOf = ({ layer, id }: Entry) => `${layer}/${id}`;

/** The server refuses a request with these fields if the entry has changed since it was read. */
export function named({ target, id, version, layer }: Entry) {
  return { target, id, version, layer };
}

export function pin(entries: Entry[], pinned: boolean): Promise<void> {
  const steps = entries.map(
    (entry) => () => callChecked("runtime.pin", { ...named(entry), pinned }),
  );
  return writeEach(steps, pinned ? t("Pinned") : t("Unpinned"));
}

export function setImportance(entries: Entry[], importance: Entry["importance"]): Promise<void> {
  const steps = entries.map(
    (entry) => () =>
      callChecked("runtime.replace", { ...named(entry), content: entry.content, importance }),
  );
  return writeEach(steps, t("Saved"));
}

export function remove(entries: Entry[], onDone?: () => void): void {
  confirm({
    title: t("Remove this entry?|Remove {count} entries?", { count: entries.length }),
    quote: entries.map(({ content }) => content).join("\n"),
    effect: t("Agents will no longer see it. You can undo this from History."),
    action: t("Remove"),
    erasable: true,
    run: (erase) =>
      writeEach(
        entries.map((entry) => () => callChecked("runtime.remove", { ...named(entry), erase })),
        erase ? t("Erased") : t("Removed"),
        { undoable: !erase },
      ).then(onDone),
  });
}

/** Adding and replacing may move other entries out, and the toast then says which and where. */
export function useSaving() {
  const { spaceName } = useSession();
  const outcome = (result: RuntimeResult): string | Toast => {
    const { action, archived, archivedTo, routed, merged } = result;
    if (action === "skipped") return t("It was already there");
    const quoted = (text: string) => shorten(text, 80);
    if (merged?.length) {
      const text = t("Saved. A model merged these entries to make room:");
      return { text, details: merged.map(quoted) };
    }
    if (archived.length === 0) return t("Saved");
    const details = archived.slice(0, TEXTS_SHOWN).map((text) => {
      const spaceId = routed ? routed[text] : archivedTo;
      return `${quoted(text)} → ${spaceId ? spaceName(spaceId) : t("Local archive")}`;
    });
    const left = archived.length - details.length;
    return {
      text: t(
        "Saved. {count} entry moved out to make room:|Saved. {count} entries moved out to make room:",
        { count: archived.length },
      ),
      details: left ? [...details, t("and {count} more", { count: left })] : details,
      action: { label: t("Show"), run: () => navigate("/runtime/moved") },
    };
  };
  return {
    add: (params: Params<"runtime.add">) => write("runtime.add", params, outcome),
    replace: (params: Params<"runtime.replace">) => write("runtime.replace", params, outcome),
  };
}
