/** A plugin's Source. The page is drawn from its schemas, and runs none of the plugin's code. */

import type { Called, Item, SourceDescription, SourceTool } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { call } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Link } from "../../ui/Button.tsx";
import { Command } from "../../ui/Command.tsx";
import { Loaded, Notice, Problems } from "../../ui/feedback.tsx";
import { Form, type Values } from "../../ui/forms.tsx";
import { Badge, Page, type PageProps, Row, Section } from "../../ui/layout.tsx";
import { type Schema, SchemaFields } from "../settings/SchemaFields.tsx";
import { InForce, Toggle, useSettings } from "../settings/Setting.tsx";
import { asForm, fromForm } from "./pluginSchema.ts";

export function SourcePage({ path: [id = ""] }: PageProps) {
  const settings = useQuery("settings.get", {});
  const source = useQuery("sources.get", { id });
  const part = settings.data?.parts.find((each) => each.kind === "source" && each.id === id);
  return (
    <Page title={id} about={part?.description}>
      <Loaded query={settings}>
        {(state) => (
          <InForce.Provider value={state}>
            <Loaded query={source}>
              {(now) => <Source key={now.id} source={now} schema={part?.configSchema as Schema} />}
            </Loaded>
          </InForce.Provider>
        )}
      </Loaded>
    </Page>
  );
}

function Source({ source, schema }: { source: SourceDescription; schema?: Schema }) {
  const { id, enabled, unavailable, inView, entries, tools } = source;
  return (
    <>
      <div class="card list">
        <Toggle
          name={`memoryTopology.layers.${id}.enabled`}
          label={t("Switched on")}
          about={enabled && inView && t("Agents are given this Source.")}
          unset
        />
      </div>
      {enabled && unavailable && (
        <Notice tone="warn" title={t("Unavailable")}>
          {unavailable}
        </Notice>
      )}
      {enabled && !unavailable && !inView && (
        <Notice
          tone="warn"
          title={t("Agents are not given this Source")}
          actions={<Link to={["settings", "strategy"]}>{t("Open Settings")}</Link>}
        >
          {t("The Strategy in force leaves it out. “General” takes every Source.")}
        </Notice>
      )}
      {entries.length > 0 && (
        <Section title={t("What it offers to every turn")}>
          <Items items={entries} />
        </Section>
      )}
      {!unavailable && tools.map((tool) => <Tool key={tool.name} id={id} tool={tool} />)}
      {Object.keys(schema?.properties ?? {}).length > 0 && (
        <Config source={source} schema={schema as Schema} />
      )}
    </>
  );
}

function Items({ items }: { items: Item[] }) {
  return (
    <div class="card list">
      {items.map(({ id, text, labels }) => (
        <Row key={id} meta={[id, ...labels].map((label) => <span key={label}>{label}</span>)}>
          <p class="text">{text}</p>
        </Row>
      ))}
    </div>
  );
}

function Tool({ id, tool }: { id: string; tool: SourceTool }) {
  const { writable, isRemote } = useSession();
  const [called, setCalled] = useState<Called>();
  const schema = tool.inputSchema as Schema;
  const run = async (form: Values) => {
    setCalled(undefined);
    const filled = Object.entries(fromForm(schema, form)).filter(([, value]) => value !== null);
    const params = { id, tool: tool.name, input: Object.fromEntries(filled) };
    if (!tool.writes) return setCalled(await call("sources.read", params));
    const written = await write("sources.write", params, ({ called: { receipt } }) =>
      receipt?.completion === "committed"
        ? t("Saved")
        : {
            failed: receipt?.status !== "succeeded",
            text: t("The plugin did not confirm a change"),
          },
    );
    setCalled(written.called);
  };
  const withheld = isRemote
    ? t("Only a page on the server's own machine may do that.")
    : (tool.withheld ?? (tool.writes && !writable && t("Read-only")));
  const effect = tool.overwrites ? t("May replace or remove records") : t("Writes");
  return (
    <Section
      title={tool.name}
      about={tool.description}
      actions={tool.writes && <Badge tone="warn">{effect}</Badge>}
    >
      {withheld ? (
        <Problems problems={[{ kind: "unavailable", message: withheld }]} />
      ) : (
        <div class="card padded">
          <Form
            action={t("Run")}
            danger={tool.overwrites}
            draft={tool.writes ? { title: tool.name, record: id } : undefined}
            onSubmit={run}
          >
            <SchemaFields {...asForm(schema)} />
          </Form>
        </div>
      )}
      {called && <Outcome called={called} />}
    </Section>
  );
}

function Outcome({ called: { evidence, receipt } }: { called: Called }) {
  if (!evidence) return <pre class="card padded">{JSON.stringify(receipt?.details, null, 2)}</pre>;
  return (
    <>
      <Problems problems={evidence.problems} />
      {evidence.items.length ? (
        <Items items={evidence.items} />
      ) : (
        <p class="muted">{t("Nothing matches")}</p>
      )}
      {evidence.truncated && <p class="muted">{t("Some results were left out or cut.")}</p>}
    </>
  );
}

function Config({ source, schema }: { source: SourceDescription; schema: Schema }) {
  const { read, save, locked } = useSettings();
  const key = `memoryView.entries.${source.id}.config`;
  const values = read(key) as Record<string, unknown> | undefined;
  const open = locked ? [] : source.pageSettings;
  const closed = Object.keys(schema.properties ?? {}).find((name) => !open.includes(name));
  const fields = (
    <SchemaFields key={JSON.stringify(values)} {...asForm(schema, values)} open={open} />
  );
  return (
    <Section title={t("Settings")} about={t("An empty field takes its default.")}>
      <div class="card padded stack">
        {open.length ? (
          <Form action={t("Save")} onSubmit={(form) => save(key, fromForm(schema, form))}>
            {fields}
          </Form>
        ) : (
          fields
        )}
        {closed && !locked && (
          <>
            <p class="muted">
              {t(
                "A text could name a program or a path, so it is set in a terminal. Put it in place of VALUE:",
              )}
            </p>
            <Command words={`settings set ${key}.${closed} VALUE`} />
          </>
        )}
      </div>
    </Section>
  );
}
