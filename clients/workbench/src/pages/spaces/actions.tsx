/** Forgetting, erasing, restoring, confirming and linking, for one memory or for many. */

import type { LinkParams, Memory, Space } from "mnemon-client/protocol";
import { call, Failure } from "../../connection/client.ts";
import { callChecked } from "../../connection/readBack.ts";
import { write } from "../../connection/write.ts";
import { writeEach } from "../../connection/writeEach.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { confirm, Field, FormDialog, termOptions, type Values } from "../../ui/forms.tsx";
import { isInLocalArchive, isRetired } from "./memory.ts";

export const LINK_TYPES = ["semantic", "causal", "entity", "temporal"] as const;

/** Only a space that takes links keeps versions too, and can vouch for an erasure. */
export function useAbilities(memories: Memory[]) {
  const { spaces } = useSession();
  const allCan = (capability: string) =>
    memories.every(
      (memory) =>
        isInLocalArchive(memory) ||
        spaces.find(({ id }) => id === memory.spaceId)?.capabilities.includes(capability),
    );
  return { forgets: allCan("forget"), revises: allCan("link") };
}

export function forget(memories: Memory[], erasable: boolean, onDone?: () => void): void {
  const count = memories.length;
  const steps = memories.map(
    ({ id, spaceId }) =>
      () =>
        callChecked("forget", { id, spaceId }),
  );
  confirm({
    title: t("Forget this memory?|Forget {count} memories?", { count }),
    quote: quoted(memories),
    effect: erasable
      ? t("Agents will no longer see it. You can undo this from History.")
      : t("Its Provider deletes it. This cannot be undone."),
    action: t("Forget"),
    erasable,
    run: (erases) =>
      (erases
        ? eraseEach(memories)
        : writeEach(steps, t("Forgotten|Forgot {count} memories", { count }))
      ).then(onDone),
  });
}

/** A move leaves a retired copy behind, and erasing that would erase the current memory too. */
export async function erase(retired: Memory[], onDone?: () => void): Promise<void> {
  const { items: spaces } = await call("spaces.list", {});
  const memories: Memory[] = [];
  for (const memory of retired) {
    if (!(await isCurrentElsewhere(memory, spaces))) memories.push(memory);
  }
  const count = retired.length - memories.length;
  const spared = t(
    "{count} is left out, since it is current in another space. Erase it there.|{count} are left out, since they are current in another space. Erase them there.",
    { count },
  );
  if (memories.length === 0) throw new Failure(spared);
  const effect = t("Its text is removed everywhere, History included. This is final.");
  confirm({
    title: t("Erase this memory?|Erase {count} memories?", { count: memories.length }),
    quote: quoted(memories),
    effect: count ? `${effect} ${spared}` : effect,
    action: t("Erase"),
    run: () => eraseEach(memories).then(onDone),
  });
}

async function isCurrentElsewhere({ id, spaceId }: Memory, spaces: Space[]): Promise<boolean> {
  const isCurrentIn = (space: Space) =>
    call("memories.versions", { id, spaceId: space.id }).then(
      ({ items }) => items.some((version) => version.id === id && !isRetired(version)),
      (error: Failure) => {
        if (error.kind !== "notFound") throw error;
        return false;
      },
    );
  const others = spaces.filter((each) => each.id !== spaceId && each.capabilities.includes("link"));
  return (await Promise.all(others.map(isCurrentIn))).includes(true);
}

function eraseEach(memories: Memory[]): Promise<void> {
  const steps = memories.map(({ id, spaceId }, place) => () => {
    return callChecked("forget", { id, spaceId, erase: true }).catch((error: Failure) => {
      if (place === 0 || error.kind !== "notFound") throw error;
      return {}; // an earlier version, which went with its successor
    });
  });
  const done = t("Erased|Erased {count} memories", { count: memories.length });
  return writeEach(steps, done, { undoable: false });
}

export function restore(memories: Memory[]): Promise<unknown> {
  const spaceIds = new Set(memories.map(({ spaceId }) => spaceId));
  // Oldest first, so that among the versions of one memory the latest ends up current.
  const ids = memories.map(({ id }) => id).reverse();
  const spaceId = spaceIds.size === 1 ? memories[0]?.spaceId : undefined;
  return write("memories.restore", { ids, spaceId }, ({ results }) => {
    const count = results.filter(({ action }) => action === "stored").length;
    return count ? t("Restored|Restored {count} memories", { count }) : t("It was already there");
  });
}

export function vouchFor(memories: Memory[]): Promise<void> {
  const steps = memories.map(
    ({ id, spaceId }) =>
      () =>
        call("memories.confirm", { id, spaceId }),
  );
  return writeEach(steps, t("Confirmed"));
}

export function link(newer: Memory, older: Memory, onDone: () => void): void {
  const save = (form: Values) => {
    const [source, target] = form.text("from") === older.id ? [older, newer] : [newer, older];
    const params: LinkParams = {
      sourceId: source.id,
      targetId: target.id,
      spaceId: source.spaceId,
      type: form.text("type") as LinkParams["type"],
      reason: form.text("reason") || undefined,
    };
    return write("link", params, t("Linked")).then(onDone);
  };
  show(
    <FormDialog title={t("Link these two memories")} action={t("Link")} onSubmit={save}>
      <Field name="type" label={t("Kind")} options={termOptions(LINK_TYPES)} />
      <Field
        name="from"
        label={t("Starting from")}
        options={[older, newer].map(({ id, content }) => [id, content])}
      />
      <Field name="reason" label={t("Reason")} maxLength={1_000} />
    </FormDialog>,
  );
}

function quoted(memories: Memory[]): string {
  return memories
    .slice(0, 5)
    .map(({ content }) => content)
    .join("\n");
}
