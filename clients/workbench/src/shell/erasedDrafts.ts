/** Erased text must not live on in a draft, whichever program erased it. */

import { call, changes, type Failure } from "../connection/client.ts";
import { discardErased, loadDrafts, type Original, resendFailed, scopeDrafts } from "./drafts.ts";

/** Shows the drafts of `root`, until the function that it returns is called. The server erases its
 * own copies, but this page holds some too, and would send them again. */
export function followDrafts(root: string, onRead: () => void): () => void {
  const ignore = () => {}; // the next change tries again
  const check = () => discardErased(isErased).then(resendFailed, ignore);
  const load = () => check().then(loadDrafts).catch(ignore).then(onRead).then(check);
  scopeDrafts(root);
  load();
  addEventListener("focus", load);
  const unsubscribe = changes.subscribe((topic) => (topic ? check() : load()));
  return () => {
    removeEventListener("focus", load);
    unsubscribe();
  };
}

async function isErased({ id, isExchange }: Original): Promise<boolean> {
  if (isExchange) return isSessionGone(id);
  const { items } = await call("history.list", { id, limit: 1 });
  return !!items[0]?.changes.some((change) => change.id === id && change.erased);
}

/** `id` names a session or an exchange. */
export function isSessionGone(id: string): Promise<boolean> {
  return call("sessions.get", { id, limit: 1 }).then(
    () => false,
    (error: Failure) => error.kind === "notFound",
  );
}
