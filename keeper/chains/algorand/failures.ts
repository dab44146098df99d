import type { Failure } from "../../core/ports/work.ts";
import type { Refusal, Simulated } from "./node/replies.ts";

// Where algod has a field, the field decides. These patterns are anchored to its own opening words, which come
// before anything that a program can put in the text.
const OPENING = String.raw`^(TransactionPool\.\w+: )?`;
const ALREADY_SEEN = new RegExp(`${OPENING}transaction already in ledger`);
const LEASE_TAKEN = new RegExp(String.raw`${OPENING}transaction \w+ using an overlapping lease`);
const BY_PROGRAM = new RegExp(
  String.raw`${OPENING}transaction \w+: (logic eval error|transaction rejected by)`,
);
const BY_LEDGER = new RegExp(
  String.raw`${OPENING}transaction \w+: (receiver error|asset \d+ |underflow on|account \w+ balance|only ClearState)`,
);
const BY_INNER = new RegExp(String.raw`${OPENING}transaction \w+: logic eval error: inner tx 0 failed`);

type Explanation = Pick<Failure, "cause" | "reason">;

/** Whether the node has the bytes in its pool or in a block. That does not prove that they have landed. */
export function isAlreadySeen({ message }: Refusal): boolean {
  return ALREADY_SEEN.test(message);
}

/** `task` stands for the called app's own refusal. Its source may yet find that to be a lost race. */
export function classifyRefusal({ message, byProgram, byInner }: Refusal): Explanation {
  if (LEASE_TAKEN.test(message)) return { cause: "race", reason: "this key has already sent it" };
  const cause = byInner ? "target" : byProgram || BY_PROGRAM.test(message) ? "task" : "keeper";
  return { cause, reason: withoutOpening(message) };
}

/** A dropped transaction comes with text alone, so its source checks this against the chain. */
export function classifyPoolError(message: string): Explanation {
  return classifyRefusal({ message, byProgram: false, byInner: BY_INNER.test(message) });
}

export function classifySimulation({ failure, members }: Simulated, sender: string): Failure {
  const { message = "", path = [] } = failure ?? {};
  const [member = 0, inner] = path;
  const { opcodes = 0, effects } = members[member] ?? {};
  const cannotPay = [`account ${sender} balance`, `overspend (account ${sender}`].some((words) =>
    message.includes(words),
  );
  if (cannotPay && inner === undefined) {
    const what = effects?.type === "pay" ? "the payment and its fee" : "the fee";
    return { kind: "not_sent", cause: "keeper", reason: `the keeper's balance cannot cover ${what}` };
  }
  // No program runs for a transfer that the ledger refuses, or for an app that is gone. Both are the task's to mend.
  if (opcodes === 0 && inner === undefined && BY_LEDGER.test(message))
    return { kind: "not_sent", cause: "task", reason: withoutOpening(message) };
  // Only the first inner transaction is the target's. The later ones are the registry's own payouts.
  const found = classifyRefusal({
    message,
    byProgram: opcodes > 0 || inner !== undefined,
    byInner: inner === 0,
  });
  return { kind: "simulation_reverted", ...found };
}

function withoutOpening(message: string): string {
  return message.replace(new RegExp(String.raw`${OPENING}(transaction \w+: )?`), "");
}
