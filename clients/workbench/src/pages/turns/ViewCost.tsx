import type { ViewInfo } from "mnemon-client/protocol";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { Problems } from "../../ui/feedback.tsx";
import { Facts, Section } from "../../ui/layout.tsx";

export const tokens = (count: number) => t("{count} token|{count} tokens", { count });

export function ViewCost({ view, total }: { view: ViewInfo; total: number }) {
  const sources = view.sources.filter((source) => source.tokens > 0);
  const rest = total - sources.reduce((sum, source) => sum + source.tokens, 0);
  const shares = [
    ...sources.map(({ id, tokens }) => ({
      name: term(id),
      hue: id === "runtime" ? id : "documents",
      tokens,
    })),
    { name: t("Guidance and evidence"), hue: "spaces", tokens: rest },
  ].filter((share) => share.tokens > 0);
  const omitted = view.sources.reduce((sum, source) => sum + source.omitted, 0);
  return (
    <Section title={t("Its View")} actions={<strong>{tokens(total)}</strong>}>
      <div class="shares">
        {shares.map((share) => (
          <span key={share.name} class={share.hue} style={{ flexGrow: share.tokens }} />
        ))}
      </div>
      <div class="meta">
        {shares.map((share) => (
          <span key={share.name}>
            <span class={`dot ${share.hue}`} /> {`${share.name} · ${tokens(share.tokens)}`}
          </span>
        ))}
      </div>
      <Facts
        of={[
          [t("Strategy"), [view.strategy, ...view.enhancements].map(term).join(" + ")],
          [t("Sources"), view.sources.map(({ id }) => term(id)).join(" · ")],
          [t("Entries left out"), omitted],
        ]}
      />
      <Problems problems={view.problems} />
    </Section>
  );
}
