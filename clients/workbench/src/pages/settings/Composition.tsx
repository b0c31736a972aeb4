import { SlidersHorizontal } from "lucide-preact";
import type { PartInfo } from "mnemon-client/protocol";
import { term } from "../../language/terms.ts";
import { type Phrase, t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { Button } from "../../ui/Button.tsx";
import { FormDialog } from "../../ui/forms.tsx";
import { Section } from "../../ui/layout.tsx";
import { patchOf, type Schema, SchemaFields } from "./SchemaFields.tsx";
import { strategyOf, Toggle, useSettings } from "./Setting.tsx";

/** Our own parts. A plugin describes itself, and a page may not change its config. */
const OWN_PARTS: Record<string, Phrase> = {
  "default-three-tier": "Entries in every turn; documents and memories when the agent asks.",
  general: "Treats all Sources alike, and shares the budget between them.",
  scoped: "Limits which Sources a turn may read and write.",
  "light-context": "Keeps what each turn is given short.",
  "auto-capture": "Asks the agent to save lasting facts unprompted.",
  runtime: "Short entries that your agent sees in every turn.",
  documents:
    "Longer records, such as designs and runbooks, that agents search when they need them.",
  "memory-spaces": "Long-term memories, recalled when they are relevant.",
  sessions: "Earlier conversations in this project, with any agent.",
  commits: "The commit messages of the open branch.",
};

function about({ id, description }: PartInfo): string {
  const phrase = OWN_PARTS[id];
  return phrase ? t(phrase) : description;
}

export function Composition() {
  const { state, read, change, locked } = useSettings();
  const parts = (kind: PartInfo["kind"]) => state.parts.filter((part) => part.kind === kind);
  const chosen = strategyOf(state);
  const switchOf = (source: PartInfo) => `memoryTopology.layers.${source.id}.enabled`;
  const running = parts("source").filter((source) => read(switchOf(source)) !== false);
  return (
    <>
      <Section
        title={t("Strategy")}
        about={t("It decides what each turn sees, and which tools it gets.")}
      >
        <div class="card list">
          {parts("strategy").map((part) => (
            <div key={part.id} class="setting">
              <label class="check grow">
                <input
                  type="radio"
                  name="strategy"
                  checked={part.id === chosen}
                  disabled={locked}
                  onChange={() => change("memoryView.strategyTypeId")(part.id)}
                />
                <span>
                  <strong class="line">{term(part.id)}</strong>
                  <span class="muted">{about(part)}</span>
                </span>
              </label>
              {part.id === chosen && <Configure part={part} />}
            </div>
          ))}
        </div>
      </Section>
      <Section title={t("Enhancements")}>
        <div class="card list">
          {parts("enhancement").map((part) => {
            const name = `memoryView.entries.${part.id}.enabled`;
            return (
              <Toggle key={part.id} name={name} label={term(part.id)} about={about(part)}>
                {read(name) === true && <Configure part={part} />}
              </Toggle>
            );
          })}
        </div>
      </Section>
      <Section
        title={t("Sources")}
        about={t("A Source that is off keeps its data. The last one stays on.")}
      >
        <div class="card list">
          {parts("source").map((part) => (
            <Toggle
              key={part.id}
              name={switchOf(part)}
              label={term(part.id)}
              about={about(part)}
              unset
              disabled={running.length === 1 && running[0] === part}
            />
          ))}
        </div>
      </Section>
    </>
  );
}

function Configure({ part }: { part: PartInfo }) {
  const { read, save, locked } = useSettings();
  const key = `memoryView.entries.${part.id}.config`;
  const schema = part.configSchema as Schema;
  if (!OWN_PARTS[part.id] || Object.keys(schema.properties ?? {}).length === 0) return null;
  const open = () =>
    show(
      <FormDialog
        title={term(part.id)}
        action={t("Save")}
        onSubmit={(form) => save(key, patchOf(schema, form))}
      >
        <p class="muted">{t("An empty field takes its default.")}</p>
        <SchemaFields schema={schema} values={read(key) as Record<string, unknown>} />
      </FormDialog>,
    );
  return (
    <Button
      icon={SlidersHorizontal}
      tone="quiet"
      label={t("Configure")}
      disabled={locked}
      onClick={open}
    />
  );
}
