import { useQuery } from "../connection/query.ts";
import { t } from "../language/text.ts";
import { useSession } from "../shell/session.ts";
import { Refusal } from "../ui/feedback.tsx";
import { Page, type PageProps, Section } from "../ui/layout.tsx";
import { Conflicts } from "./review/Conflicts.tsx";
import { Findings } from "./review/Findings.tsx";
import { HeldWrites } from "./review/HeldWrites.tsx";
import { TeamEntries } from "./review/TeamEntries.tsx";
import { SpaceFilter } from "./spaces/filters.tsx";

/** An entry that waits changes no tier, so no notification tells of it. */
const SYNC_POLL_MS = 10_000;

export function ReviewPage({ search }: PageProps) {
  const sync = useQuery("sync.status", {}, SYNC_POLL_MS);
  const conflicts = useQuery("sync.conflicts", {});
  const error = sync.error ?? conflicts.error;
  const waiting = [sync.data?.held, conflicts.data?.entries, conflicts.data?.documents];
  const isAlone = !useSession().agent?.held && waiting.every((items) => items?.length === 0);
  return (
    <Page
      title={t("Review")}
      about={t("What may be wrong, doubled or out of date. Nothing changes until you say so.")}
    >
      <HeldWrites />
      <Refusal error={error} />
      <TeamEntries held={sync.data?.held ?? []} />
      {conflicts.data && <Conflicts conflicts={conflicts.data} />}
      <Section title={t("Findings")} actions={<SpaceFilter search={search} />}>
        <Findings key={search.space} spaceId={search.space} isAlone={isAlone} />
      </Section>
    </Page>
  );
}
