import { RotateCcw } from "lucide-preact";
import type { DocumentRevision, DocumentText } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { write } from "../../connection/write.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { Button } from "../../ui/Button.tsx";
import { Paged } from "../../ui/feedback.tsx";
import { confirm } from "../../ui/forms.tsx";
import { Ago, Badge } from "../../ui/layout.tsx";

const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export function Revisions({ document }: { document: DocumentText }) {
  const { id } = document;
  const revert = (revision: number) =>
    confirm({
      title: t("Go back to revision {revision}?", { revision }),
      effect: t("Its text becomes a new revision. The later ones are kept."),
      action: t("Restore"),
      run: () =>
        write(
          "documents.restore",
          { id, revision: document.revision, toRevision: revision },
          t("Restored"),
        ),
    });
  return (
    <Paged method="documents.history" params={{ id, limit: 10 }}>
      {({ items }) =>
        items.map((item) => (
          <Revision key={`${item.revision} ${item.at}`} item={item}>
            {item.revision < document.revision && document.status === "active" && (
              <Button
                icon={RotateCcw}
                bare
                writes
                label={t("Restore")}
                onClick={() => revert(item.revision)}
              />
            )}
          </Revision>
        ))
      }
    </Paged>
  );
}

export function Revision({
  item,
  children,
}: {
  item: DocumentRevision;
  children?: ComponentChildren;
}) {
  const lines = item.diff.trimEnd().split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  return (
    <article class="stack tight">
      <div class="cluster">
        <strong>{t("Revision {revision}", { revision: item.revision })}</strong>
        <div class="meta grow">
          <Badge>{term(item.action)}</Badge>
          {item.client && <span>{item.client}</span>}
          <Ago time={item.at} />
        </div>
        {children}
      </div>
      {item.diff && (
        <pre class="diff">
          {lines.slice(Math.max(0, firstHunk)).map((line, place) => (
            <span key={place} class={LINE_CLASSES[line.charAt(0)]}>
              {line}
            </span>
          ))}
          {item.diffCut && <span class="hunk">{t("The rest is too long to show.")}</span>}
        </pre>
      )}
    </article>
  );
}
