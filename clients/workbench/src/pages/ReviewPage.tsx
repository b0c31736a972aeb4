import { ListChecks } from "lucide-preact";
import type { Finding } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../connection/query.ts";
import { write } from "../connection/write.ts";
import { term } from "../language/terms.ts";
import { t } from "../language/text.ts";
import { Button } from "../ui/Button.tsx";
import { Empty, Loaded, Problems } from "../ui/feedback.tsx";
import { Badge, Page, type PageProps, Section } from "../ui/layout.tsx";
import { HeldWrites } from "./HeldWrites.tsx";
import { SpaceFilter } from "./spaces/filters.tsx";
import { MemoryRow } from "./spaces/MemoryRow.tsx";
import { forget } from "./spaces/memoryForms.tsx";

interface Progress {
  examined: number;
  found: number;
}

const STEP = 20;
const NOTHING: Progress = { examined: 0, found: 0 };

/** A screenful of findings, or as many memories as a person will wait for. */
function goalAfter({ examined, found }: Progress): Progress {
  return { examined: examined + 200, found: found + 5 };
}

export function ReviewPage({ search }: PageProps) {
  return (
    <Page
      title={t("Review")}
      about={t("What may be wrong, doubled or out of date. Nothing changes until you say so.")}
    >
      <HeldWrites />
      <Section title={t("Findings")} actions={<SpaceFilter search={search} />}>
        <Findings
          key={search.space}
          spaceId={search.space}
          goal={goalAfter(NOTHING)}
          before={NOTHING}
        />
      </Section>
    </Page>
  );
}

interface FindingsProps {
  spaceId?: string;
  cursor?: string;
  before: Progress;
  goal: Progress;
}

/** Each memory costs a search, so they are checked in steps that show at once and stop at `goal`. */
function Findings({ spaceId, cursor, before, goal }: FindingsProps) {
  const query = useQuery("memories.review", { spaceId, cursor, limit: STEP });
  const [raised, setRaised] = useState<Progress>();
  const aim = raised ?? goal;
  return (
    <Loaded query={query}>
      {({ items, examined, total, nextCursor, problems }) => {
        const done = { examined: before.examined + examined, found: before.found + items.length };
        const goesOn = nextCursor && done.examined < aim.examined && done.found < aim.found;
        return (
          <>
            {!cursor && <Problems problems={problems} />}
            {items.map((finding) => (
              <Case key={finding.kind + finding.memories.map(({ id }) => id)} finding={finding} />
            ))}
            {goesOn ? (
              <Findings spaceId={spaceId} cursor={nextCursor} before={done} goal={aim} />
            ) : (
              <Summary {...done} total={total} />
            )}
            {nextCursor && !goesOn && (
              <div class="more">
                <Button
                  label={t("Check older memories")}
                  onClick={() => setRaised(goalAfter(done))}
                />
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Summary({ examined, found, total }: Progress & { total: number }) {
  const checked = t("Checked {examined} of {total} memories.", { examined, total });
  if (found) return <p class="more muted">{checked}</p>;
  return (
    <div class="card">
      <Empty
        icon={ListChecks}
        title={t("Nothing to review")}
        advice={
          total ? checked : t("Choose Save to memory, or let your agent save what it learns.")
        }
      />
    </div>
  );
}

function Case({ finding: { kind, reason, memories } }: { finding: Finding }) {
  const [newer, older] = memories;
  if (!newer) return null;
  const vouch = () =>
    write("memories.confirm", { id: newer.id, spaceId: newer.spaceId }, t("Confirmed"));
  return (
    <div class="card list finding">
      <div class="caption cluster">
        <Badge tone={kind === "conflict" ? "bad" : "warn"}>{term(kind)}</Badge>
        <span class="grow">{reason}</span>
        {older ? (
          <Button writes label={t("Keep the newer")} onClick={() => forget(older)} />
        ) : (
          kind !== "pruned" && <Button writes label={t("Still true")} onClick={vouch} />
        )}
      </div>
      <MemoryRow memory={newer} note={older && t("Newer")} />
      {older && <MemoryRow memory={older} />}
    </div>
  );
}
