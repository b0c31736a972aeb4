/** Text that was typed and not saved. The server keeps it: the next program on this port could
 * read the browser's storage. What the server cannot take stays in this page's memory. */

import { call, type Failure } from "../connection/client.ts";
import { Cell } from "./cell.ts";

const PAUSE_MS = 200;

export type FieldValues = Record<string, string>;

/** A draft holds the text of the record that editing began from. */
export interface Original {
  id: string;
  isExchange?: boolean;
}

export interface Draft {
  title: string;
  /** What the fields held when editing began. */
  initial: FieldValues;
  /** Only the fields that were changed. */
  edits: FieldValues;
  original?: Original;
  /** The page that opens it again, if it has one. */
  href?: string;
  at: number;
}

/** Those of the root that the page shows. */
export const drafts = new Cell(new Map<string, Draft>());
let shownRoot: string | undefined;
/** The keys of the drafts that last only as long as the page does. */
const offDisk = new Set<string>();
/** The last change of each draft, until the server confirms it. */
const unconfirmed = new Map<string, { state: "due" | "sent" | "failed" }>();
let isSending = false;

addEventListener("pagehide", sendDue);
document.addEventListener("visibilitychange", sendDue);
addEventListener("beforeunload", (event) => {
  sendDue();
  const wouldBeLost = (key: string) => offDisk.has(key) || unconfirmed.get(key)?.state === "failed";
  if ([...drafts.value.keys()].some(wouldBeLost)) event.preventDefault();
});

/** A page's root changes with the settings, or when its project is erased. */
export function scopeDrafts(root: string): void {
  if (shownRoot !== undefined && shownRoot !== root) {
    for (const key of drafts.value.keys()) offDisk.add(key); // its form may still be open
    unconfirmed.clear();
    drafts.set(new Map());
  }
  shownRoot = root;
}

export function keepDraft(key: string, draft: Omit<Draft, "at">): void {
  drafts.set(new Map(drafts.value).set(key, { ...draft, at: Date.now() }));
  if (!offDisk.has(key)) sendSoon(key);
}

/** Until it is discarded, whatever is typed next. */
export function keepOffDisk(key: string): void {
  offDisk.add(key);
  sendSoon(key);
}

export function discardDraft(key: string): void {
  offDisk.delete(key);
  const rest = new Map(drafts.value);
  if (!rest.delete(key)) return;
  drafts.set(rest);
  sendSoon(key);
}

export async function discardErased(
  isErased: (original: Original) => Promise<boolean>,
): Promise<void> {
  for (const [key, { original }] of drafts.value) {
    if (!(original && (await isErased(original)))) continue;
    discardDraft(key);
    keepOffDisk(key); // its form may still be open
  }
}

/** Takes in what other tabs kept or discarded. This page's newer changes stay. */
export async function loadDrafts(): Promise<void> {
  const [before, pending] = [drafts.value, [...unconfirmed.keys()]];
  const { items } = await call("page.drafts", {});
  const now = drafts.value;
  const loaded = new Map(items.map(({ key, draft, at }) => [key, { ...draft, at } as Draft]));
  const changed = [...before.keys(), ...now.keys()].filter((k) => before.get(k) !== now.get(k));
  for (const key of [...pending, ...changed, ...offDisk]) {
    const own = now.get(key);
    if (own) loaded.set(key, own);
    else loaded.delete(key);
  }
  drafts.set(loaded);
}

export function resendFailed(): void {
  for (const [key, { state }] of unconfirmed) if (state === "failed") sendSoon(key);
}

/** The first change goes at once, and those that follow it go together after a pause. */
async function sendSoon(key: string): Promise<void> {
  unconfirmed.set(key, { state: "due" });
  if (isSending) return;
  isSending = true;
  while ([...unconfirmed.values()].some(({ state }) => state === "due")) {
    await sendDue();
    await new Promise((done) => setTimeout(done, PAUSE_MS));
  }
  isSending = false;
}

function sendDue(): Promise<unknown[]> {
  const due = [...unconfirmed].filter(([, change]) => change.state === "due");
  return Promise.all(
    due.map(async ([key, change]) => {
      change.state = "sent";
      try {
        await call("page.saveDraft", { key, draft: forDisk(key) });
        if (unconfirmed.get(key) === change) unconfirmed.delete(key);
      } catch (error) {
        change.state = "failed";
        // The copy from before may hold the start of the secret.
        const holdsSecret = (error as Failure).kind === "secretDetected";
        if (holdsSecret && forDisk(key)) keepOffDisk(key);
      }
    }),
  );
}

function forDisk(key: string): Omit<Draft, "at"> | undefined {
  const draft = drafts.value.get(key);
  if (!draft || offDisk.has(key)) return undefined;
  const { title, initial, edits, original, href } = draft;
  return { title, initial, edits, original, href };
}
