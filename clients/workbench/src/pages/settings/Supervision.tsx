import { useQuery } from "../../connection/query.ts";
import { t, translated } from "../../language/text.ts";
import { useSession } from "../../shell/session.ts";
import { Notice, withCode } from "../../ui/feedback.tsx";
import { type Options, Switch, termOptions } from "../../ui/forms.tsx";
import { Badge, Section } from "../../ui/layout.tsx";
import { Choice, Secret, Setting, Toggle, useSettings } from "./Setting.tsx";

export function Supervision() {
  const { read } = useSettings();
  const model = useSession().agent?.model;
  const endpoint = read("taskAgentModel.endpoint");
  const source = endpoint
    ? `\`${[read("taskAgentModel.model"), endpoint].filter(Boolean).join(" · ")}\``
    : t(
        "A page cannot name a model or an endpoint. Use `mnemon-server settings set {key} VALUE`.",
        { key: "taskAgentModel.endpoint" },
      );
  return (
    <>
      <Section
        title={t("Supervision")}
        about={t("A model proposes what to remember, and the server enforces the rules.")}
      >
        <div class="card list">
          <Setting label={t("Task model")} about={withCode(source)}>
            <Badge tone={model ? "good" : undefined}>{model ? t("Ready") : t("Off")}</Badge>
            {!!endpoint && <Secret name="taskAgentModel.apiKey" />}
          </Setting>
          <Toggle
            name="supervision.requireApproval"
            label={t("Approve each write")}
            about={t("What a model writes waits for you in Review.")}
          />
          <Toggle
            name="supervision.routeRemember"
            label={t("Check what agents save")}
            about={t("The task model judges and distils each new memory.")}
          />
          <Toggle
            name="idleReview.enabled"
            label={t("Review idle sessions")}
            about={t("After a pause, the task model looks for things worth keeping.")}
          />
        </div>
      </Section>
      <Placement />
    </>
  );
}

function Placement() {
  const { read, change, locked } = useSettings();
  const providers = useQuery("providers.list", {}).data?.items;
  const allowedKey = "persistenceStrategy.rules.allowedProviderIds";
  const allowed = read(allowedKey) as string[];
  const isManual = read("persistenceStrategy.mode") === "manual";
  const chosen = isManual ? [read("persistenceStrategy.providerId")] : allowed;
  const options: Options = (providers ?? [])
    .filter(({ id, enabled }) => enabled || chosen.includes(id))
    .map(({ id, title, enabled }) => [
      id,
      enabled ? translated(title) : t("{name} (off)", { name: title }),
    ]);
  const isStranded = providers?.every(({ id, enabled }) => !(enabled && chosen.includes(id)));
  const allow = (id: string) => (on: boolean) =>
    change(allowedKey)(on ? [...allowed, id] : allowed.filter((other) => other !== id));
  return (
    <Section title={t("Placement")} about={t("Which Provider keeps a space that a model creates.")}>
      {isStranded && (
        <Notice tone="warn" title={t("Models cannot create a space")}>
          {t("No Provider that is chosen here is on. Choose another, or set it up in Providers.")}
        </Notice>
      )}
      <div class="card list">
        <Choice
          name="persistenceStrategy.mode"
          label={t("Choice")}
          options={[
            ["manual", t("Always the same")],
            ["automatic", t("Automatic")],
          ]}
        />
        {isManual ? (
          <Choice name="persistenceStrategy.providerId" label={t("Provider")} options={options} />
        ) : (
          <>
            <Choice
              name="persistenceStrategy.rules.preference"
              label={t("Preference")}
              options={termOptions(["balanced", "local-first", "shared-first"])}
            />
            {options.map(([id, name]) => (
              <Setting key={id} label={t("Allow {name}", { name })}>
                <Switch
                  label={t("Allow {name}", { name })}
                  on={allowed.includes(id)}
                  disabled={locked}
                  onChange={allow(id)}
                />
              </Setting>
            ))}
          </>
        )}
      </div>
    </Section>
  );
}
