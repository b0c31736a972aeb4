/** Moves entries, documents and memories to the personal layer, a project or a space. */

import { FolderInput } from "lucide-preact";
import type { Moved, MoveParams, ProjectInfo } from "mnemon-client/protocol";
import { useQuery } from "../../connection/query.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { Field, FormDialog, type Options, type Values } from "../../ui/forms.tsx";

export const PERSONAL = "personal";
const SPACE = "space:";

/** An entry, a document or a memory, as a list returns it. */
export interface Movable {
  id: string;
  layer?: string | null;
  spaceId?: string | null;
  title?: string | null;
  content?: string | null;
  target?: string;
}

/** Asks where the records should go. `onMoved` runs once they are there. */
export function moveRecords(records: Movable[], onMoved?: () => void): void {
  show(<MoveDialog records={records} onMoved={onMoved} />);
}

/** It is absent where the records have nowhere to go: `user` entries belong to no project. */
export function MoveButton(props: { records: Movable[]; bare?: boolean; onMoved?: () => void }) {
  const { records, bare, onMoved } = props;
  const isLayered = !!useSession().status.data?.personalRoot;
  const spaces = useSpaceOptions(records);
  const isAboutUser = records.some(({ target, layer }) => target === "user" && layer === PERSONAL);
  if (isAboutUser || (!isLayered && spaces.length === 0)) return null;
  return (
    <Button
      icon={FolderInput}
      bare={bare}
      writes
      label={t("Move")}
      disabled={records.length === 0}
      onClick={() => moveRecords(records, onMoved)}
    />
  );
}

export function movedText({ entries, documents, memories, to }: Moved): string {
  const count = entries + documents + memories;
  if (count === 0) return t("Nothing was changed");
  const place = to === PERSONAL ? t("the personal layer") : to;
  return t("Moved {count} record to {place}|Moved {count} records to {place}", { count, place });
}

/** Two repositories may have the same name. */
export function projectLabel(project: ProjectInfo, among: ProjectInfo[]): string {
  const isUnique = among.every(({ id, name }) => id === project.id || name !== project.name);
  return isUnique ? project.name : `${project.name} (${project.folders[0]?.path ?? project.id})`;
}

function useSpaceOptions(records: Movable[]): Options {
  const { spaces } = useSession();
  if (!records.every(({ spaceId }) => spaceId)) return [];
  return spaces
    .filter(({ capabilities }) => capabilities.includes("exact-write"))
    .filter(({ id }) => records.some(({ spaceId }) => spaceId !== id))
    .map(({ id, label }) => [SPACE + id, t("Space: {name}", { name: label })]);
}

function MoveDialog({ records, onMoved }: { records: Movable[]; onMoved?: () => void }) {
  const { status, spaceName } = useSession();
  const { project: own, personalRoot } = status.data ?? {};
  const projects = useQuery("projects.list", {});
  const spaces = useSpaceOptions(records);
  const [first] = records;

  const notYetIn = (target: string) =>
    records.filter(({ layer, spaceId }) =>
      target.startsWith(SPACE)
        ? SPACE + spaceId !== target
        : (layer === "project" ? own?.id : PERSONAL) !== target,
    );
  const options = (listed: ProjectInfo[]): Options => {
    const others = listed.filter(({ deleted, current }) => !(deleted || current));
    const places: Options = [
      [PERSONAL, t("Personal layer: all projects see it")],
      ...(own ? ([[own.id, t("This project: {name}", { name: own.name })]] as Options) : []),
    ];
    const elsewhere: Options = others.map((each) => [each.id, projectLabel(each, listed)]);
    const all = personalRoot ? [...places, ...spaces, ...elsewhere] : spaces;
    return all.filter(([target]) => notYetIn(target).length > 0);
  };
  const move = async (form: Values) => {
    const target = form.text("to");
    const toSpaceId = target.startsWith(SPACE) ? target.slice(SPACE.length) : undefined;
    const params: MoveParams = {
      ids: notYetIn(target).map(({ id }) => id),
      ...(toSpaceId ? { toSpaceId } : { to: target }),
    };
    await write("projects.move", params, (moved) =>
      movedText(toSpaceId ? { ...moved, to: spaceName(toSpaceId) } : moved),
    );
    onMoved?.();
  };
  return (
    <FormDialog
      title={t("Move this record|Move {count} records", { count: records.length })}
      action={t("Move")}
      onSubmit={move}
    >
      {records.length === 1 && (
        <blockquote class="text clamp">{first?.title ?? first?.content}</blockquote>
      )}
      <Loaded query={projects}>
        {({ items }) => <Field name="to" label={t("Move to")} options={options(items)} required />}
      </Loaded>
    </FormDialog>
  );
}
