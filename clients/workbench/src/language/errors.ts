/** The server writes its messages for programs and models. These are the same facts for a page. */

import { rewordCommon } from "./commonRefusals.ts";
import { term } from "./terms.ts";
import { type Phrase, t } from "./text.ts";

interface Explained {
  message: string;
  kind?: string;
}

/** The kind says all there is to say. */
const ADVICE = new Map<string, Phrase>([
  [
    "revisionConflict",
    "Someone else changed it first, so nothing was done. Look at it as it is now, then try again.",
  ],
  [
    "secretDetected",
    "Nothing was saved. Write down where the secret is kept, and leave out its value.",
  ],
]);

const PAGE_OF_FAMILY = new Map<string, Phrase>([
  ["history", "History"],
  ["runtime", "Runtime"],
  ["documents", "Documents"],
  ["spaces", "Spaces"],
  ["memories", "Spaces"],
  ["sessions", "Sessions"],
  ["turns", "Turns"],
  ["agent", "Review"],
  ["settings", "Settings"],
  ["providers", "Settings"],
]);

/** By a method's last word, the control that calls it. Any other method is named by its page. */
const CONTROLS = new Map<string, Phrase>([
  ["restore", "Restore"],
  ["history", "Revisions"],
  ["undo", "Undo"],
  ["merge", "Merge"],
  ["move", "Move"],
  ["delete", "Delete"],
  ["remove", "Remove"],
  ["reconnect", "Reconnect"],
  ["review", "Review"],
]);

/** Commands, quotations, addresses and paths are shown as they are. */
const VERBATIM =
  /(`(?:mnemon-server|chmod|git|pip|uv) [^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*"|[^\s`]*[/\\][^\s`]*)/;
const METHOD =
  /(call )?`?(?<![\w.])([a-z]+)\.(?!(?:jsonl?|md|db|txt|csv|lock|sqlite3?)\b)([a-z]\w+)\b(?!\.\w)`?/g;
const KEY = /`?(?<![\w.])(?:[a-z]\w*\.)*[a-z]+[A-Z]\w*(?:\.[a-z][\w-]*)*`?/g;
const FIELD = /(^|; )([a-z]\w*(?:\.[\w-]+)*): /g;
const ID = "(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:entry-)?[0-9a-f]{16,})(?:#\\d+)?\\b";
const NOUN = "(memory|document|entry|space|session)";
/** A raw id gives way to words that keep its sentence whole. */
const WITHOUT_ID: [RegExp, string][] = [
  [new RegExp(`\\bno ${NOUN} ${ID}`, "g"), "no such $1"],
  [new RegExp(`\\b([Tt]he) ${NOUN} ${ID}`, "g"), "$1 $2"],
  [new RegExp(`\\b${NOUN} ${ID}`, "g"), "the $1"],
  [new RegExp(`\\b(Memory|Document) ${ID}`, "g"), "$1"],
  [new RegExp(`^${ID}`), "It"],
  [new RegExp(`(?<= )${ID}`, "g"), "that record"],
  [/ \S+ shows their ids\./, ""],
];
/** Some messages leave out the program's name, and such a command fails as written. */
const SUBCOMMAND = /`(?=(?:sync|pack|projects|providers|settings|sessions) [a-z])/g;

/** `labels` gives a form's labels by the names of its fields. */
export function explain(error: Explained, labels: Record<string, string> = {}): string {
  const advice = ADVICE.get(error.kind ?? "");
  if (advice) return t(advice);
  if (error.kind === "readOnly" && error.message.includes("writeEnabled")) {
    return t(
      "Memory is read-only. To allow changes, run `mnemon-server settings set writeEnabled true`.",
    );
  }
  if (error.message.includes("switched off by the setting memoryTopology")) {
    return t(
      "This Source is switched off, and its data is kept. Switch it on in Settings, under Strategy.",
    );
  }
  // Whoever repairs a stored row or runs a command needs the id.
  const keepsIds = /Repair it|with that id|documents restore/.test(error.message);
  return rewordCommon(error.message)
    .replace(SUBCOMMAND, "`mnemon-server ")
    .replace(FIELD, (_, before, path) => `${before}${fieldName(path, labels)}: `)
    .split(VERBATIM)
    .map((part, place) => (place % 2 ? part : reworded(part, labels, keepsIds)))
    .join("");
}

function reworded(text: string, labels: Record<string, string>, keepsIds: boolean): string {
  const named = text
    .replace(METHOD, (whole, call, family, action) => {
      const name =
        PAGE_OF_FAMILY.has(family) && (CONTROLS.get(action) ?? PAGE_OF_FAMILY.get(family));
      return name ? `${call ? "use " : ""}${t(name)}` : whole;
    })
    .replace(KEY, (key) => {
      // A file such as `useQuery.ts` is no key.
      return /\.[a-z]{1,4}$/.test(key) ? key : `“${fieldName(key.replaceAll("`", ""), labels)}”`;
    });
  return keepsIds
    ? named
    : WITHOUT_ID.reduce((said, [id, words]) => said.replace(id, words), named);
}

function fieldName(path: string, labels: Record<string, string>): string {
  const steps = path.split(".").filter((step) => !/^\d+$/.test(step));
  const last = steps.at(-1) ?? path;
  const label = labels[steps.join(".")] ?? labels[last];
  if (label) return label;
  if (term(last) !== last) return term(last);
  const words = last.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}
