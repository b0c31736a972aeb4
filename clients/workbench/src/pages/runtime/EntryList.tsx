import { FileText, GitBranch, Pencil, Pin, PinOff, Trash2, Zap } from "lucide-preact";
import type { Entry, RuntimeList } from "mnemon-client/protocol";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { refine, type Search } from "../../shell/route.ts";
import { reportingFailure } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { Empty } from "../../ui/feedback.tsx";
import { SearchBox, Select, termOptions } from "../../ui/forms.tsx";
import { LayerFilter, layerIn } from "../../ui/layers.tsx";
import { Ago, Badge, PersonalBadge, Row } from "../../ui/layout.tsx";
import { type Selection, SelectionBar, Tick, useSelection } from "../../ui/selection.tsx";
import { MoveButton } from "../projects/Move.tsx";
import { EntryForm } from "./EntryForm.tsx";
import { IMPORTANCES, keyOf, pin, remove, setImportance, TARGETS } from "./entries.ts";

export function EntryList({ list, search }: { list: RuntimeList; search: Search }) {
  const selection = useSelection(keyOf);
  const wanted = search.q?.toLowerCase() ?? "";
  const layer = layerIn(search);
  const shown = list.entries
    .filter((entry) => !layer || entry.layer === layer)
    .filter(({ target }) => !search.target || target === search.target)
    .filter(({ importance, pinned }) =>
      [undefined, importance, pinned && "pinned"].includes(search.only),
    )
    .filter(({ content }) => content.toLowerCase().includes(wanted))
    .reverse();
  return (
    <>
      <div class="toolbar">
        <SearchBox label={t("Filter entries")} value={search.q} onInput={(q) => refine({ q })} />
        <Select
          label={t("Kind")}
          value={search.target}
          options={[["", t("All entries")], ...termOptions(TARGETS)]}
          onChange={(target) => refine({ target })}
        />
        <Select
          label={t("Show")}
          value={search.only}
          options={[
            ["", t("Any importance")],
            ...termOptions(IMPORTANCES),
            ["pinned", t("Pinned")],
          ]}
          onChange={(only) => refine({ only })}
        />
        <LayerFilter search={search} />
      </div>
      <div class="card list">
        {shown.map((entry) => (
          <EntryRow key={keyOf(entry)} entry={entry} list={list} selection={selection} />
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
      <Selected selection={selection} shown={shown} />
    </>
  );
}

function Selected({ selection, shown }: { selection: Selection<Entry>; shown: Entry[] }) {
  const { items, clear } = selection;
  const arePinned = items.every(({ pinned }) => pinned);
  const rate = (importance: string) =>
    reportingFailure(() => setImportance(items, importance as Entry["importance"]).finally(clear));
  return (
    <SelectionBar selection={selection} all={shown}>
      <Button
        icon={arePinned ? PinOff : Pin}
        label={arePinned ? t("Unpin") : t("Pin")}
        onClick={() => pin(items, !arePinned).finally(clear)}
      />
      <Select
        label={t("Set the importance")}
        options={[["", t("Importance")], ...termOptions(IMPORTANCES)]}
        onChange={rate}
      />
      <MoveButton records={items} onMoved={clear} />
      <Button icon={Trash2} label={t("Remove")} onClick={() => remove(items, clear)} />
    </SelectionBar>
  );
}

function EntryRow(props: { entry: Entry; list: RuntimeList; selection: Selection<Entry> }) {
  const { entry, list, selection } = props;
  const { target, content, importance, branches, pinned, importedFrom, layer } = entry;
  const { branch } = list;
  return (
    <Row
      lead={<Tick selection={selection} item={entry} text={content} />}
      meta={
        <>
          {pinned && <Badge tone="info">{t("Pinned")}</Badge>}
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
          {importedFrom?.map((path) => (
            <span key={path} title={path}>
              <FileText /> {path.split(/[/\\]/).at(-1)}
            </span>
          ))}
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
            onClick={() => show(<EntryForm entry={entry} beside={list.entries} />)}
          />
          <Button
            icon={pinned ? PinOff : Pin}
            bare
            writes
            label={pinned ? t("Unpin") : t("Pin")}
            onClick={() => pin([entry], !pinned)}
          />
          <MoveButton records={[entry]} bare />
          <Button icon={Trash2} bare writes label={t("Remove")} onClick={() => remove([entry])} />
        </>
      }
    >
      <p class="text">{content}</p>
    </Row>
  );
}
