/** Keeps a form's typed text as a draft. It reads the DOM, so it covers any named control. */

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import {
  discardDraft,
  drafts,
  type FieldValues,
  keepDraft,
  keepOffDisk,
  type Original,
} from "../shell/drafts.ts";

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export interface DraftName {
  title: string;
  /** Identifies the record. Without it, what the form held at first does. */
  record?: string;
  original?: Original;
}

export function useFormDraft(form: RefObject<HTMLFormElement | null>, name?: DraftName) {
  const own = useRef({ key: "", initial: {} as FieldValues, filling: false }).current;
  /** Set once a draft is restored: the stored texts that changed since it was typed. */
  const [changedSince, setChangedSince] = useState<string[]>();

  const fill = async (values: FieldValues) => {
    own.filling = true;
    await fillIn(form.current, values);
    own.filling = false;
  };
  useLayoutEffect(() => {
    if (!name) return;
    own.initial = valuesOf(form.current);
    own.key = `${name.title} ${name.record ?? JSON.stringify(own.initial)}`;
    const draft = drafts.value.get(own.key);
    if (!draft) return;
    const changed = Object.keys(draft.edits).filter((id) => own.initial[id] !== draft.initial[id]);
    setChangedSince(changed.flatMap((id) => own.initial[id] ?? []));
    fill(draft.edits);
  }, []);

  const discard = () => discardDraft(own.key);
  const keep = () => {
    if (!name || own.filling) return;
    const changed = controlsOf(form.current).filter(
      (control) => currentValue(control) !== (own.initial[idOf(control)] ?? ""),
    );
    const edits = Object.fromEntries(changed.map((each) => [idOf(each), currentValue(each)]));
    if (changed.some(holdsText)) keepDraft(own.key, { ...name, initial: own.initial, edits });
    else discard();
  };
  return {
    changedSince,
    keep,
    discard,
    exists: () => drafts.value.has(own.key),
    keepOffDisk: () => name && keepOffDisk(own.key),
    async reset() {
      discard();
      setChangedSince(undefined);
      await fill(own.initial);
    },
  };
}

function controlsOf(form: HTMLFormElement | null): Control[] {
  const selector = ":is(input, textarea, select)[name]:not([type=password], [type=file])";
  return [...(form?.querySelectorAll<Control>(selector) ?? [])];
}

function isChoice(control: Control): control is HTMLInputElement {
  return control.type === "checkbox" || control.type === "radio";
}

function holdsText(control: Control): boolean {
  return ["text", "textarea"].includes(control.type) && control.value.trim() !== "";
}

function idOf(control: Control): string {
  return isChoice(control) ? `${control.name}=${control.value}` : control.name;
}

function currentValue(control: Control): string {
  return isChoice(control) ? (control.checked ? "on" : "") : control.value;
}

function valuesOf(form: HTMLFormElement | null): FieldValues {
  return Object.fromEntries(controlsOf(form).map((each) => [idOf(each), currentValue(each)]));
}

/** One field at a time, since a choice may reveal the next field. */
async function fillIn(form: HTMLFormElement | null, values: FieldValues): Promise<void> {
  for (const [id, value] of Object.entries(values)) {
    const control = controlsOf(form).find((each) => idOf(each) === id);
    if (!control || currentValue(control) === value) continue;
    if (isChoice(control)) Object.assign(control, { checked: !!value });
    else control.value = value;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
    await new Promise((drawn) => setTimeout(drawn));
  }
}
