import { ListChecks, RefreshCw } from "lucide-preact";
import type { Finding, Memory, Problem } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { write } from "../../connection/write.ts";
import { moment } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t, translated } from "../../language/text.ts";
import { Button } from "../../ui/Button.tsx";
import { Empty, Problems, Refusal } from "../../ui/feedback.tsx";
import { forget, restore, useAbilities, vouchFor } from "../spaces/actions.tsx";
import { MemoryRow } from "../spaces/MemoryRow.tsx";
import { Case } from "./Case.tsx";
import { keyOf, useFindings } from "./useFindings.ts";

const SCREENFUL = 30;

/** With `isAlone`, nothing else on the page waits to be settled. */
export function Findings({ spaceId, isAlone }: { spaceId?: string; isAlone: boolean }) {
  const [wanted, setWanted] = useState(SCREENFUL);
  const { findings, examined, total, ...review } = useFindings(spaceId, wanted);
  const problems = review.problems.filter((problem) => !isShownBySync(problem));
  const checked = t("Checked {examined} of {total} memories.", { examined, total });
  const again = <Button icon={RefreshCw} label={t("Check again")} onClick={review.restart} />;
  if (review.error) return <Refusal error={review.error} />;
  if (review.isOver && isAlone && findings.length + problems.length === 0) {
    const hint = t("Choose Save to memory, or let your agent save what it learns.");
    return (
      <div class="card">
        <Empty icon={ListChecks} title={t("Nothing to review")} advice={total ? checked : hint}>
          {total > 0 && again}
        </Empty>
      </div>
    );
  }
  return (
    <>
      <Problems problems={problems} />
      {findings.map((finding) => (
        <Found key={keyOf(finding)} finding={finding} />
      ))}
      <p class="more muted">{review.isOver || review.isResting ? checked : `${checked} …`}</p>
      <div class="more">
        {review.isResting && (
          <Button
            label={t("Check older memories")}
            onClick={() => setWanted(findings.length + SCREENFUL)}
          />
        )}
        {review.isOver && again}
      </div>
    </>
  );
}

/** The command line is told of sync's entries and documents in this way. */
function isShownBySync({ kind, tier }: Problem): boolean {
  return tier !== "spaces" && (kind === "conflict" || kind === "notApproved");
}

function Found({ finding }: { finding: Finding }) {
  const { kind, memories } = finding;
  return (
    <Case
      tone={kind === "conflict" ? "bad" : "warn"}
      kind={term(kind)}
      reason={reasonOf(finding)}
      actions={<Choices finding={finding} />}
    >
      {memories.map((memory, place) => (
        <MemoryRow
          key={memory.id}
          memory={memory}
          note={place === 0 && memories.length > 1 ? t("Newer") : undefined}
        />
      ))}
    </Case>
  );
}

function reasonOf({ kind, reason, changedPaths, memories }: Finding): string {
  if (kind === "expired") {
    return t("It expired on {date}.", { date: moment(memories[0]?.expiresAt ?? "") });
  }
  if (!changedPaths) return translated(reason);
  return t("It rests on {files}, which changed.", { files: changedPaths.join(", ") });
}

function Choices({ finding: { kind, memories } }: { finding: Finding }) {
  const [first, last] = [memories[0], memories.at(-1)] as [Memory, Memory];
  const { forgets, revises } = useAbilities([first]);
  if (kind === "pruned") {
    return (
      <>
        <Button writes label={t("Leave it retired")} onClick={() => leaveRetired(last)} />
        <Button writes label={t("Bring it back")} onClick={() => restore([last])} />
      </>
    );
  }
  if (first === last) {
    return <Button writes label={t("Still true")} onClick={() => vouchFor([first])} />;
  }
  const keepBoth = () =>
    write(
      "memories.keepBoth",
      { id: last.id, spaceId: last.spaceId, otherId: first.id },
      t("Both kept"),
    );
  return (
    <>
      <Button writes label={t("Keep the newer")} onClick={() => forget([last], true)} />
      {forgets && (
        <Button writes label={t("Keep the older")} onClick={() => forget([first], revises)} />
      )}
      <Button writes label={t("Both are true")} onClick={keepBoth} />
    </>
  );
}

function leaveRetired({ id, spaceId }: Memory) {
  return write("forget", { id, spaceId }, t("Forgotten"));
}
