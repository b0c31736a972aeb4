/** Text that was typed and not saved. It is kept in this origin's storage, never on the server. */

import { Cell } from "./cell.ts";

const KEPT_MS = 14 * 24 * 60 * 60 * 1_000;

export type FieldValues = Record<string, string>;

export interface Draft {
  title: string;
  /** What the fields held when editing began. */
  initial: FieldValues;
  /** Only the fields that were changed. */
  edits: FieldValues;
  /** The page that opens it again, if it has one. */
  href?: string;
  at: number;
}

let prefix = "draft/";
export const drafts = new Cell(stored());
const unstored = new Set<string>();

// Another tab may keep or discard a draft too.
addEventListener("storage", () => {
  const own = [...drafts.value].filter(([key]) => unstored.has(key));
  drafts.set(new Map([...stored(), ...own]));
});
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());

/** For a host that shows several projects at one origin: each has drafts of its own. */
export function scopeDrafts(project: string): void {
  prefix = `draft${project}/`;
  drafts.set(stored());
}

export function keepDraft(key: string, draft: Omit<Draft, "at">): void {
  const kept = { ...draft, at: Date.now() };
  try {
    localStorage.setItem(prefix + key, JSON.stringify(kept));
    unstored.delete(key);
  } catch {
    keepOffDisk(key); // the browser's storage is full
  }
  drafts.set(new Map(drafts.value).set(key, kept));
}

/** The draft then lasts as long as the page does. */
export function keepOffDisk(key: string): void {
  localStorage.removeItem(prefix + key);
  unstored.add(key);
}

export function discardDraft(key: string): void {
  localStorage.removeItem(prefix + key);
  unstored.delete(key);
  if (drafts.value.delete(key)) drafts.set(new Map(drafts.value));
}

/** A draft holds the text that editing began from, which must not outlive an erasure. */
export function discardDraftsOf(erased: string): void {
  for (const [key, { initial }] of [...drafts.value]) {
    if (initial.content && `\n${erased}\n`.includes(`\n${initial.content}\n`)) discardDraft(key);
  }
}

function stored(): Map<string, Draft> {
  const found = new Map<string, Draft>();
  for (const name of Object.keys(localStorage).filter((key) => key.startsWith(prefix))) {
    const draft = parsed(localStorage.getItem(name));
    if (draft && Date.now() - draft.at < KEPT_MS) found.set(name.slice(prefix.length), draft);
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
