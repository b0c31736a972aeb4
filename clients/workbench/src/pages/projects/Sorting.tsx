/** Moving many records at once: a filter, a preview of what it takes, and then the move. */

import type { MovedRecord, MoveParams } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { term } from "../../language/terms.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { Field, FormDialog, type Options } from "../../ui/forms.tsx";
import { movedText, PERSONAL, projectLabel } from "./Move.tsx";

const PREVIEWED = 200;

interface Sorting {
  /** A project's id, or `personal`. So is `to`. */
  origin: string;
  to?: string;
  /** Only what cites the files of `to`. */
  suggested?: boolean;
}

export function sortRecords(sorting: Sorting): void {
  show(<SortDialog {...sorting} />);
}

function SortDialog({ origin, suggested, ...first }: Sorting) {
  const projects = useQuery("projects.list", {});
  const own = useQuery("status", {}).data?.project;
  const [chosen, setChosen] = useState(first.to);
  const [containing, setContaining] = useState("");
  const [leftOut, setLeftOut] = useState<string[]>([]);

  const listed = (projects.data?.items ?? []).filter(
    ({ deleted, current }) => !deleted && !current,
  );
  const known = own ? [own, ...listed] : listed;
  const places: Options = [
    ...known.map((each): Options[0] => [each.id, projectLabel(each, known)]),
    [PERSONAL, t("Personal layer: all projects see it")],
  ];
  const options = places.filter(([id]) => id !== origin);
  const to = chosen ?? options[0]?.[0];
  const filter: MoveParams = { origin, to, suggested, all: true, containing: containing || null };
  const preview = useQuery("projects.move", projects.data ? { ...filter, dryRun: true } : null);
  const { records = [], entries = 0, documents = 0, memories = 0 } = preview.data ?? {};
  const total = entries + documents + memories;
  const canPick = total <= PREVIEWED;
  const ids = records.map(({ id }) => id).filter((id) => !leftOut.includes(id));
  const count = canPick ? ids.length : total;

  const move = async () => {
    if (preview.pending || count === 0) throw new Error(t("No record is chosen yet."));
    // By id where the person saw them all, so that nothing saved meanwhile moves unseen.
    await write("projects.move", canPick ? { origin, to, ids } : filter, movedText);
  };
  const pick = (id: string, taken: boolean) =>
    setLeftOut(taken ? leftOut.filter((other) => other !== id) : [...leftOut, id]);
  return (
    <FormDialog
      title={t("Move records")}
      action={t("Move {count} record|Move {count} records", { count })}
      onSubmit={move}
    >
      <Loaded query={projects}>
        {() => (
          <Field
            key={own?.id}
            name="to"
            label={t("Move to")}
            options={options}
            initial={to}
            disabled={suggested}
            onChange={setChosen}
          />
        )}
      </Loaded>
      <Field name="containing" label={t("Only those that contain")} onChange={setContaining} />
      <Loaded query={preview}>
        {() => (
          <div class="card list choices" aria-busy={preview.pending}>
            {total === 0 && <p class="caption">{t("No record matches.")}</p>}
            {records.slice(0, PREVIEWED).map((record) => (
              <Choice
                key={record.id}
                record={record}
                taken={!(canPick && leftOut.includes(record.id))}
                onChange={canPick ? (taken) => pick(record.id, taken) : undefined}
              />
            ))}
            {!canPick && (
              <p class="caption">
                {t("and {count} more", { count: total - PREVIEWED })}
                {" · "}
                {t("Narrow the list to choose them one by one.")}
              </p>
            )}
          </div>
        )}
      </Loaded>
    </FormDialog>
  );
}

function Choice(props: {
  record: MovedRecord;
  taken: boolean;
  onChange?: (taken: boolean) => void;
}) {
  const { record, taken, onChange } = props;
  return (
    <label class="row check">
      <input
        type="checkbox"
        checked={taken}
        disabled={!onChange}
        onChange={(event) => onChange?.(event.currentTarget.checked)}
      />
      <span class="grow">{record.summary}</span>
      <span class="badge">{term(record.tier)}</span>
    </label>
  );
}
