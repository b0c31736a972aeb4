import { call, refresh } from "../../connection/client.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { useCell } from "../../shell/cell.ts";
import { chosenLanguage, chosenTheme } from "../../shell/preferences.ts";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { withCode } from "../../ui/feedback.tsx";
import { Select, termOptions } from "../../ui/forms.tsx";
import { Badge, Section } from "../../ui/layout.tsx";
import { Amount, Choice, Secret, Setting, Toggle, useSettings } from "./Setting.tsx";

export function Storage() {
  const { read, state } = useSettings();
  const root = useSession().status.data?.storageRoot;
  const named = read("storageScope") === "custom";
  return (
    <Section title={t("Storage")}>
      <div class="card list">
        <Choice
          name="storageScope"
          label={t("Scope")}
          about={
            <>
              <code>{root}</code>
              <br />
              {named
                ? t("You named this folder yourself, so a page cannot leave it.")
                : t("Changing the scope opens another root. No memory is moved.")}
            </>
          }
          options={termOptions(
            named ? ["custom"] : ["projects", "global", "workspace", "workspaces"],
          )}
          disabled={named}
        />
        <Choice
          name="runtimeUserScope"
          label={t("Entries about you")}
          about={t("Global entries follow you into every root.")}
          options={termOptions(["storage", "global"])}
          disabled={named}
        />
        <Amount
          name="runtimeMemory.memoryLimitBytes"
          label={t("Room for project facts")}
          about={t("In bytes, or such as 20 KB. Lowering it deletes nothing.")}
          isSize
        />
        <Amount
          name="runtimeMemory.userLimitBytes"
          label={t("Room for entries about you")}
          about={t("In bytes, or such as 20 KB. Lowering it deletes nothing.")}
          isSize
        />
        <Setting label={t("Settings file")} about={<code>{state.path}</code>} />
      </div>
    </Section>
  );
}

async function testEmbedder(): Promise<void> {
  const { model, dimension, queryMs, accuracy } = await call("embedding.test", {}).finally(refresh);
  const figures = { dimension, time: queryMs, percent: Math.round(100 * accuracy) };
  toast({
    text: t("{model} answers", { model }),
    details: [
      t("{dimension} dimensions, {time} ms a query, {percent}% of paraphrases found.", figures),
    ],
  });
}

export function Recall() {
  const { read, locked } = useSettings();
  const embedding = useSession().status.data?.embedding;
  const endpoint = read("embedding.endpoint") as string | undefined;
  return (
    <Section title={t("Recall")}>
      <div class="card list">
        <Toggle
          name="embedding.enabled"
          label={t("Search by meaning")}
          about={t("Without it, recall matches keywords only.")}
        />
        <Setting
          label={t("Embedding model")}
          about={
            <>
              {embedding?.model && (
                <code class="line">{[embedding.model, endpoint].filter(Boolean).join(" · ")}</code>
              )}
              {withCode(
                embedding?.reason ??
                  t(
                    "A page cannot name a model or an endpoint. Use `mnemon-server settings set {key} VALUE`.",
                    { key: "embedding.model" },
                  ),
              )}
            </>
          }
        >
          {embedding && (
            <Badge tone={embedding.state === "ready" ? "good" : undefined}>
              {term(embedding.state)}
            </Badge>
          )}
          {endpoint && <Secret name="embedding.apiKey" />}
          <Button
            label={t("Test")}
            disabled={locked || embedding?.state === "off"}
            onClick={testEmbedder}
          />
        </Setting>
        <Choice
          name="recallQuality.policy"
          label={t("Weak matches")}
          about={t("Strict leaves them out; Exhaustive keeps them all.")}
          options={termOptions(["strict-v1", "balanced-v1", "exhaustive-v1"])}
        />
        <Amount name="defaultRecallLimit" label={t("Results for each recall")} />
      </div>
    </Section>
  );
}

export function Appearance() {
  return (
    <Section title={t("Appearance")}>
      <div class="card list">
        <Setting label={t("Theme")}>
          <Select
            label={t("Theme")}
            value={useCell(chosenTheme)}
            options={[
              ["auto", t("Automatic")],
              ["light", t("Light")],
              ["dark", t("Dark")],
            ]}
            onChange={(theme) => chosenTheme.set(theme)}
          />
        </Setting>
        <Setting label={t("Language")}>
          <Select
            label={t("Language")}
            value={useCell(chosenLanguage)}
            options={[
              ["auto", t("Automatic")],
              ["en", "English"],
              ["zh", "中文"],
            ]}
            onChange={(language) => chosenLanguage.set(language)}
          />
        </Setting>
      </div>
    </Section>
  );
}
