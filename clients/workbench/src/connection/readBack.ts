/** After a write, a read that must show it before a page may say that it is done. */

import type { MethodName, Params, Result } from "mnemon-client/protocol";
import { t } from "../language/text.ts";
import { call, Failure } from "./client.ts";

export type ReadBack<M extends MethodName> = (
  result: Result<M>,
  params: Params<M>,
) => Promise<boolean>;

async function storedEntry({ id, layer }: Result<"runtime.add">) {
  const { entries } = await call("runtime.list", {});
  return entries.find((entry) => entry.id === id && (!layer || entry.layer === layer));
}

async function storedDocument(id: string) {
  return call("documents.get", { id, length: 1 }).catch((error: Failure) => {
    if (error.kind !== "notFound") throw error;
  });
}

const hasEntry = async (result: Result<"runtime.add">) => !!(await storedEntry(result));

async function hasRevision(saved: Result<"documents.update">): Promise<boolean> {
  const now = await storedDocument(saved.id);
  return !!now && now.revision >= saved.revision;
}

/** Undefined where another service keeps it, which cannot be asked for one memory. */
async function stateOfMemory({ id, spaceId }: { id: string; spaceId: string }) {
  return call("memories.versions", { id, spaceId }).then(
    ({ items }) => items.find((version) => version.id === id)?.state ?? "current",
    (error: Failure) => (error.kind === "notFound" ? "absent" : undefined),
  );
}

const READ_BACKS: { [M in MethodName]?: ReadBack<M> } = {
  "runtime.add": hasEntry,
  "runtime.replace": hasEntry,
  "runtime.pin": async (result, { pinned = true }) =>
    !!(await storedEntry(result))?.pinned === pinned,
  "runtime.remove": async (result) => !(await storedEntry(result)),
  "documents.create": hasRevision,
  "documents.update": hasRevision,
  "documents.archive": hasRevision,
  "documents.restore": hasRevision,
  "documents.delete": async ({ id }) => !(await storedDocument(id)),
  remember: async (stored) => (await stateOfMemory(stored)) !== "absent",
  forget: async (forgotten) => (await stateOfMemory(forgotten)) !== "current",
  "history.undo": async ({ undone }) => undone.length > 0,
};

/** A write that is refused here unless the server then shows it. */
export async function callChecked<M extends MethodName>(
  method: M,
  params: Params<M>,
  shows: ReadBack<M> | undefined = READ_BACKS[method],
): Promise<Result<M>> {
  const result = await call(method, params);
  if (!shows || (await shows(result, params))) return result;
  throw new Failure(
    t(
      "The server took the request, but does not show the change. See History before you try again.",
    ),
  );
}
