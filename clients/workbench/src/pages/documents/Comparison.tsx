import type { DocumentDiff, DocumentText } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { t } from "../../language/text.ts";
import { Loaded } from "../../ui/feedback.tsx";
import { Facts } from "../../ui/layout.tsx";

const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** What changed from one revision to another: the labels, then the text. */
export function Comparison({ id, from, to }: { id: string; from: number; to: number }) {
  const body = useQuery("documents.compare", { id, fromRevision: from, toRevision: to });
  const before = useQuery("documents.get", { id, revision: from, length: 1 }).data;
  const after = useQuery("documents.get", { id, revision: to, length: 1 }).data;
  const change = (read: (document: DocumentText) => string) =>
    before &&
    after &&
    read(before) !== read(after) &&
    `${read(before) || "–"} → ${read(after) || "–"}`;
  return (
    <>
      <Facts
        of={[
          [t("Title"), change(({ title }) => title)],
          [t("Description"), change(({ description }) => description)],
          [t("Source files"), change(({ sourcePaths }) => sourcePaths.join(", "))],
        ]}
      />
      <Loaded query={body}>
        {(found) =>
          found.diff ? <Diff {...found} /> : <p class="muted">{t("The text is the same.")}</p>
        }
      </Loaded>
    </>
  );
}

export function Diff({ diff, diffCut }: DocumentDiff) {
  return (
    <pre class="diff">
      {diff
        .trimEnd()
        .split(/\r?\n/)
        .map((line, place) => (
          <span key={place} class={LINE_CLASSES[line.charAt(0)]}>
            {line}
          </span>
        ))}
      {diffCut && <span class="hunk">{t("The rest is too long to show.")}</span>}
    </pre>
  );
}
