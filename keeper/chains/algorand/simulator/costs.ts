import { max, min, sum } from "../../../core/bigints.ts";
import { allInners } from "../effects.ts";
import type { Params, Simulated } from "../node/replies.ts";
import { OPCODES_PER_CALL } from "../padding.ts";
import { buildGroup, type Envelope } from "../transactions.ts";
import type { Draft, Effects } from "../types.ts";

type Member = Simulated["members"][number];

/** `group-usage` counts minimum fees in millionths. */
export const USAGE_PER_FEE = 1_000_000n;
/** Signing adds a signature and a group id, and the real fee may take more bytes. */
const SIGNED_OVERHEAD_BYTES = 75 + 38 + 8;

/** The fee that a transaction must pay for itself, and for its inner transactions that pay none. */
export function feeNeeded({ effects }: Member, { minFee }: Params): bigint {
  return minFee + sum(allInners(effects).map((inner) => minFee - min(inner.fee, minFee)));
}

/** What the group needs beyond a minimum fee for each transaction, such as for large notes. */
export function surcharge({ usage, members }: Simulated, { minFee }: Params): bigint {
  if (usage === undefined) return 0n;
  const transactions = transactionsOf(members).length;
  const needed = (usage * minFee + USAGE_PER_FEE - 1n) / USAGE_PER_FEE;
  return max(0n, needed - BigInt(transactions) * minFee);
}

/** The fee that a congested pool asks of this transaction. The rest of its group cannot pay that for it. */
export function congestionFee(draft: Draft, envelope: Envelope): bigint {
  const { feePerByte } = envelope.params;
  if (feePerByte === 0n) return 0n;
  const bytes = buildGroup([draft], envelope).map((txn) => txn.toByte().length + SIGNED_OVERHEAD_BYTES);
  return feePerByte * sum(bytes.map(BigInt));
}

/** How many more opcodes these members spent than they brought to the pool. */
export function opcodesBorrowed(members: Member[]): number {
  const spent = members.reduce((total, member) => total + member.opcodes, 0);
  return spent - transactionsOf(members).filter(({ type }) => type === "appl").length * OPCODES_PER_CALL;
}

/** The members' transactions, inner ones included. */
export function transactionsOf(members: Member[]): Effects[] {
  return members.flatMap(({ effects }) => [effects, ...allInners(effects)]);
}
