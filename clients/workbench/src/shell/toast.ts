import { explain } from "../language/errors.ts";
import { headline } from "../language/terms.ts";
import { Cell } from "./cell.ts";

const SHOWN_MS = 8_000;

export interface Toast {
  text: string;
  details?: string[];
  failed?: boolean;
  undo?: () => Promise<unknown>;
  /** A next step, such as opening what was saved. */
  action?: { label: string; run: () => unknown };
}

export const currentToast = new Cell<Toast | null>(null);
let timer: number | undefined;

/** Plain good news goes away by itself; anything that must be read waits to be dismissed. */
export function toast(next: Toast): void {
  clearTimeout(timer);
  currentToast.set(next);
  if (next.failed || next.details?.length) return;
  timer = setTimeout(() => currentToast.set(null), SHOWN_MS);
}

/** In a new dialog, the last toast's buttons would seem to belong to that dialog. */
export function removeToastButtons(): void {
  const shown = currentToast.value;
  if (shown) currentToast.set({ ...shown, undo: undefined, action: undefined });
}

/** Beside a refusal, an earlier "Saved" would seem to be about the same text. */
export function dismissGoodNews(): void {
  if (!currentToast.value?.failed) currentToast.set(null);
}

export async function reportingFailure(action?: () => unknown): Promise<void> {
  try {
    await action?.();
  } catch (thrown) {
    const error = thrown as Error & { kind?: string };
    toast({ failed: true, text: headline(error.kind), details: [explain(error)] });
  }
}
