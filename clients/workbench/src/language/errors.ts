/** The server writes its messages for programs and models. These are the same facts for a page. */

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

const METHODS = new Map<string, Phrase>([
  ["memories.review", "Review"],
  ["memories.restore", "Restore"],
  ["documents.restore", "Restore"],
  ["documents.history", "Revisions"],
  ["history.undo", "Undo"],
  ["spaces.merge", "Merge"],
  ["spaces.move", "Move"],
]);

/** Commands, quotations, addresses and paths are shown as they are. */
const VERBATIM =
  /(`(?:mnemon-server|chmod|git|pip|uv) [^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*"|[^\s`]*[/\\][^\s`]*)/;
const METHOD =
  /`?(?<![\w.])([a-z]+)\.(?!(?:jsonl?|md|db|txt|csv|lock|sqlite3?)\b)[a-z]\w+\b(?!\.\w)`?/g;
const KEY = /`?(?<![\w.])(?:[a-z]\w*\.)*[a-z]+[A-Z]\w*(?:\.[a-z][\w-]*)*`?/g;
const FIELD = /(^|; )([a-z]\w*(?:\.[\w-]+)*): /g;
const RAW_ID = / (?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,})\b/g;
const PATTERN = /String should match pattern '.*?'(?=; |\.?$)/g;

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
  // Whoever repairs a stored row by hand needs its id.
  const keepsIds = error.kind === "damaged";
  return error.message
    .replace(PATTERN, t("it has a character or a form that is not allowed"))
    .replace(FIELD, (_, before, path) => `${before}${fieldName(path, labels)}: `)
    .split(VERBATIM)
    .map((part, place) => (place % 2 ? part : reworded(part, labels, keepsIds)))
    .join("");
}

function reworded(text: string, labels: Record<string, string>, keepsIds: boolean): string {
  const named = text
    .replace(METHOD, (whole, family) => {
      const name = METHODS.get(whole.replaceAll("`", "")) ?? PAGE_OF_FAMILY.get(family);
      return name ? t(name) : whole;
    })
    .replace(KEY, (key) => {
      // A file such as `useQuery.ts` is no key.
      return /\.[a-z]{1,4}$/.test(key) ? key : `“${fieldName(key.replaceAll("`", ""), labels)}”`;
    });
  return keepsIds ? named : named.replace(RAW_ID, "");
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
