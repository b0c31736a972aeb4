import { Undo2 } from "lucide-preact";
import type { Activity, FailedCall, HistoryItem, TurnRecord } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { moment } from "../../language/format.ts";
import { headline } from "../../language/terms.ts";
import { type Phrase, t } from "../../language/text.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { confirm } from "../../ui/forms.tsx";
import { Badge, Row, Section } from "../../ui/layout.tsx";
import { Operation } from "../history/Operation.tsx";
import { UsedRecord } from "./Records.tsx";
import { ViewCost } from "./ViewCost.tsx";

const REASONS: Record<string, Phrase> = {
  prompt: "It matches the prompt",
  file: "It cites a file that the agent touched",
  handoff: "Where the last session stopped",
};

/** Errors that only a model's call meets. */
const MISTAKES: Record<string, Phrase> = {
  invalidParams: "The agent's input did not fit the tool",
  notInView: "The turn was not allowed that",
  cancelled: "It was cancelled",
  internal: "The tool broke",
};

export function titleOf({ prompt, trigger, sessionId, turnId }: TurnRecord): string {
  if (prompt) return prompt;
  const begun = { handoff: t("A session began"), file: t("The agent touched a file") };
  const names = `${sessionId} · ${turnId}`;
  return trigger === "handoff" || trigger === "file" ? `${begun[trigger]} · ${sessionId}` : names;
}

export function Turn(named: { sessionId: string; turnId: string }) {
  return (
    <Loaded query={useQuery("turns.get", named)}>{(turn) => <TurnDetail turn={turn} />}</Loaded>
  );
}

function TurnDetail({ turn }: { turn: TurnRecord }) {
  const { sessionId, turnId, startedAt, exchangeId } = turn;
  const entries = useQuery("runtime.list", {}).data?.entries;
  const operations = useWrites(turn);
  const isUndone = operations.length > 0 && operations.every(({ undone }) => undone);
  const canUndo =
    operations.length > 0 &&
    operations.every(({ undone, changes }) => !(undone || changes.some(({ erased }) => erased)));
  const undo = () =>
    confirm({
      title: t("Undo all that this turn wrote?"),
      effect: t("The undo is recorded too, and can be undone in turn."),
      action: t("Undo"),
      run: () =>
        write("history.undo", { sessionId, turnId, turnStartedAt: startedAt }, t("Undone")),
    });
  const used = (why: (record: Activity) => string) => (record: Activity, place: number) =>
    entries && <UsedRecord key={place} record={record} why={why(record)} entries={entries} />;
  const owners = turn.view.sources.flatMap(({ id, shown }) => Array<string>(shown).fill(id));
  const given = turn.entries.map(
    (id, place): Activity => ({ id, source: owners[place] ?? "runtime", tool: "" }),
  );
  const unjournalled = turn.writebacks.filter(
    ({ operationId }) => !operations.some(({ id }) => id === operationId),
  );
  return (
    <>
      <div class="heading">
        <div class="grow">
          <h2 class="title clamp">{titleOf(turn)}</h2>
          <p class="muted">{`${turn.client} · ${moment(startedAt)}`}</p>
        </div>
        {exchangeId && (
          <Link
            to={["sessions", exchangeId.replace(/#\d+$/, "")]}
            search={{ exchange: exchangeId }}
          >
            {t("Open the session")}
          </Link>
        )}
        {isUndone && <Badge tone="warn">{t("Undone")}</Badge>}
        {canUndo && <Button icon={Undo2} writes label={t("Undo the turn")} onClick={undo} />}
      </div>
      <List title={turn.trigger === "prompt" ? t("Brought in by the prompt") : t("Brought in")}>
        {turn.prefetched.map(
          used(({ trigger }) => t(REASONS[trigger ?? ""] ?? "It matches the prompt")),
        )}
      </List>
      {turn.trigger === "prompt" && turn.prefetched.length === 0 && (
        <p class="muted">
          {t("The prompt brought nothing: no record matched well, or the session had it already.")}
        </p>
      )}
      <List title={t("Looked up")}>{turn.retrieved.map(used(({ tool }) => tool))}</List>
      <List title={t("Written")}>
        {[
          ...operations.map((operation) => <Operation key={operation.id} item={operation} />),
          ...unjournalled.map(used(({ tool }) => tool)),
        ]}
      </List>
      <List title={t("Failed calls")}>
        {turn.failedCalls.map((call, place) => (
          <Failed key={place} call={call} />
        ))}
      </List>
      <List title={t("Entries it was given")}>{given.map(used(() => t("Every turn has it")))}</List>
      <ViewCost view={turn.view} total={turn.wakeTokens} />
      <Section title={t("Tools it was offered")}>
        <div class="cluster">
          {turn.tools.map((tool) => (
            <Badge key={tool}>{tool}</Badge>
          ))}
        </div>
      </Section>
    </>
  );
}

/** Oldest first. Hosts reuse ids, so those of another turn are left out. */
function useWrites({ sessionId, turnId, writebacks }: TurnRecord): HistoryItem[] {
  const params = writebacks.length ? { sessionId, turnId, limit: 200 } : null;
  const own = writebacks.map(({ operationId }) => operationId);
  const isOfOlderServer = own.every((id) => !id);
  const items = useQuery("history.list", params).data?.items ?? [];
  return items.filter(({ id }) => isOfOlderServer || own.includes(id)).reverse();
}

function List({ title, children }: { title: string; children: ComponentChildren[] }) {
  if (children.length === 0) return null;
  return (
    <Section title={title}>
      <div class="card list used">{children}</div>
    </Section>
  );
}

function Failed({ call: { tool, kind, fields } }: { call: FailedCall }) {
  const mistake = MISTAKES[kind];
  return (
    <Row meta={tool ? <code>{tool}</code> : <span>{t("A tool that does not exist")}</span>}>
      <p>{mistake ? t(mistake) : headline(kind)}</p>
      {fields && (
        <p class="muted">{t("Missing or wrong: {fields}", { fields: fields.join(", ") })}</p>
      )}
    </Row>
  );
}
