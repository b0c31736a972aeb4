import { explain } from "../language/errors.ts";
import { t } from "../language/text.ts";
import { toast } from "../shell/toast.ts";
import type { Failure } from "./client.ts";
import { reread } from "./query.ts";
import { callChecked } from "./readBack.ts";
import type { Written } from "./write.ts";

/**
 * Several writes in order, with one toast and one Undo. It stops at the first refusal, and says how
 * far it came.
 */
export async function writeEach(
  steps: (() => Promise<Written>)[],
  done: string,
  { undoable = true } = {},
): Promise<void> {
  const results: Written[] = [];
  let refusal: Failure | undefined;
  try {
    for (const step of steps) results.push(await step());
  } catch (error) {
    refusal = error as Failure;
  }
  await reread();
  if (refusal && results.length === 0) throw refusal;

  const undoSteps = results
    .flatMap(({ operationId }) =>
      operationId ? [() => callChecked("history.undo", { operationId })] : [],
    )
    .reverse();
  const problems = [...(refusal ? [refusal] : []), ...results.flatMap((r) => r.problems ?? [])];
  const progress = { done: results.length, total: steps.length };
  toast({
    text: refusal ? t("Only {done} of {total} changes were made", progress) : done,
    failed: !!refusal,
    details: [...new Set(problems.map((problem) => explain(problem)))],
    undo:
      undoable && undoSteps.length > 0
        ? () => writeEach(undoSteps, t("Undone"), { undoable: false })
        : undefined,
  });
}
