/** Erased text must not live on in a draft, whichever program erased it. */

import { call, changes, type Failure } from "../connection/client.ts";
import { discardErased, type Original, scopeDrafts } from "./drafts.ts";

/** Shows the drafts of `root`, until the function that it returns is called. */
export function followDrafts(root: string): () => void {
  const check = () => discardErased(isErased).catch(() => {}); // the next change checks again
  scopeDrafts(root);
  check();
  return changes.subscribe(check);
}

/** Of another root, only the personal layer can be seen from here. */
async function isErased({ id, isExchange }: Original, isOfThisRoot: boolean): Promise<boolean> {
  if (isExchange) return isOfThisRoot && isSessionGone(id);
  const layer = isOfThisRoot ? undefined : "personal";
  const { items } = await call("history.list", { id, layer, limit: 1 });
  return !!items[0]?.changes.some((change) => change.id === id && change.erased);
}

/** `id` names a session or an exchange. */
export function isSessionGone(id: string): Promise<boolean> {
  return call("sessions.get", { id, limit: 1 }).then(
    () => false,
    (error: Failure) => error.kind === "notFound",
  );
}
