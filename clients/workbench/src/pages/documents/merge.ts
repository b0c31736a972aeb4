/** A three-way merge of two edits of one text. */

import { diff3Merge } from "node-diff3";

export interface Clash {
  mine: string;
  theirs: string;
}

/** Text that both sides agree on, or a passage that they changed differently. */
export type Part = string | Clash;

/** Blank lines go with the line after them: alone, their number makes matching quadratic. */
const lines = (text: string) => text.match(/\n*[^\n]+|\n+$/g) ?? [];
/** With a break as a token of its own, edits of neighbouring lines do not touch. */
const linesAndBreaks = (text: string) => text.match(/\n|[^\n]+/g) ?? [];

export function merge(base: string, mine: string, theirs: string): Part[] {
  if (mine === base || mine === theirs) return [theirs];
  if (theirs === base) return [mine];
  // A break before the first line makes it a line like any other.
  const parts = regions(lines, `\n${base}`, `\n${mine}`, `\n${theirs}`).flatMap((region) =>
    typeof region === "string" ? region : closerLook(region),
  );
  return [withoutFirstBreak(parts[0] ?? ""), ...parts.slice(1)];
}

function closerLook({ base, mine, theirs }: Clash & { base: string }): Part {
  if (!base) return theirs + mine; // both added lines at one place
  const finer = regions(linesAndBreaks, `${base}\n`, `${mine}\n`, `${theirs}\n`);
  const isClean = finer.every((region) => typeof region === "string");
  return isClean && mine && theirs ? finer.join("").replace(/\n$/, "") : { mine, theirs };
}

function regions(split: (text: string) => string[], base: string, mine: string, theirs: string) {
  return diff3Merge<string>(split(mine), split(base), split(theirs)).map(({ ok, conflict }) =>
    conflict
      ? { base: conflict.o.join(""), mine: conflict.a.join(""), theirs: conflict.b.join("") }
      : ok.join(""),
  );
}

function withoutFirstBreak(part: Part): Part {
  const cut = (text: string) => text.replace(/^\n/, "");
  return typeof part === "string" ? cut(part) : { mine: cut(part.mine), theirs: cut(part.theirs) };
}

export type Choice = "both" | "mine" | "theirs";

export function settle({ mine, theirs }: Clash, choice: Choice): string {
  if (choice !== "both") return choice === "mine" ? mine : theirs;
  return theirs && mine && !mine.startsWith("\n") ? `${theirs}\n${mine}` : theirs + mine;
}
