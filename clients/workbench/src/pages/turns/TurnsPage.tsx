import { Eye, MessagesSquare } from "lucide-preact";
import type { TurnRecord } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { navigate } from "../../shell/route.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Empty, Loaded, Paged } from "../../ui/feedback.tsx";
import { Ago, Badge, Page, type PageProps, Row, Section, Split } from "../../ui/layout.tsx";
import { Turn, titleOf } from "./Turn.tsx";
import { tokens, ViewCost } from "./ViewCost.tsx";

export function TurnsPage({ path: [sessionId, turnId] }: PageProps) {
  const detail = turnId ? (
    <Turn key={[sessionId, turnId].join()} sessionId={sessionId ?? ""} turnId={turnId} />
  ) : (
    <NextView />
  );
  return (
    <Page
      title={t("Turns")}
      about={t(
        "What each turn of an agent was given, read and wrote, in any process on this root.",
      )}
      actions={
        <Button
          icon={Eye}
          label={t("Preview the next View")}
          onClick={() => navigate("/turns/next")}
        />
      }
    >
      <Split detail={sessionId && detail} back={{ to: ["turns"], label: t("All turns") }}>
        <div class="card list">
          <Paged method="turns.list" params={{ limit: 30 }}>
            {({ items }, isFirst) =>
              isFirst && items.length === 0 ? (
                <Empty
                  icon={MessagesSquare}
                  title={t("No turns yet")}
                  advice={t("A connected agent's turns appear here as they run.")}
                >
                  <Link to={["start"]}>{t("Connect an agent")}</Link>
                </Empty>
              ) : (
                items.map((turn) => (
                  <TurnLink
                    key={[turn.sessionId, turn.turnId].join()}
                    turn={turn}
                    current={turn.sessionId === sessionId && turn.turnId === turnId}
                  />
                ))
              )
            }
          </Paged>
        </div>
      </Split>
    </Page>
  );
}

function TurnLink({ turn, current }: { turn: TurnRecord; current: boolean }) {
  const read = turn.prefetched.length + turn.retrieved.length;
  return (
    <Link to={["turns", turn.sessionId, turn.turnId]} current={current} class="row">
      <div class="row-main">
        <div class="cluster nowrap">
          <strong class="grow clamp short">{titleOf(turn)}</strong>
          {!turn.final && <Badge tone="good">{t("Open")}</Badge>}
          <Badge>{tokens(turn.wakeTokens)}</Badge>
        </div>
        <div class="meta">
          <span>{turn.client}</span>
          {read > 0 && <span>{t("{count} read", { count: read })}</span>}
          {turn.writebacks.length > 0 && (
            <span>{t("{count} written", { count: turn.writebacks.length })}</span>
          )}
          {turn.failures > 0 && (
            <Badge tone="bad">{t("{count} failed", { count: turn.failures })}</Badge>
          )}
          <Ago time={turn.startedAt} />
        </div>
      </div>
    </Link>
  );
}

function NextView() {
  return (
    <Loaded query={useQuery("view.explain", {})}>
      {({ view, wakeTokens, explanation, decisions }) => (
        <>
          <div>
            <h2 class="title">{t("The next turn")}</h2>
            <p class="muted">{explanation}</p>
          </div>
          <ViewCost view={view} total={wakeTokens} />
          <Section title={t("What is in it, and why")}>
            <div class="card list">
              {decisions.map(({ kind, id, title, included, reason, tokens: cost }) => (
                <Row
                  key={kind + id}
                  meta={
                    <>
                      {!included && <Badge tone="warn">{t("Left out")}</Badge>}
                      {cost > 0 && <Badge>{tokens(cost)}</Badge>}
                      <span>{term(kind)}</span>
                      <span>{reason}</span>
                    </>
                  }
                >
                  <p>{title ?? term(id)}</p>
                </Row>
              ))}
            </div>
          </Section>
        </>
      )}
    </Loaded>
  );
}
