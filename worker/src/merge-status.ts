import type { Status } from "../../durable-objects/network-object.ts";
import { mergeReports } from "../../keeper/core/views/merge.ts";
import type { Cause } from "../../keeper/core/views/types.ts";

export type SignerAnswer<Answer> = { signer?: string } & (Answer | { error: string });

/** One status for a network. While any of its signers answers, one that does not is only a cause in the report. */
export function mergeStatuses(answers: SignerAnswer<Status>[]): Status | { error: string } {
  const answered = answers.filter((answer) => "report" in answer);
  const failed = answers.filter((answer) => "error" in answer);
  const [first, ...others] = answered.map(({ report }) => report);
  if (!first) return { error: failed[0]?.error ?? "" };

  const report = mergeReports([first, ...others]);
  const unreachable = failed.map(
    ({ signer, error }): Cause => ({ kind: "unreachable", signer, text: error }),
  );
  const channels = Map.groupBy(
    answered.flatMap((status) => status.channels),
    ({ name }) => name,
  );
  return {
    report:
      failed.length > 0
        ? { ...report, service: "blind", causes: [...unreachable, ...report.causes] }
        : report,
    // Each signer delivers its own alerts, so a channel shows its worst failure and everything that waits for it.
    channels: [...channels.values()].map((same) =>
      same.reduce((a, b) => ({ ...(b.failures > a.failures ? b : a), waiting: a.waiting + b.waiting })),
    ),
  };
}
