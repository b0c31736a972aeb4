/** Text that was typed and not saved. It is kept in this origin's storage, never on the server. */

import { Cell } from "./cell.ts";

const KEPT_MS = 14 * 24 * 60 * 60 * 1_000;
const PREFIX = "draft\n";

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
let ownPrefix = `${PREFIX}\n`;
/** The keys of the drafts that last only as long as the page does. */
const offDisk = new Set<string>();

// Another tab may keep or discard a draft too.
addEventListener("storage", load);
addEventListener("beforeunload", (event) => {
  if ([...offDisk].some((key) => drafts.value.has(key))) event.preventDefault();
});

/** One origin may show several roots, at once or in turn. */
export function scopeDrafts(root: string): void {
  ownPrefix = `${PREFIX}${root}\n`;
  load();
}

export function keepDraft(key: string, draft: Omit<Draft, "at">): void {
  const kept = { ...draft, at: Date.now() };
  try {
    if (!offDisk.has(key)) localStorage.setItem(ownPrefix + key, JSON.stringify(kept));
  } catch {
    keepOffDisk(key); // the browser's storage is full
  }
  drafts.set(new Map(drafts.value).set(key, kept));
}

/** Until it is discarded, whatever is typed next. */
export function keepOffDisk(key: string): void {
  localStorage.removeItem(ownPrefix + key);
  offDisk.add(key);
}

export function discardDraft(key: string): void {
  localStorage.removeItem(ownPrefix + key);
  offDisk.delete(key);
  if (drafts.value.delete(key)) drafts.set(new Map(drafts.value));
}

/** Discards, in every root, the drafts whose original `isErased`. */
export async function discardErased(
  isErased: (original: Original, isOfThisRoot: boolean) => Promise<boolean>,
): Promise<void> {
  for (const [key, { original }] of [...drafts.value]) {
    if (!(original && (await isErased(original, true)))) continue;
    discardDraft(key);
    keepOffDisk(key); // its form may still be open
  }
  for (const [name, { original }] of stored()) {
    const isForeign = !name.startsWith(ownPrefix);
    if (isForeign && original && (await isErased(original, false))) localStorage.removeItem(name);
  }
}

function load(): void {
  const own = stored()
    .filter(([name]) => name.startsWith(ownPrefix))
    .map(([name, draft]): [string, Draft] => [name.slice(ownPrefix.length), draft]);
  drafts.set(new Map([...own, ...[...drafts.value].filter(([key]) => offDisk.has(key))]));
}

/** Of every root, by their names in the storage. Old ones are removed on the way. */
function stored(): [string, Draft][] {
  const found: [string, Draft][] = [];
  for (const name of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
    const draft = parsed(localStorage.getItem(name));
    if (draft && Date.now() - draft.at < KEPT_MS) found.push([name, draft]);
    else localStorage.removeItem(name);
  }
  return found;
}

function parsed(text: string | null): Draft | null {
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return null; // another program on this port wrote it
  }
}
