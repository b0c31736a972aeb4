import type { MethodName, Params, Problem, Result, RunResult } from "mnemon-client/protocol";
import { explain } from "../language/errors.ts";
import { t } from "../language/text.ts";
import { type Toast, toast } from "../shell/toast.ts";
import { call, Failure } from "./client.ts";
import { reread } from "./query.ts";
import { callChecked, type ReadBack } from "./readBack.ts";

export interface Written {
  operationId?: string | null;
  problems?: Problem[] | null;
}

/**
 * Change something, and say so with an offer to undo it, once the server's state shows it.
 *
 * `done` gives the toast's text, or any of its parts. `shows` replaces the method's own read-back.
 */
export async function write<M extends MethodName>(
  method: M,
  params: Params<M>,
  done: string | ((result: Result<M>) => string | Toast),
  shows?: ReadBack<M>,
): Promise<Result<M>> {
  const result = await callChecked(method, params, shows).finally(reread);
  const { operationId, problems } = result as Written;
  const erased = "erase" in params && params.erase;
  const said = typeof done === "string" ? done : done(result);
  const own = typeof said === "string" ? { text: said } : said;
  toast({
    undo:
      operationId && !erased && method !== "history.undo"
        ? () => write("history.undo", { operationId }, t("Undone"))
        : undefined,
    ...own,
    details: [...(own.details ?? []), ...(problems ?? []).map((problem) => explain(problem))],
  });
  return result;
}

/** The same for work that a model does. What is said of it comes from the server's receipts. */
export async function supervise<M extends "agent.remember" | "agent.tidy" | "agent.review">(
  method: M,
  params: Params<M>,
): Promise<void> {
  const run: RunResult = await call(method, params).finally(reread);
  const { runId, action, summary, failure, receipts } = run;
  if (action === "failed") throw new Failure(failure ?? summary);
  const outcomes = {
    stored: t("Saved"),
    updated: t("Updated"),
    accepted: t("Sent to the provider"),
    candidate: t("Awaiting approval"),
    skipped: t("Nothing was changed"),
    partial: t("Only part of it was saved"),
  };
  toast({
    text: outcomes[action],
    details: failure ? [summary, explain({ message: failure })] : [summary],
    undo: receipts.some(({ operationId }) => operationId)
      ? () => write("history.undo", { runId }, t("Undone"))
      : undefined,
  });
}
