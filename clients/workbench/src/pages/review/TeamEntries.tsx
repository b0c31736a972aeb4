/** Teammates' changes to entries, which wait for approval. */

import type { Entry, HeldEntry } from "mnemon-client/protocol";
import { write } from "../../connection/write.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { confirm } from "../../ui/forms.tsx";
import { Badge, Section } from "../../ui/layout.tsx";
import { Verdict } from "./Verdict.tsx";

export function TeamEntries({ held }: { held: HeldEntry[] }) {
  if (held.length === 0) return null;
  return (
    <Section
      title={t("From your team")}
      about={t("Once approved, these changes reach your agent in every turn of this project.")}
    >
      <div class="card list">
        {held.map((entry) => (
          <TeamEntry key={entry.id + entry.author} entry={entry} />
        ))}
      </div>
    </Section>
  );
}

function TeamEntry({ entry }: { entry: HeldEntry }) {
  const ids = [entry.id];
  const reject = () =>
    confirm({
      title: entry.removal ? t("Reject this removal?") : t("Reject this entry?"),
      quote: entry.content,
      effect: entry.removal
        ? t("The entry stays in use on this machine.")
        : t("It stays out of this machine. The team keeps it."),
      action: t("Reject"),
      run: () => write("sync.reject", { ids }, t("Rejected")),
    });
  return (
    <div class="setting">
      <div class="grow">
        <p class="text">{entry.content}</p>
        <div class="meta">
          {entry.removal && <Badge tone="warn">{t("To be removed")}</Badge>}
          {entry.replaces && <span>{t("In place of: {text}", { text: entry.replaces })}</span>}
          <span>{t("by {client}", { client: entry.author })}</span>
          <Marks entry={entry} />
        </div>
      </div>
      <Verdict onReject={reject} onApprove={() => write("sync.approve", { ids }, t("Approved"))} />
    </div>
  );
}

export function Marks({ entry: { importance, pinned, branches } }: { entry: HeldEntry | Entry }) {
  return (
    <>
      <Badge>{term(importance)}</Badge>
      {pinned && <Badge>{t("Pinned")}</Badge>}
      {!!branches?.length && <span>{`${t("Git branches")}: ${branches.join(", ")}`}</span>}
    </>
  );
}
