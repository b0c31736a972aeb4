import type { Memory, RememberParams, RememberResult } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { supervise, write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { Dialog, show } from "../../shell/Dialogs.tsx";
import { hrefTo, navigate, route } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import type { Toast } from "../../shell/toast.ts";
import { Conflict } from "../../ui/Conflict.tsx";
import { Check, Field, FormDialog, type Options, type Values } from "../../ui/forms.tsx";
import { spaceLabel } from "./filters.tsx";
import { MemoryFields, paramsOf } from "./MemoryFields.tsx";
import { MemoryRow } from "./MemoryRow.tsx";
import { isInLocalArchive, isRetired } from "./memory.ts";

type Spaces = ReturnType<typeof useSession>["spaces"];

/** No space has this id. */
const EVERYWHERE = "/everywhere";

export function saveToMemory(): void {
  show(<SaveForm />);
}

export function correct(memory: Memory): void {
  show(<CorrectionForm memory={memory} />);
}

function CorrectionForm({ memory }: { memory: Memory }) {
  const { id, spaceId } = memory;
  const versions = useQuery("memories.versions", isInLocalArchive(memory) ? null : { id, spaceId });
  const latest =
    versions.error?.kind === "notFound" ? undefined : (versions.data?.items[0] ?? memory);
  const current = latest && !isRetired(latest) ? latest : undefined;
  const save = (form: Values) =>
    remember(
      { ...paramsOf(form, memory), spaceId, supersedes: current?.id },
      ({ action, operationId }) =>
        action === "skipped" && !operationId ? t("Nothing was changed") : t("Saved"),
    );
  return (
    <FormDialog title={t("Correct this memory")} record={id} action={t("Save")} onSubmit={save}>
      {current?.id !== id && (
        <Conflict
          theirs={current?.content}
          advice={
            current
              ? t("Saving replaces that version, which stays among this memory's versions.")
              : t("Saving stores your text as a new memory.")
          }
        />
      )}
      <Field
        name="content"
        label={t("Text")}
        hint={t("The old text is retired, and stays in this memory's versions.")}
        rows={4}
        initial={memory.content}
        required
      />
      <MemoryFields memory={memory} />
    </FormDialog>
  );
}

function SaveForm() {
  const { spaces, agent, status } = useSession();
  const [supervised, setSupervised] = useState(!!agent?.model);
  const places = destinations(spaces, !!status.data?.project, supervised);
  const shown = places.find(([id]) => id === route.value.search.space) ?? places[0];
  const save = (form: Values) => {
    const chosen = form.text("space");
    const place = chosen === EVERYWHERE ? { everywhere: true } : { spaceId: chosen || undefined };
    const params = paramsOf(form);
    const { content, category, importance } = params;
    return supervised
      ? supervise("agent.remember", { content, category, importance, ...place })
      : remember({ ...params, ...place }, (result) => outcome(result, spaces));
  };
  return (
    <FormDialog title={t("Save to memory")} record="new" action={t("Save")} onSubmit={save}>
      <Field
        name="content"
        label={t("Text")}
        hint={t("One fact that makes sense on its own.")}
        rows={4}
        required
      />
      {agent?.model && (
        <Check
          name="supervised"
          label={t("Let the model judge and distil it")}
          initial
          onChange={setSupervised}
        />
      )}
      {places.some(([id]) => id) && (
        <Field
          key={`space ${supervised}`}
          name="space"
          label={t("Space")}
          options={places}
          initial={shown?.[0]}
        />
      )}
      <MemoryFields key={supervised} supervised={supervised} />
    </FormDialog>
  );
}

/** The likeliest first. A layer with no space yet gets one with its first memory. */
function destinations(spaces: Spaces, isInProject: boolean, supervised: boolean): Options {
  const rank = ({ isShared, active }: Spaces[0]) => 2 * Number(isShared) + Number(!active);
  const named: Options = spaces
    .filter(({ capabilities }) => capabilities.includes("write"))
    .toSorted((one, other) => rank(one) - rank(other))
    .map((space) => [space.id, spaceLabel(space)]);
  if (supervised) named.unshift(["", t("Automatic")]);
  else if (spaces.every(({ isShared }) => isShared)) named.unshift(["", t("Only this project")]);
  if (isInProject && !spaces.some(({ isShared }) => isShared)) {
    named.push([EVERYWHERE, t("All projects")]);
  }
  return named;
}

async function remember(
  params: RememberParams,
  done: (result: RememberResult) => string | Toast,
): Promise<void> {
  const { conflicts } = await write("remember", params, done);
  if (conflicts.length === 0) return;
  show(
    <Dialog title={t("It may contradict these")}>
      <p class="muted">{t("Nothing was done to them. Forget any that no longer hold.")}</p>
      <div class="card list">
        {conflicts.map((memory) => (
          <Contradicted key={memory.id} memory={memory} />
        ))}
      </div>
    </Dialog>,
  );
}

/** The row follows what is done to it from the dialog. */
function Contradicted({ memory }: { memory: Memory }) {
  const { id, spaceId } = memory;
  const now = useQuery("memories.versions", isInLocalArchive(memory) ? null : { id, spaceId });
  return now.error?.kind === "notFound" ? null : (
    <MemoryRow memory={now.data?.items[0] ?? memory} />
  );
}

function outcome({ action, spaceId, operationId }: RememberResult, spaces: Spaces): Toast {
  const space = spaces.find(({ id }) => id === spaceId);
  const text = {
    stored: space ? t("Saved in {name}", { name: space.label }) : t("Saved"),
    skipped: operationId
      ? t("It was already there, and took what is new")
      : t("It was already there"),
    queued: t("Sent to the provider"),
  }[action];
  if (space?.active !== false) return { text };
  return {
    text,
    details: [t("That space is off, so agents will not recall it.")],
    action: { label: t("Show"), run: () => navigate(hrefTo(["spaces"], { space: spaceId })) },
  };
}
