import { PlugZap, RefreshCw } from "lucide-preact";
import type { ProviderHealth, ProviderInfo } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { call, refresh } from "../../connection/client.ts";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { explain } from "../../language/errors.ts";
import { t, translated } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { Loaded, Notice, Problems, withCode } from "../../ui/feedback.tsx";
import { Check, confirm, FormDialog, type Values } from "../../ui/forms.tsx";
import { Badge, Section } from "../../ui/layout.tsx";
import { patchOf, type Schema, SchemaFields } from "./SchemaFields.tsx";
import { Setting, useSettings } from "./Setting.tsx";

export function Providers() {
  return (
    <Section
      title={t("Providers")}
      about={t("Where the memories of a space are kept. A service is off until you set it up.")}
    >
      <Loaded query={useQuery("providers.list", {})}>
        {({ items, problems }) => (
          <div class="card list">
            <Problems problems={problems} />
            {items
              .toSorted((one, other) => Number(other.enabled) - Number(one.enabled))
              .map((provider) => (
                <Provider key={provider.id} provider={provider} />
              ))}
          </div>
        )}
      </Loaded>
    </Section>
  );
}

export function ProviderState({ provider: { approved, enabled } }: { provider: ProviderInfo }) {
  if (!approved) return <Badge tone="warn">{t("Awaiting approval")}</Badge>;
  return enabled ? <Badge tone="good">{t("On")}</Badge> : null;
}

function Provider({ provider }: { provider: ProviderInfo }) {
  const { id, title, enabled, approved, settingsSchema } = provider;
  const { read } = useSettings();
  const isPlacement =
    read("persistenceStrategy.mode") === "manual" && read("persistenceStrategy.providerId") === id;
  const reconnect = async () => {
    const { healthy, problems } = await call("providers.reconnect", { id }).finally(refresh);
    if (healthy) await write("providers.discover", { id }, t("Connected"));
    else
      toast({
        failed: true,
        text: t("Unavailable"),
        details: problems.map((problem) => explain(problem)),
      });
  };
  const disable = () =>
    confirm({
      title: t("Switch off {name}?", { name: title }),
      effect: [
        t("Its spaces are hidden. Its settings and its memories are kept."),
        isPlacement
          ? t("It is chosen for Placement, so models can create no space until you choose another.")
          : "",
      ].join(" "),
      action: t("Switch off"),
      run: () => write("providers.disable", { id }, t("Saved")),
    });
  const about = approved
    ? translated(provider.description)
    : t(
        "Its settings came with the workspace. Review them with `mnemon-server providers approve {id}`.",
        { id },
      );
  return (
    <Setting label={translated(title)} about={withCode(about)}>
      <ProviderState provider={provider} />
      {settingsSchema && approved && (
        <>
          {enabled && (
            <Button icon={RefreshCw} bare writes label={t("Reconnect")} onClick={reconnect} />
          )}
          {enabled && <Button writes label={t("Switch off")} onClick={disable} />}
          <Button
            writes
            label={enabled ? t("Configure") : t("Set up")}
            onClick={() => show(<ProviderForm provider={provider} />)}
          />
        </>
      )}
    </Setting>
  );
}

function ProviderForm({ provider }: { provider: ProviderInfo }) {
  const { id, settings, secrets } = provider;
  const schema = provider.settingsSchema as Schema;
  const open = useSession().providerFields[id] ?? [];
  const [health, setHealth] = useState<ProviderHealth>();
  const names = Object.keys(schema.properties ?? {});
  const hasSomethingToTry = provider.configured || names.some((name) => open.includes(name));
  const paramsOf = (form: Values) => {
    const patch = patchOf(schema, form);
    for (const name of Object.keys(secrets)) {
      // A secret is never shown, so an empty field means that it stays.
      if (patch[name] === null && !form.has(`clear ${name}`)) delete patch[name];
    }
    return { id, settings: patch as ProviderInfo["settings"] };
  };
  // The outcome of a test holds only for the values that were tested.
  const forgetTest = () => setHealth(undefined);
  const test = async (form: Values) => {
    forgetTest();
    setHealth(await call("providers.test", paramsOf(form)));
  };
  const save = (form: Values) => {
    forgetTest();
    return write("providers.configure", paramsOf(form), ({ spaces }) =>
      t("Connected, with {count} space|Connected, with {count} spaces", { count: spaces.length }),
    );
  };
  return (
    <FormDialog
      title={provider.title}
      action={t("Save")}
      aside={hasSomethingToTry ? { icon: PlugZap, label: t("Test"), run: test } : undefined}
      onSubmit={save}
    >
      <div class="stack" onInput={forgetTest}>
        <SchemaFields schema={schema} values={settings} open={open} />
        {Object.entries(secrets).map(
          ([name, { isSet }]) =>
            isSet &&
            open.includes(name) && (
              <Check
                key={name}
                name={`clear ${name}`}
                label={t("Clear the saved key. Otherwise an empty field keeps it.")}
              />
            ),
        )}
      </div>
      {names.some((name) => !open.includes(name)) && (
        <p class="muted">
          {withCode(
            t(
              "A page cannot name an endpoint, a program or a path. Use `mnemon-server providers configure {id} KEY=VALUE`.",
              { id },
            ),
          )}
        </p>
      )}
      {health?.healthy && (
        <Notice tone="good" title={t("It works")}>
          {health.found.join(", ")}
        </Notice>
      )}
      <Problems problems={health?.problems} />
    </FormDialog>
  );
}
