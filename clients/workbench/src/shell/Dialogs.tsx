import { X } from "lucide-preact";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { Button } from "../ui/Button.tsx";
import { Cell, useCell } from "./cell.ts";
import { route } from "./route.ts";
import { Toasts } from "./Toasts.tsx";
import { removeToastButtons, toast } from "./toast.ts";

interface Open {
  key: number;
  dialog: VNode;
  hasDraft: () => boolean;
}

const stack = new Cell<Open[]>([]);
const Place = createContext({
  close: () => {},
  isTop: false,
  entry: undefined as Open | undefined,
});
let lastKey = 0;

route.subscribe(() => stack.value.length && remove(stack.value));

export function show(dialog: VNode): void {
  removeToastButtons();
  stack.set([...stack.value, { key: ++lastKey, dialog, hasDraft: () => false }]);
}

function remove(closing: Open[]): void {
  const unsaved = closing.find((entry) => stack.value.includes(entry) && entry.hasDraft());
  stack.set(stack.value.filter((entry) => !closing.includes(entry)));
  if (!unsaved) return;
  const action = { label: t("Continue editing"), run: () => show(unsaved.dialog) };
  toast({ text: t("Your draft is kept"), action });
}

/** If the dialog around this form closes with a draft, a toast offers to open it again. */
export function useReopening(hasDraft: () => boolean): void {
  const { entry } = useContext(Place);
  if (entry) entry.hasDraft = hasDraft;
}

export function useClose(): () => void {
  return useContext(Place).close;
}

/** A modal dialog makes all else inert, so toasts move into the topmost one. */
export function Dialogs() {
  const open = useCell(stack);
  return (
    <>
      {open.map((entry) => {
        const close = () => remove([entry]);
        return (
          <Place.Provider key={entry.key} value={{ close, entry, isTop: entry === open.at(-1) }}>
            {entry.dialog}
          </Place.Provider>
        );
      })}
      {open.length === 0 && <Toasts />}
    </>
  );
}

export function Dialog(props: { title: string; sheet?: boolean; children: ComponentChildren }) {
  const { close, isTop } = useContext(Place);
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("textarea, input, select")?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return (
    <dialog
      ref={element}
      class={props.sheet ? "sheet" : "modal"}
      aria-labelledby={titleId}
      onClose={close}
      onPointerDown={(event) => props.sheet && event.target === element.current && close()}
    >
      <div class="dialog-body">
        <div class="cluster nowrap">
          <h2 id={titleId} class="grow">
            {props.title}
          </h2>
          <Button icon={X} bare label={t("Close")} onClick={close} />
        </div>
        {props.children}
      </div>
      {isTop && <Toasts />}
    </dialog>
  );
}
