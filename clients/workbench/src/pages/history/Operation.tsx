import { Undo2 } from "lucide-preact";
import type { Change, HistoryItem } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { shorten } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { confirm } from "../../ui/forms.tsx";
import { Ago, Badge, PersonalBadge, Row } from "../../ui/layout.tsx";

const CHANGES_AT_FIRST = 4;
const CHANGES_AT_A_TIME = 200;

export function Operation({ item }: { item: HistoryItem }) {
  const { spaceName } = useSession();
  const [limit, setLimit] = useState(CHANGES_AT_FIRST);
  const needsMore = Math.min(limit, item.changeCount) > item.changes.length;
  const longer = useQuery(
    "history.list",
    needsMore ? { operationId: item.id, changeLimit: limit } : null,
  );
  const shown = (longer.data?.items[0] ?? item).changes.slice(0, limit);
  const [first] = shown;
  const left = item.changeCount - shown.length;
  const isErased = item.changes.some(({ action, erased }) => erased || action === "erased");
  const undo = () =>
    confirm({
      title: t("Undo this change?|Undo these {count} changes?", { count: item.changeCount }),
      quote: shown.map((change) => `${term(change.action)}: ${change.summary}`).join("\n"),
      effect: t("The undo is recorded too, and can be undone in turn."),
      action: t("Undo"),
      run: () => write("history.undo", { operationId: item.id }, t("Undone")),
    });
  return (
    <Row
      lead={<span class={`dot ${first?.tier}`} />}
      actions={
        !(item.undone || isErased) && (
          <Button icon={Undo2} bare writes label={t("Undo")} onClick={undo} />
        )
      }
      meta={
        <>
          {item.undone && <Badge tone="info">{t("Taken back")}</Badge>}
          {isErased && <Badge>{t("Erased: cannot be undone")}</Badge>}
          <PersonalBadge layer={first?.layer} />
          {first && <span>{first.spaceId ? spaceName(first.spaceId) : term(first.tier)}</span>}
          <span>
            {t("by {client}", {
              client: item.user ? `${item.user} (${item.client})` : item.client,
            })}
          </span>
          {item.sessionId && (
            <Link to={["history"]} search={{ sessionId: item.sessionId }}>
              {t("Changes of this session")}
            </Link>
          )}
          <Ago time={item.at} />
        </>
      }
    >
      {shown.map((change) => (
        <ChangeLine
          key={`${change.layer} ${change.spaceId} ${change.action} ${change.id}`}
          change={change}
        />
      ))}
      {left > 0 && (
        <div class="cluster">
          <Button
            tone="quiet"
            label={t("Show {count} more", { count: Math.min(left, CHANGES_AT_A_TIME) })}
            onClick={() => setLimit(shown.length + CHANGES_AT_A_TIME)}
          />
        </div>
      )}
    </Row>
  );
}

/** A document opens, deleted ones too. Any other record shows its own history. */
function ChangeLine({ change: { action, summary, tier, id } }: { change: Change }) {
  const target =
    tier === "documents" ? { to: ["documents", id] } : { to: ["history"], search: { id } };
  return (
    <p class="text">
      <strong>{term(action)}</strong>{" "}
      {summary && (
        <Link {...target} class="opener">
          {shorten(summary, 159)}
        </Link>
      )}
    </p>
  );
}
