/** A document as its editor holds it. */

import type { DocumentText } from "mnemon-client/protocol";

export const FIELD_NAMES = ["title", "description", "content", "sourcePaths"] as const;
export type FieldName = (typeof FIELD_NAMES)[number];
export type Fields = Record<FieldName, string>;

/** A text area turns every line break into LF, so comparing needs the same of stored text. */
export function fieldsOf(document?: DocumentText): Fields {
  const { title = "", description = "", content = "", sourcePaths = [] } = document ?? {};
  return {
    title,
    description,
    content: content.replace(/\r\n?/g, "\n"),
    sourcePaths: sourcePaths.join(", "),
  };
}

/** Saving must not rewrite every line of a file that has CRLF. */
export function withBreaksOf(stored: string, text: string): string {
  const count = (pattern: RegExp) => stored.match(pattern)?.length ?? 0;
  return 2 * count(/\r\n/g) > count(/\n/g) ? text.replaceAll("\n", "\r\n") : text;
}

export function changedFields(from: Fields, to: Fields): Partial<Fields> {
  const names = FIELD_NAMES.filter((name) => from[name] !== to[name]);
  return Object.fromEntries(names.map((name) => [name, to[name]]));
}

export const draftKey = (id = "new") => `document ${id}`;
