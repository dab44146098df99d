import type { CodeAnswer } from "../../keeper/core/ports/code.ts";
import type { Actions, Decision, Run } from "../../keeper/core/ports/jobs.ts";

/** What the keeper would make of this answer from a job's code. Returns undefined if the code decided nothing. */
export function decisionOfCode(
  actions: Actions,
  run: Run,
  answer: CodeAnswer | undefined,
): Decision | undefined {
  switch (answer?.kind) {
    case "error":
      return {
        run,
        kind: "failed",
        failure: { kind: "check_failed", cause: "task", reason: answer.message },
      };
    case "skip":
      return { run, kind: "skip", note: answer.note };
    case "calls":
      return answer.calls.length === 0 ? { run, kind: "skip" } : actions.accept?.(run, answer.calls);
    default:
      return undefined;
  }
}
