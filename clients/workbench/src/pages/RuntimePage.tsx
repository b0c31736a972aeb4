import { GitBranch, Pencil, Plus, Trash2, Zap } from "lucide-preact";
import type { Entry, RuntimeList, RuntimeResult } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../connection/query.ts";
import { write } from "../connection/write.ts";
import { bytes } from "../language/format.ts";
import { term } from "../language/terms.ts";
import { t } from "../language/text.ts";
import { show } from "../shell/Dialogs.tsx";
import { refine } from "../shell/route.ts";
import { Button } from "../ui/Button.tsx";
import { Empty, Loaded, Problems } from "../ui/feedback.tsx";
import {
  confirm,
  Field,
  FormDialog,
  SearchBox,
  Select,
  splitList,
  termOptions,
  type Values,
} from "../ui/forms.tsx";
import { Ago, Badge, Meter, Page, type PageProps, PersonalBadge, Row } from "../ui/layout.tsx";

const TARGETS = ["memory", "user"] as const;

export function RuntimePage({ search }: PageProps) {
  const list = useQuery("runtime.list", {});
  return (
    <Page
      title={t("Runtime")}
      about={t("Short entries that your agent sees in every turn.")}
      actions={
        <Button
          icon={Plus}
          tone="primary"
          writes
          label={t("Add entry")}
          onClick={() => show(<EntryForm />)}
        />
      }
    >
      <Loaded query={list}>{(data) => <Entries list={data} search={search} />}</Loaded>
    </Page>
  );
}

function Entries({ list, search }: { list: RuntimeList; search: PageProps["search"] }) {
  const wanted = search.q?.toLowerCase() ?? "";
  const shown = list.entries
    .filter(({ target }) => !search.target || target === search.target)
    .filter(({ content }) => content.toLowerCase().includes(wanted))
    .reverse();
  return (
    <>
      <Problems problems={list.problems} />
      <div class="pair">
        {TARGETS.map((target) => {
          const { used, limit } = list.usage[target] ?? { used: 0, limit: 0 };
          return (
            <div key={target} class="card padded stack tight">
              <div class="cluster">
                <strong class="grow">{term(target)}</strong>
                <span class="muted">{`${bytes(used)} / ${bytes(limit)}`}</span>
              </div>
              <Meter class="runtime" label={term(target)} value={used} max={limit} />
            </div>
          );
        })}
      </div>
      <div class="toolbar">
        <SearchBox label={t("Filter entries")} value={search.q} onInput={(q) => refine({ q })} />
        <Select
          label={t("Kind")}
          value={search.target}
          options={[["", t("All entries")], ...termOptions(TARGETS)]}
          onChange={(target) => refine({ target })}
        />
      </div>
      <div class="card list">
        {shown.map((entry) => (
          <EntryRow key={`${entry.layer}/${entry.id}`} entry={entry} branch={list.branch} />
        ))}
        {shown.length === 0 && (
          <Empty
            icon={Zap}
            title={list.entries.length ? t("Nothing matches") : t("No entries yet")}
            advice={
              list.entries.length
                ? t("Try other words, or clear the filters.")
                : t("Add what your agent should never have to ask, such as how to run the tests.")
            }
          />
        )}
      </div>
    </>
  );
}

function EntryRow({ entry, branch }: { entry: Entry; branch?: string | null }) {
  const { id, version, target, content, importance, branches, layer } = entry;
  const remove = () =>
    confirm({
      title: t("Remove this entry?"),
      quote: content,
      effect: t("Agents will no longer see it. You can undo this from History."),
      action: t("Remove"),
      erasable: true,
      run: (erase) => write("runtime.remove", { target, id, version, layer, erase }, t("Removed")),
    });
  return (
    <Row
      meta={
        <>
          {importance !== "normal" && (
            <Badge tone={importance === "critical" ? "warn" : undefined}>{term(importance)}</Badge>
          )}
          <PersonalBadge layer={layer} />
          <span>{term(target)}</span>
          {branches?.map((name) => (
            <span key={name}>
              <GitBranch /> {name}
            </span>
          ))}
          {branch && !!branches?.length && !branches.includes(branch) && (
            <span>{t("hidden on {branch}", { branch })}</span>
          )}
          <Ago time={entry.updatedAt} />
        </>
      }
      actions={
        <>
          <Button
            icon={Pencil}
            bare
            writes
            label={t("Edit")}
            onClick={() => show(<EntryForm entry={entry} />)}
          />
          <Button icon={Trash2} bare writes label={t("Remove")} onClick={remove} />
        </>
      }
    >
      <p class="text">{content}</p>
    </Row>
  );
}

function EntryForm({ entry }: { entry?: Entry }) {
  const [target, setTarget] = useState(entry?.target ?? "memory");
  const save = (form: Values) => {
    const fields = {
      target,
      content: form.text("content"),
      importance: form.text("importance") as Entry["importance"],
      branches: target === "memory" ? splitList(form.text("branches")) : undefined,
    };
    return entry
      ? write(
          "runtime.replace",
          { ...fields, id: entry.id, version: entry.version, layer: entry.layer },
          outcome,
        )
      : write("runtime.add", fields, outcome);
  };
  return (
    <FormDialog title={entry ? t("Edit entry") : t("Add entry")} action={t("Save")} onSubmit={save}>
      <Field name="content" label={t("Text")} rows={4} initial={entry?.content} required />
      <div class="pair">
        <Field
          name="target"
          label={t("Kind")}
          options={termOptions(TARGETS)}
          initial={target}
          disabled={!!entry}
          onChange={(chosen) => setTarget(chosen as Entry["target"])}
        />
        <Field
          name="importance"
          label={t("Importance")}
          options={termOptions(["critical", "normal", "low"])}
          initial={entry?.importance ?? "normal"}
        />
      </div>
      {target === "memory" && (
        <Field
          name="branches"
          label={t("Git branches")}
          hint={t("Separated by commas. Leave it empty for every branch.")}
          initial={entry?.branches?.join(", ")}
        />
      )}
    </FormDialog>
  );
}

function outcome({ action, archived: { length: count } }: RuntimeResult): string {
  if (action === "skipped") return t("It was already there");
  return count
    ? t(
        "Saved. {count} entry was archived to make room.|Saved. {count} entries were archived to make room.",
        { count },
      )
    : t("Saved");
}
