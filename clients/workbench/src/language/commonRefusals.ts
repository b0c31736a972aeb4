/** The refusals that ordinary typing meets. Each named group fills a value of its phrase. */

import { type Phrase, t } from "./text.ts";

const REFUSALS: [RegExp, Phrase][] = [
  [/must not be blank|Field required/g, "it must not be empty"],
  [
    /String should match pattern '.*?'(?=; |\.?$)/g,
    "it has a character or a form that is not allowed",
  ],
  [/String should have at most (?<most>\d+) characters/g, "at most {most} characters fit"],
  [/List should have at most (?<most>\d+) items? after validation, not \d+/g, "at most {most} fit"],
  [/Input should be greater than or equal to (?<least>[\d.]*\d)/g, "it must be {least} or more"],
  [/Input should be less than or equal to (?<most>[\d.]*\d)/g, "it must be {most} or less"],
  [
    /must be a git branch name of up to (?<most>\d+) characters, with no space, `\.\.` or any of /g,
    "must be a git branch name of up to {most} characters, with no space, `..` or any of ",
  ],
  [/there is no file (?<file>'[^']*')/g, "there is no file {file}"],
  [/The nearest is (?<file>'[^']*')\./g, "Did you mean {file}?"],
  [/(?<file>'[^']*') is not inside the workspace .*(?=\.$)/g, "{file} is outside the workspace"],
  [
    /^\w+\.md holds (?<used>\d+) of (?<limit>\d+) bytes and would need (?<needed>\d+), so nothing was changed\. Use a shorter text.*/gs,
    "{used} of {limit} bytes are used, and this would need {needed}. Shorten the text, remove entries, or give them more room in Settings.",
  ],
  [
    /^The space \S+ is already called (?<name>.*)\. Two spaces cannot.*/g,
    "Another space is already called {name}.",
  ],
  [
    /^(?<text>".*") has changed since, so nothing was undone\. If history.*/gs,
    "{text} has changed since, so nothing was undone. Undo the later change first, in History.",
  ],
  [
    /^(There is no (document|space|such session)|No space has a memory|No `\w+` entry has the id) .*/g,
    "It was removed or moved, or it is in another project.",
  ],
  [
    /^An entry holds at most (?<most>\d+) bytes, and this one has (?<size>\d+)\. Shorten it, or store it as a document\./g,
    "An entry holds at most {most} bytes, and this one has {size}. Shorten it, or store it as a document.",
  ],
  [/^No such turn is among the last (?<count>\d+)\..*/g, "Only the last {count} turns are kept."],
  [
    /^The Pack is refused.* it is neither a Zstandard nor a zip file\./g,
    "This file is not a Pack.",
  ],
  [
    /^The Pack is encrypted\. Give its passphrase\./g,
    "The Pack is encrypted. Give its passphrase.",
  ],
  [
    /^The passphrase is wrong, or the Pack is damaged\./g,
    "The passphrase is wrong, or the Pack is damaged.",
  ],
];

export function rewordCommon(message: string): string {
  return REFUSALS.reduce(
    (said, [pattern, phrase]) =>
      said.replace(pattern, (...match) => t(phrase, Object(match.at(-1)))),
    message.replace(/^In the new settings, /, ""),
  );
}
