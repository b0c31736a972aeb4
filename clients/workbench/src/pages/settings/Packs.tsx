import { Download, Upload } from "lucide-preact";
import type { ImportPackParams, PackImport } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { call, Failure, packFiles } from "../../connection/client.ts";
import type { PackFile } from "../../connection/transport.ts";
import { write } from "../../connection/write.ts";
import { explain } from "../../language/errors.ts";
import { moment, number } from "../../language/format.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { toast } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { Notice, Problems } from "../../ui/feedback.tsx";
import { Check, Field, FormDialog, type Values } from "../../ui/forms.tsx";
import { Section } from "../../ui/layout.tsx";
import { Setting } from "./Setting.tsx";

const COMPONENTS = ["runtime", "documents", "memory-spaces"] as const;
const RECORDS = ["entries", "documents", "spaces", "memories", "links"] as const;

export function Packs() {
  const { manages } = useSession();
  const chooseSource = async () => {
    const file = await packFiles().chooseSource();
    if (file) show(<ImportForm file={file} />);
  };
  return (
    <Section
      title={t("Packs")}
      about={t("A Pack is this root in one file, to back it up or to move it.")}
    >
      <div class="card list">
        <Setting label={t("Export")} about={t("Agents can keep writing meanwhile.")}>
          <Button
            icon={Download}
            label={t("Export a Pack")}
            disabled={!manages}
            onClick={() => show(<ExportForm />)}
          />
        </Setting>
        <Setting label={t("Import")} about={t("You see what it would do before anything changes.")}>
          <Button icon={Upload} writes label={t("Choose a Pack")} onClick={chooseSource} />
        </Setting>
      </div>
    </Section>
  );
}

function Contents() {
  return (
    <fieldset class="cluster" aria-label={t("Contents")}>
      {COMPONENTS.map((component) => (
        <Check
          key={component}
          name="components"
          value={component}
          label={term(component)}
          initial
        />
      ))}
    </fieldset>
  );
}

function sharedParams(form: Values) {
  const components = form.all("components") as ImportPackParams["components"];
  if (!components?.length) throw new Failure(t("Tick at least one part."));
  return {
    // Naming none means all that there are, which a Pack of one tier needs.
    components: components.length === COMPONENTS.length ? undefined : components,
    passphrase: form.text("passphrase") || undefined,
  };
}

function ExportForm() {
  const [format, setFormat] = useState<"zstd" | "zip">("zstd");
  const [isEncrypted, setEncrypted] = useState(false);
  const save = async (form: Values) => {
    const chosen = sharedParams(form);
    if (form.text("passphrase") !== form.text("repeated")) {
      throw new Failure(t("The two passphrases differ."));
    }
    const today = new Date().toISOString().slice(0, 10);
    const suffix = format === "zip" ? "zip" : `tar.zst${form.text("passphrase") && ".age"}`;
    const file = await packFiles().chooseTarget(`mnemon-backup-${today}.${suffix}`);
    if (!file) return;
    // The host's own dialog has asked before replacing a file.
    const params = { ...chosen, format, path: file.path, overwrite: true };
    const { problems } = await call("pack.export", params);
    packFiles().deliver(file);
    toast({
      text: t("Exported {name}", { name: file.name }),
      details: problems.map((problem) => explain(problem)),
    });
  };
  return (
    <FormDialog title={t("Export a Pack")} action={t("Export")} onSubmit={save}>
      <Field
        name="format"
        label={t("Format")}
        options={[
          ["zstd", t("Complete, and can be encrypted")],
          ["zip", t("For dsh-mnemon")],
        ]}
        onChange={(chosen) => {
          setFormat(chosen as typeof format);
          setEncrypted(false);
        }}
      />
      <Contents />
      {format === "zstd" && (
        <Field
          name="passphrase"
          type="password"
          label={t("Passphrase")}
          hint={t("Optional. Without it, an encrypted Pack cannot be opened again.")}
          onChange={(text) => setEncrypted(!!text)}
        />
      )}
      {isEncrypted && <Field name="repeated" type="password" label={t("Passphrase again")} />}
    </FormDialog>
  );
}

function ImportForm({ file }: { file: PackFile }) {
  const preview = async (form: Values) => {
    const params = {
      ...sharedParams(form),
      path: file.path,
      mode: form.text("mode") as PackImport["mode"],
    };
    show(<Preview params={params} plan={await call("pack.preview", params)} />);
  };
  return (
    <FormDialog title={file.name} action={t("Preview")} onSubmit={preview}>
      <Field
        name="mode"
        label={t("How to import")}
        options={[
          ["merge", t("Merge: add what is missing")],
          ["replace", t("Replace: also remove what it lacks")],
        ]}
      />
      <Contents />
      <Field
        name="passphrase"
        type="password"
        label={t("Passphrase")}
        hint={t("Only for an encrypted Pack.")}
      />
    </FormDialog>
  );
}

function changesNothing({ added, copied, updated, removed }: PackImport): boolean {
  return [added, copied, updated, removed].every((counts) => !RECORDS.some((kind) => counts[kind]));
}

function Preview({ params, plan }: { params: ImportPackParams; plan: PackImport }) {
  const outcomes = [
    { title: t("New"), counts: plan.added },
    { title: t("Skipped"), counts: plan.skipped },
    { title: t("Both kept"), counts: plan.copied },
    { title: t("Updated"), counts: plan.updated },
    { title: t("Removed"), counts: plan.removed },
  ].filter(({ counts }, place) => place === 0 || RECORDS.some((record) => counts[record]));
  return (
    <FormDialog
      title={t("What the import would do")}
      action={t("Import")}
      danger={plan.mode === "replace"}
      onSubmit={() =>
        write("pack.import", params, (done) =>
          changesNothing(done)
            ? t("Nothing was imported: this Pack has nothing new")
            : t("Imported"),
        )
      }
    >
      <p class="muted">{t("This Pack was made on {date}.", { date: moment(plan.exportedAt) })}</p>
      {changesNothing(plan) && <Notice title={t("Importing this Pack would change nothing")} />}
      <table class="counts">
        <tr>
          <td />
          {outcomes.map(({ title }) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
        {RECORDS.map((record) => (
          <tr key={record}>
            <th scope="row">{term(record)}</th>
            {outcomes.map(({ title, counts }) => (
              <td key={title}>{number(counts[record] ?? 0)}</td>
            ))}
          </tr>
        ))}
      </table>
      {plan.archived.length > 0 && (
        <Notice
          title={t(
            "{count} entry would be archived to make room.|{count} entries would be archived to make room.",
            { count: plan.archived.length },
          )}
        />
      )}
      <Problems problems={plan.problems} />
    </FormDialog>
  );
}
