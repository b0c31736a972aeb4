import { type LucideIcon, Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import type { Failure } from "../connection/client.ts";
import { term } from "../language/terms.ts";
import { t } from "../language/text.ts";
import { Dialog, show, useClose, useReopening } from "../shell/Dialogs.tsx";
import { dismissGoodNews } from "../shell/toast.ts";
import { Button } from "./Button.tsx";
import { BothSides } from "./Conflict.tsx";
import { Notice, Refusal } from "./feedback.tsx";
import { type DraftName, useFormDraft } from "./formDraft.ts";

export type Options = [value: string, label: string][];

export function termOptions(values: readonly string[]): Options {
  return values.map((value) => [value, term(value)]);
}

export function splitList(text: string): string[] {
  return text
    .split(/[,，\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

/** What a form held when it was submitted. */
export class Values {
  constructor(private data: FormData) {}

  text(name: string): string {
    return String(this.data.get(name) ?? "");
  }

  has(name: string): boolean {
    return this.data.has(name);
  }

  all(name: string): string[] {
    return this.data.getAll(name).map(String);
  }
}

interface FormProps {
  action: string;
  danger?: boolean;
  onSubmit: (values: Values) => Promise<unknown>;
  onCancel?: () => void;
  /** Something else to do with the values, such as trying them out. */
  aside?: { icon: LucideIcon; label: string; run: (values: Values) => Promise<unknown> };
  /** Keep what is typed until it is saved or cancelled. Passwords are never kept. */
  draft?: DraftName;
  children?: ComponentChildren;
}

/** A refusal shows beside what was typed, which is kept. Ctrl+Enter submits from anywhere. */
export function Form({ action, danger, onSubmit, onCancel, aside, ...props }: FormProps) {
  const [error, setError] = useState<Failure>();
  const [busy, setBusy] = useState(false);
  const element = useRef<HTMLFormElement>(null);
  const draft = useFormDraft(element, props.draft);
  const saving = useRef(false);
  useReopening(() => !saving.current && draft.exists());
  const attempt = async (run: FormProps["onSubmit"]) => {
    setError(undefined);
    try {
      await run(new Values(new FormData(element.current as HTMLFormElement)));
      return true;
    } catch (failure) {
      if ((failure as Failure).kind === "secretDetected") draft.keepOffDisk();
      dismissGoodNews();
      setError(failure as Failure);
      return false;
    }
  };
  const cancel = () => {
    draft.discard();
    onCancel?.();
  };
  const submit = async (event: SubmitEvent) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    saving.current = true;
    if (await attempt(onSubmit)) draft.discard();
    saving.current = false;
    setBusy(false);
  };
  return (
    <form
      ref={element}
      class="stack"
      onSubmit={submit}
      onInput={draft.keep}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) =>
        key === "Enter" && (ctrlKey || metaKey) && currentTarget.requestSubmit()
      }
    >
      {draft.changedSince && <Restored changed={draft.changedSince} onDiscard={draft.reset} />}
      {props.children}
      {error && <Refusal error={error} labels={labelsOf(element.current)} />}
      <div class="cluster end">
        {aside && (
          <div class="grow">
            <Button icon={aside.icon} label={aside.label} onClick={() => attempt(aside.run)} />
          </div>
        )}
        {onCancel && <Button label={t("Cancel")} onClick={cancel} />}
        <Button label={action} tone={danger ? "danger" : "primary"} busy={busy} />
      </div>
    </form>
  );
}

function Restored({ changed, onDiscard }: { changed: string[]; onDiscard: () => unknown }) {
  return (
    <Notice
      tone={changed.length ? "warn" : "info"}
      title={t("Your unsaved draft is restored")}
      actions={<Button label={t("Discard the draft")} onClick={onDiscard} />}
    >
      {changed.length > 0 && (
        <>
          <p>
            {t("The record has changed since you typed this. Saving replaces what is stored now.")}
          </p>
          <BothSides theirs={changed.join("\n")} />
        </>
      )}
    </Notice>
  );
}

function labelsOf(form: HTMLFormElement | null): Record<string, string> {
  const controls = [...(form?.querySelectorAll<HTMLInputElement>("[name]") ?? [])];
  return Object.fromEntries(
    controls.map(({ name, labels }) => [name, labels?.[0]?.textContent ?? ""]),
  );
}

/** `record` identifies what is edited, so that its draft is found again after the record changes. */
export function FormDialog({ title, record, original, onSubmit, ...form }: FormProps & DraftName) {
  const close = useClose();
  return (
    <Dialog title={title}>
      <Form
        {...form}
        draft={{ title, record, original }}
        onCancel={close}
        onSubmit={(values) => onSubmit(values).then(close)}
      />
    </Dialog>
  );
}

interface Question {
  title: string;
  quote?: string;
  effect: string;
  action: string;
  erasable?: boolean;
  run: (erase: boolean) => Promise<unknown>;
}

/** Ask before something is taken away. With `erasable`, the user may also put it beyond undo. */
export function confirm(question: Question): void {
  show(<Confirmation {...question} />);
}

function Confirmation({ title, quote, effect, action, erasable, run }: Question) {
  const [erase, setErase] = useState(false);
  return (
    <FormDialog title={title} action={action} danger onSubmit={() => run(erase)}>
      {quote && <blockquote class="text clamp">{quote}</blockquote>}
      <p class="muted">
        {erase ? t("Its text is removed everywhere, History included. This is final.") : effect}
      </p>
      {erasable && (
        <Check
          name="erase"
          label={t("Erase it everywhere. This cannot be undone.")}
          onChange={setErase}
        />
      )}
    </FormDialog>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  initial?: string | number | null;
  required?: boolean;
  disabled?: boolean;
  placeholder?: string;
  maxLength?: number;
  /** For a text area. */
  rows?: number;
  /** For a list to choose from. */
  options?: Options;
  type?: "password" | "number" | "date";
  onChange?: (value: string) => void;
}

export function Field({
  label,
  hint,
  initial,
  rows,
  options,
  type,
  onChange,
  ...rest
}: FieldProps) {
  const id = useId();
  const [value, setValue] = useState(String(initial ?? options?.[0]?.[0] ?? ""));
  const change = (next: string) => {
    setValue(next);
    onChange?.(next);
  };
  const shared = {
    ...rest,
    id,
    value,
    "aria-describedby": hint && `${id}-hint`,
    onInput: (event: Event) => change((event.target as HTMLInputElement).value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared}>{optionElements(options)}</select>
      ) : rows ? (
        <textarea {...shared} rows={rows} />
      ) : (
        <input {...shared} type={type as "number"} step="any" autocomplete="off" />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Check(props: {
  name: string;
  label: string;
  value?: string;
  initial?: boolean;
  onChange?: (checked: boolean) => void;
}) {
  return (
    <label class="check">
      <input
        type="checkbox"
        name={props.name}
        value={props.value}
        defaultChecked={props.initial}
        onChange={(event) => props.onChange?.(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

function optionElements(options: Options) {
  return options.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

export function Select(props: {
  label: string;
  value?: string;
  options: Options;
  disabled?: boolean;
  onChange: (value: string) => void;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value ?? ""}
      disabled={props.disabled}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {optionElements(props.options)}
    </select>
  );
}

export function Switch(props: {
  label: string;
  on: boolean;
  disabled?: boolean;
  onChange: (on: boolean) => void;
}) {
  return (
    <button
      type="button"
      role="switch"
      class="switch"
      aria-label={props.label}
      aria-checked={props.on}
      disabled={props.disabled}
      onClick={() => props.onChange(!props.on)}
    />
  );
}

export function SearchBox(props: {
  label: string;
  value?: string;
  onInput: (text: string) => void;
}) {
  return (
    <div class="search-box">
      <Search />
      <input
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        value={props.value ?? ""}
        autocomplete="off"
        onInput={(event) => props.onInput(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </div>
  );
}
