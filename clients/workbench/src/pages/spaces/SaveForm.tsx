import type { RememberResult } from "mnemon-client/protocol";
import { useState } from "preact/hooks";
import { supervise, write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { hrefTo, navigate, route } from "../../shell/route.ts";
import { useSession } from "../../shell/session.ts";
import type { Toast } from "../../shell/toast.ts";
import { Check, Field, FormDialog, type Options, type Values } from "../../ui/forms.tsx";
import { spaceLabel } from "./filters.tsx";
import { MemoryFields, paramsOf } from "./MemoryFields.tsx";
import { showContradicted } from "./MemoryRow.tsx";
import { isExpired } from "./memory.ts";

type Spaces = ReturnType<typeof useSession>["spaces"];

/** No space has this id. */
const EVERYWHERE = "/everywhere";

export function saveToMemory(): void {
  show(<SaveForm />);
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
      : write("remember", { ...params, ...place }, (result) =>
          outcome(result, spaces, params.expiresAt),
        ).then(({ conflicts }) => showContradicted(conflicts));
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

function outcome(
  { action, spaceId, operationId }: RememberResult,
  spaces: Spaces,
  expiresAt?: string | null,
): Toast {
  const space = spaces.find(({ id }) => id === spaceId);
  const text = {
    stored: space ? t("Saved in {name}", { name: space.label }) : t("Saved"),
    skipped: operationId
      ? t("It was already there, and took what is new")
      : t("It was already there"),
    queued: t("Sent to the provider"),
  }[action];
  if (action === "stored" && isExpired({ expiresAt })) {
    return { text, details: [t("It has expired already, so agents will not recall it.")] };
  }
  if (space?.active !== false) return { text };
  return {
    text,
    details: [t("That space is off, so agents will not recall it.")],
    action: { label: t("Show"), run: () => navigate(hrefTo(["spaces"], { space: spaceId })) },
  };
}
