import { Trash2 } from "lucide-preact";
import { t } from "../../language/text.ts";
import { useCell } from "../../shell/cell.ts";
import { discardDraft, drafts } from "../../shell/drafts.ts";
import { navigate } from "../../shell/route.ts";
import { Button } from "../../ui/Button.tsx";
import { Ago, Row, Section } from "../../ui/layout.tsx";

/** Also those whose record is gone, which no dialog can open again. */
export function Drafts() {
  const kept = [...useCell(drafts)];
  if (kept.length === 0) return null;
  return (
    <Section title={t("Unsaved drafts")} about={t("Text that you typed here and did not save.")}>
      <div class="card list">
        {kept.map(([key, { title, edits, href, at }]) => (
          <Row
            key={key}
            meta={<Ago time={new Date(at).toISOString()} />}
            actions={
              <>
                {href && <Button label={t("Continue editing")} onClick={() => navigate(href)} />}
                <Button
                  icon={Trash2}
                  bare
                  label={t("Discard the draft")}
                  onClick={() => discardDraft(key)}
                />
              </>
            }
          >
            <strong>{title}</strong>
            {!href && <p class="text">{edits.content ?? Object.values(edits).join("\n")}</p>}
          </Row>
        ))}
      </div>
    </Section>
  );
}
