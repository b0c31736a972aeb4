import { Boxes, Merge, Pencil, Plus, Sparkles, Trash2 } from "lucide-preact";
import type { CreateSpaceParams, Space } from "mnemon-client/protocol";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useQuery } from "../../connection/query.ts";
import { supervise, write } from "../../connection/write.ts";
import { term } from "../../language/terms.ts";
import { t, translated } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { reportingFailure, toast } from "../../shell/toast.ts";
import { Button, Link } from "../../ui/Button.tsx";
import { Empty, Loaded, Problems } from "../../ui/feedback.tsx";
import { Check, confirm, Field, FormDialog, Switch, type Values } from "../../ui/forms.tsx";
import { Badge, PersonalBadge, Row, Section } from "../../ui/layout.tsx";
import { patchOf, type Schema, SchemaFields } from "../settings/SchemaFields.tsx";

const NATIVE = "mnemon-native";

export function Manage() {
  const { status, agent } = useSession();
  const providers = useQuery("providers.list", {}).data?.items;
  return (
    <Section
      title={t("Your spaces")}
      about={t("Recall covers the spaces that are switched on.")}
      actions={
        <>
          {agent?.model && (
            <Button
              icon={Sparkles}
              writes
              label={t("Tidy names")}
              onClick={() => supervise("agent.tidy", {})}
            />
          )}
          <Button icon={Plus} writes label={t("New space")} onClick={() => show(<SpaceForm />)} />
        </>
      }
    >
      <Loaded query={status}>
        {({ spaces, problems }) => (
          <div class="card list">
            {spaces.map((space) => (
              <SpaceRow
                key={space.id}
                space={space}
                provider={providers?.find(({ id }) => id === space.providerId)?.title}
              >
                <Problems problems={problems.filter(({ spaceId }) => spaceId === space.id)} />
              </SpaceRow>
            ))}
            {spaces.length === 0 && (
              <Empty
                icon={Boxes}
                title={t("No spaces yet")}
                advice={t(
                  "Your first memory makes one. Add more to keep projects or subjects apart.",
                )}
              />
            )}
          </div>
        )}
      </Loaded>
    </Section>
  );
}

function SpaceRow(props: { space: Space; provider?: string; children: ComponentChildren }) {
  const { space, provider, children } = props;
  const { id: spaceId, name, count } = space;
  const { spaces, writable } = useSession();
  const activate = (active: boolean) =>
    reportingFailure(() => write("spaces.update", { spaceId, active }, t("Saved")));
  const counted = t("{count} memory|{count} memories", { count: count ?? 0 });
  const remove = () =>
    confirm({
      title: t("Delete this space?"),
      quote: count == null ? name : `${name}\n${counted}`,
      effect: effectOfDeleting(space),
      action: t("Delete"),
      run: () => write("spaces.delete", { spaceId }, t("Deleted")),
    });
  return (
    <Row
      lead={
        <Switch
          label={t("Recall from {name}", { name })}
          on={space.active}
          disabled={!writable}
          onChange={activate}
        />
      }
      below={children}
      meta={
        <>
          <Badge>{provider ? translated(provider) : term(space.providerId)}</Badge>
          <PersonalBadge layer={space.layer} />
          <Link to={["spaces"]} search={{ space: spaceId }}>
            {count == null ? t("Memories") : counted}
          </Link>
        </>
      }
      actions={
        <>
          <Button
            icon={Pencil}
            bare
            writes
            label={t("Edit")}
            onClick={() => show(<SpaceForm space={space} />)}
          />
          {spaces.filter(({ layer }) => layer === space.layer).length > 1 && (
            <Button
              icon={Merge}
              bare
              writes
              label={t("Merge or move")}
              onClick={() => show(<MergeForm space={space} />)}
            />
          )}
          <Button icon={Trash2} bare writes label={t("Delete")} onClick={remove} />
        </>
      }
    >
      <strong>{name}</strong>
      <p class="muted">{translated(space.description)}</p>
    </Row>
  );
}

function effectOfDeleting({ providerId }: Space): string {
  if (providerId === NATIVE)
    return t("Its memories are set aside. You can undo this from History.");
  return providerId === "postgres"
    ? t("It is deleted for everyone who shares it. You can undo this from History.")
    : t("It is only disconnected. Its memories stay with its Provider.");
}

function SpaceForm({ space }: { space?: Space }) {
  const { providerFields } = useSession();
  const listed = useQuery("providers.list", space ? null : {}).data?.items ?? [];
  const providers = listed.filter(({ enabled, approved }) => enabled && approved);
  const [providerId, setProviderId] = useState(NATIVE);
  const schema = providers.find(({ id }) => id === providerId)?.connectionSchema as Schema | null;
  const save = async (form: Values) => {
    const fields = { name: form.text("name"), description: form.text("description") };
    if (space) {
      // A field that was left alone is not sent, so another writer's change to it stays.
      const name = fields.name === space.name ? undefined : fields.name;
      const description = fields.description === space.description ? undefined : fields.description;
      if ((name ?? description) === undefined) return toast({ text: t("Nothing was changed") });
      return write("spaces.update", { name, description, spaceId: space.id }, t("Saved"));
    }
    const given = Object.entries(patchOf(schema ?? {}, form)).filter(([, value]) => value !== null);
    const connection = schema && (Object.fromEntries(given) as CreateSpaceParams["connection"]);
    return write("spaces.create", { ...fields, providerId, connection }, t("Created"));
  };
  return (
    <FormDialog
      title={space ? t("Edit space") : t("New space")}
      record={space?.id}
      action={t("Save")}
      onSubmit={save}
    >
      <Field name="name" label={t("Name")} initial={space?.name} required />
      <Field
        name="description"
        label={t("Description")}
        hint={t("Agents read this to decide what belongs here.")}
        rows={3}
        initial={space?.description}
      />
      {providers.length > 1 && (
        <Field
          name="provider"
          label={t("Provider")}
          options={providers.map(({ id, title }) => [id, translated(title)])}
          initial={providerId}
          onChange={setProviderId}
        />
      )}
      {schema && (
        <SchemaFields key={providerId} schema={schema} open={providerFields[providerId] ?? []} />
      )}
    </FormDialog>
  );
}

function MergeForm({ space }: { space: Space }) {
  const others = useSession().spaces.filter(
    ({ id, layer }) => id !== space.id && layer === space.layer,
  );
  const [moves, setMoves] = useState(false);
  const merge = (form: Values) =>
    write(
      "spaces.merge",
      {
        sourceSpaceIds: [space.id],
        targetSpaceId: form.text("target"),
        deactivateSources: form.has("deactivate"),
      },
      ({ stored, skipped }) => t("{stored} copied, {skipped} already there", { stored, skipped }),
    );
  const move = (form: Values) =>
    write(
      "spaces.move",
      { spaceId: space.id, targetSpaceId: form.text("target") },
      ({ verified }) =>
        t("Moved, and {count} memory verified|Moved, and {count} memories verified", {
          count: verified,
        }),
    );
  return (
    <FormDialog
      title={space.name}
      action={moves ? t("Move") : t("Merge")}
      onSubmit={moves ? move : merge}
    >
      <Field
        name="how"
        label={t("Merge or move")}
        hint={
          moves
            ? t(
                "It is copied whole, the copy is verified, and recall switches to it. Use this to change its Provider.",
              )
            : t("Its memories and links are copied. Nothing is deleted.")
        }
        options={[
          ["merge", t("Merge")],
          ["move", t("Move")],
        ]}
        onChange={(how) => setMoves(how === "move")}
      />
      <Field name="target" label={t("Into")} options={others.map(({ id, name }) => [id, name])} />
      {!moves && <Check name="deactivate" label={t("Switch it off afterwards")} initial />}
    </FormDialog>
  );
}
