/** What Status may say of each part, from reads that are current. */

import type { Problem, Result } from "mnemon-client/protocol";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, changes, connection, type Failure } from "../../connection/client.ts";
import type { Query } from "../../connection/query.ts";
import { t } from "../../language/text.ts";
import { useCell } from "../../shell/cell.ts";
import type { Tone } from "../../ui/feedback.tsx";

export interface Health {
  label: string;
  tone?: Tone;
}

/** "Healthy" needs a live connection, an answer from the tier itself, and no problem in it. */
export function useHealth(
  read: Query<unknown>,
  problems: number,
  isOff: boolean | undefined,
): Health {
  if (useCell(connection) !== "open") return { label: t("Unknown") };
  if (isOff) return { label: t("Off") };
  const count = problems || (read.error ? 1 : 0);
  if (count) return { tone: "warn", label: t("{count} problem|{count} problems", { count }) };
  const isKnown = read.data !== undefined && isOff !== undefined;
  return isKnown ? { tone: "good", label: t("Healthy") } : { label: t("Checking") };
}

/**
 * A read that is too dear to follow every change. Once started it runs again on each Refresh, and
 * it has no result meanwhile, so an old one is never shown as new.
 */
export function useCheck<T>(read: (signal: AbortSignal) => Promise<T>, startsItself = false) {
  const [state, setState] = useState<{ started: boolean; result?: T; error?: Failure }>({
    started: startsItself,
  });
  const running = useRef<AbortController>(undefined);
  const run = async () => {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    setState({ started: true });
    const outcome = await read(signal).then(
      (result) => ({ result }),
      (error: Failure) => ({ error }),
    );
    if (!signal.aborted) setState({ started: true, ...outcome });
  };
  useLayoutEffect(() => {
    if (startsItself) run();
    const unsubscribe = changes.subscribe((topic) => !topic && running.current && run());
    return () => {
      unsubscribe();
      running.current?.abort();
    };
  }, []);
  return { ...state, run, isRunning: state.started && !state.result && !state.error };
}

export function useFullCheck() {
  return useCheck<Result<"doctor">>((signal) => call("doctor", {}, signal));
}

export function distinct(problems: Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
}
