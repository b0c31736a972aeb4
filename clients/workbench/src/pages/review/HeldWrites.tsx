import type { HeldWrite } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { term } from "../../language/terms.ts";
import { type Phrase, t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Problems } from "../../ui/feedback.tsx";
import { confirm } from "../../ui/forms.tsx";
import { Ago, Badge, Facts, Section } from "../../ui/layout.tsx";
import { Verdict } from "./Verdict.tsx";

const WRITES = new Map<string, Phrase>([
  ["remember", "Save to memory"],
  ["forget", "Forget"],
  ["link", "Link"],
  ["runtime.add", "Add entry"],
  ["runtime.replace", "Edit entry"],
  ["runtime.remove", "Remove"],
  ["documents.create", "New document"],
  ["documents.update", "Edit document"],
  ["documents.archive", "Archive"],
  ["spaces.create", "New space"],
  ["spaces.update", "Edit space"],
  ["spaces.merge", "Merge"],
]);

export function HeldWrites() {
  const held = useQuery("agent.held", {}).data;
  if (!held?.items.length && !held?.problems.length) return null;
  return (
    <Section title={t("Awaiting approval")} about={t("A model wants to make these changes.")}>
      <Problems problems={held.problems} />
      {held.items.map((item) => (
        <Held key={item.id} item={item} />
      ))}
    </Section>
  );
}

/** Every parameter is shown in full: a person approves exactly what will run. */
function Held({ item: { id, method, params, client, at, affects } }: { item: HeldWrite }) {
  const { spaceName } = useSession();
  const { content, ...others } = params;
  const phrase = WRITES.get(method);
  const what = phrase ? t(phrase) : method;
  const spell = (name: string, value: unknown) => {
    if (name === "spaceId") return spaceName(String(value));
    if (Array.isArray(value) && value.every((item) => typeof item === "string")) {
      return value.join(", ");
    }
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const reject = () =>
    confirm({
      title: t("Reject this write?"),
      quote: String(content ?? what),
      effect: t("They were never saved, so this cannot be undone."),
      action: t("Reject"),
      run: () => write("agent.reject", { id }, t("Rejected")),
    });
  return (
    <article class="card padded stack tight">
      <div class="cluster">
        <div class="meta grow">
          <Badge tone="info">{what}</Badge>
          <span>{t("by {client}", { client })}</span>
          <Ago time={at} />
        </div>
        <Verdict
          onReject={reject}
          onApprove={() => write("agent.approve", { id }, t("Approved"))}
        />
      </div>
      {content !== undefined && <p class="text">{spell("content", content)}</p>}
      <Facts
        of={[
          [t("Changes or retires"), affects?.join("\n")],
          ...Object.entries(others).map(([name, value]): [string, string] => [
            term(name),
            spell(name, value),
          ]),
        ]}
      />
    </article>
  );
}
