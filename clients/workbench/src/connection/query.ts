import type { MethodName, Params, Result } from "mnemon-client/protocol";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, changes, type Failure, refresh, type Topic } from "./client.ts";

const TOPIC_OF_FAMILY: Record<string, Topic> = {
  turns: "turns",
  sessions: "turns",
  agent: "agent",
  runtime: "runtime",
  documents: "documents",
  spaces: "spaces",
  memories: "spaces",
  recall: "spaces",
  related: "spaces",
};

/** A slow Provider must not hold up the news of a write elsewhere. */
const LONGEST_WAIT_MS = 1_500;
const reading = new Set<Promise<unknown>>();

/** Read everything that is shown again, and wait for the answers. */
export async function reread(): Promise<void> {
  refresh();
  const patience = new Promise((elapsed) => setTimeout(elapsed, LONGEST_WAIT_MS));
  await Promise.race([Promise.all(reading), patience]);
}

export interface Query<T> {
  /** The last answer stays while the next is on its way, so typing does not flicker. */
  data?: T;
  error?: Failure;
  /** `data` is missing, or answers earlier params. */
  pending: boolean;
}

/**
 * A read that follows the root: it runs again when its tier changes, and every `pollMs` for state
 * that no notification covers. Null params mean that there is nothing to ask yet.
 */
export function useQuery<M extends MethodName>(
  method: M,
  params: Params<M> | null,
  pollMs = 0,
): Query<Result<M>> {
  const key = JSON.stringify([method, params]);
  const [answer, setAnswer] = useState<{ key?: string; data?: Result<M>; error?: Failure }>({});
  const poll = useRef(() => {});

  useLayoutEffect(() => {
    if (params === null) return setAnswer({ key });
    const abort = new AbortController();
    let running = false;
    let outdated = false;
    const read = async () => {
      running = true;
      while (outdated && !abort.signal.aborted) {
        outdated = false;
        const outcome = await call(method, params, abort.signal).then(
          (data) => ({ data }),
          (error: Failure) => ({ error }),
        );
        if (abort.signal.aborted) return;
        setAnswer((last) =>
          "error" in outcome && outcome.error.kind === "disconnected" && last.data
            ? last
            : { key, ...outcome },
        );
      }
      running = false;
    };
    const run = () => {
      outdated = true;
      if (running) return; // a burst of changes costs one more read, not one each
      const done: Promise<void> = read().finally(() => reading.delete(done));
      reading.add(done);
    };
    run();
    poll.current = run;
    const own = TOPIC_OF_FAMILY[method.split(".")[0] ?? ""];
    const unsubscribe = changes.subscribe((topic) => {
      if (!topic || (own ? topic === own : topic !== "turns")) run();
    });
    return () => {
      abort.abort();
      unsubscribe();
    };
  }, [key]);

  useLayoutEffect(() => {
    if (!pollMs) return undefined;
    const timer = setInterval(() => document.hidden || poll.current(), pollMs);
    return () => clearInterval(timer);
  }, [pollMs]);

  return { data: answer.data, error: answer.error, pending: answer.key !== key };
}
