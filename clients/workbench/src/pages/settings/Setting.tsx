import { KeyRound } from "lucide-preact";
import type { SettingsState } from "mnemon-client/protocol";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { call, Failure } from "../../connection/client.ts";
import { write } from "../../connection/write.ts";
import { t } from "../../language/text.ts";
import { show } from "../../shell/Dialogs.tsx";
import { useSession } from "../../shell/session.ts";
import { reportingFailure } from "../../shell/toast.ts";
import { Button } from "../../ui/Button.tsx";
import { Field, FormDialog, type Options, Select, Switch } from "../../ui/forms.tsx";

type Tree = SettingsState["settings"];

export const InForce = createContext<SettingsState>(null as never);

function valueAt({ settings }: SettingsState, key: string): unknown {
  return key
    .split(".")
    .reduce<unknown>((tree, step) => (tree as Tree | undefined)?.[step], settings);
}

export function strategyOf(state: SettingsState): string {
  return String(
    valueAt(state, "memoryView.strategyTypeId") ?? valueAt(state, "memoryTopology.strategyId"),
  );
}

/** The merge patch that takes `patch` back. */
function inverse(patch: unknown, before: unknown): unknown {
  if (!patch || typeof patch !== "object" || Array.isArray(patch)) return before ?? null;
  const undone = ([key, value]: [string, unknown]) => [
    key,
    inverse(value, (before as Tree | undefined)?.[key]),
  ];
  return Object.fromEntries(Object.entries(patch).map(undone));
}

/** `undoTo` is what Undo sets, where taking the patch back would not restore the old state. */
async function update(
  key: string,
  value: unknown,
  text: string,
  { undoable = false, undoTo }: { undoable?: boolean; undoTo?: unknown } = {},
): Promise<void> {
  // One key is patched, so a change to another since this page read them is no conflict.
  const before = await call("settings.get", {});
  const settings = key.split(".").reduceRight((inner, step) => ({ [step]: inner }), value) as Tree;
  const undo = () => update(key, undoTo ?? inverse(value, valueAt(before, key)), t("Undone"));
  const isInForce = async (after: SettingsState) => {
    const isComparable = typeof value !== "object" && !after.secrets.includes(key);
    if (!isComparable || valueAt(after, key) === value) return true;
    throw new Failure(
      t("It is saved, but an option that this server was started with overrides it."),
    );
  };
  await write(
    "settings.update",
    { revision: before.revision, settings },
    () => ({ text, undo: undoable ? undo : undefined }),
    isInForce,
  );
}

/** Keys are dotted paths, as `mnemon-server settings set` takes them. Null restores a default. */
export function useSettings() {
  const state = useContext(InForce);
  const read = (key: string) => valueAt(state, key);
  const save = (key: string, value: unknown, undoTo?: unknown) =>
    update(key, value, t("Saved"), { undoable: true, undoTo });
  const change = (key: string) => (value: unknown) => reportingFailure(() => save(key, value));
  return { state, read, save, change, locked: !useSession().manages };
}

interface Described {
  label: string;
  about?: ComponentChildren;
}

export function Setting({ label, about, children }: Described & { children?: ComponentChildren }) {
  return (
    <div class="setting">
      <div class="grow">
        <strong>{label}</strong>
        <p class="muted">{about}</p>
      </div>
      <div class="cluster">{children}</div>
    </div>
  );
}

type Keyed = Described & { name: string; disabled?: boolean };

export function Choice({ name, options, disabled, ...described }: Keyed & { options: Options }) {
  const { read, change, locked } = useSettings();
  return (
    <Setting {...described}>
      <Select
        label={described.label}
        value={String(read(name))}
        options={options}
        disabled={locked || disabled}
        onChange={change(name)}
      />
    </Setting>
  );
}

export function Toggle(props: Keyed & { unset?: boolean; children?: ComponentChildren }) {
  const { read, save, locked } = useSettings();
  return (
    <Setting label={props.label} about={props.about}>
      {props.children}
      <Switch
        label={props.label}
        on={Boolean(read(props.name) ?? props.unset)}
        disabled={locked || props.disabled}
        onChange={(on) => reportingFailure(() => save(props.name, on, !on))}
      />
    </Setting>
  );
}

const UNITS: Record<string, number> = { b: 1, kb: 1024, kib: 1024, mb: 1024 ** 2, mib: 1024 ** 2 };

/** Null for an empty field, which means the default. */
function parseAmount(text: string, isSize?: boolean): number | null {
  if (!text.trim()) return null;
  const plain = text.trim().replace(/(?<=\d)[, ](?=\d{3}(?!\d))/g, "");
  const [, figure, unit] = /^(\d+(?:\.\d+)?) ?([km]i?b|b)?$/i.exec(plain) ?? [];
  const factor = unit ? isSize && UNITS[unit.toLowerCase()] : !figure?.includes(".") && 1;
  if (figure && factor) return Math.round(Number(figure) * factor);
  throw new Failure(
    isSize ? t("Type a size, such as 20000 or 20 KB.") : t("Type a whole number."),
    "invalidSettings",
  );
}

/** Once it is left, the field shows what holds, whatever became of the typed text. */
export function Amount({ name, isSize, ...described }: Keyed & { isSize?: boolean }) {
  const { read, save, locked } = useSettings();
  const [typed, setTyped] = useState<string>();
  const commit = async (text: string) => {
    await reportingFailure(() => save(name, parseAmount(text, isSize)));
    setTyped((now) => (now === text ? undefined : now));
  };
  return (
    <Setting {...described}>
      <input
        class="amount"
        aria-label={described.label}
        value={typed ?? String(read(name))}
        onInput={(event) => setTyped(event.currentTarget.value)}
        disabled={locked}
        onChange={(event) => commit(event.currentTarget.value)}
      />
    </Setting>
  );
}

/** A key can be replaced or cleared, never read, so the old one cannot be brought back. */
export function Secret({ name }: { name: string }) {
  const { state, locked } = useSettings();
  const edit = () =>
    show(
      <FormDialog
        title={t("API key")}
        action={t("Save")}
        onSubmit={(form) => update(name, form.text("key") || null, t("Saved"))}
      >
        <Field
          name="key"
          type="password"
          label={t("API key")}
          hint={t("It is never shown again. Leave it empty to clear it.")}
        />
      </FormDialog>,
    );
  const label = state.secrets.includes(name) ? t("Replace the key") : t("Add a key");
  return <Button icon={KeyRound} label={label} disabled={locked} onClick={edit} />;
}
