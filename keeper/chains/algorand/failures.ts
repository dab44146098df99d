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
const BY_INNER = new RegExp(String.raw`${OPENING}transaction \w+: logic eval error: inner tx 0 failed`);

type Explanation = Pick<Failure, "cause" | "reason">;

/** In the pool or in a block. It says that the node has seen our bytes, not that they have landed. */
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
  const ranProgram = (members[member]?.opcodes ?? 0) > 0;
  const cannotPay = inner === undefined && message.includes(`account ${sender} balance`);
  if (cannotPay)
    return { kind: "not_sent", cause: "keeper", reason: "the keeper's balance cannot cover the fee" };
  // Later inner transactions are a registry's own payouts.
  const found = classifyRefusal({
    message,
    byProgram: ranProgram || inner !== undefined,
    byInner: inner === 0,
  });
  return { kind: "simulation_reverted", ...found };
}

function withoutOpening(message: string): string {
  return message.replace(new RegExp(String.raw`${OPENING}(transaction \w+: )?`), "");
}
