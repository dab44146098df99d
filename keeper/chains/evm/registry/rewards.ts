// The registry rewards maintenance and system tasks in its fee token. Where that is the wrapped coin, the keeper
// counts rewards as earnings, and unwraps them so that they pay for more gas. It unwraps no more than it was
// rewarded, because its account may also hold the token to pay for tasks of its own.
import { encodeFunctionData } from "viem";
import { wrappedCoinAbi } from "../../../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { formatAmount } from "../../../core/amount.ts";
import { max, min, sum } from "../../../core/bigints.ts";
import type { Receipt } from "../../../core/ports/sender.ts";
import type { DueTask, Settlement } from "../../../core/ports/source.ts";
import { getTokenBalance } from "../node/views.ts";
import type { ReceiptData } from "../types.ts";
import { CYCLE, type RegistryContext, type RegistryOccurrence, type RegistryWork } from "./context.ts";
import { eventsIn } from "./logs.ts";

/** The task that stands for unwrapping. No job's name can start like it. */
export const REWARDS = "_rewards";

/** Unwrapping takes about 45,000 gas. Rewards wait until they are worth ten times that. */
const WORTHWHILE_GAS = 450_000n;

/** Adds a transaction's rewards to its earnings. They reach the balance only when they are unwrapped. */
export function withRewards(
  registry: RegistryContext,
  settlement: Settlement,
  { data }: Receipt<ReceiptData>,
): Settlement {
  const { seen } = registry.table;
  const reward = sum(eventsIn(registry, data.logs, "KeeperRewarded").map(({ args }) => args.amount));
  if (reward === 0n || !seen.feeToken?.isWrappedCoin) return settlement;
  const wrapped = (seen.rewards?.wrapped ?? 0n) + reward;
  seen.rewards = { wrapped, isDue: wrapped >= WORTHWHILE_GAS * data.gasPrice };
  return { ...settlement, earned: settlement.earned + reward, received: settlement.earned };
}

/** Unwrapping waits for a transition's end, so that one call takes all its rewards. */
export function* unwrappingDue({ table, records }: RegistryContext): Iterable<DueTask> {
  if (!table.seen.rewards?.isDue || table.cycle?.nextToProcess !== undefined) return;
  if ([REWARDS, CYCLE].every((task) => records().inFlight(task).length === 0))
    yield { task: REWARDS, at: { timeMs: 0 }, pays: 0n, ranBefore: true };
}

export async function unwrappingWork({ table, reader, context }: RegistryContext): Promise<RegistryWork[]> {
  const { feeToken, rewards } = table.seen;
  if (!feeToken || !rewards) return [];
  const [held] = await reader.node.all([getTokenBalance(feeToken.address, reader.heads.account)]);
  const amount = min(rewards.wrapped, held ?? 0n);
  if (amount === 0n) {
    table.seen.rewards = undefined;
    return [];
  }
  const data = encodeFunctionData({ abi: wrappedCoinAbi, functionName: "withdraw", args: [amount] });
  const detail = { kind: "unwrap", amount, ofRewards: rewards.wrapped } as const;
  const occurrences = [{ task: REWARDS, key: `unwrap ${context.clock.nowMs()}`, detail }];
  return [{ occurrences, call: { to: feeToken.address, data, value: 0n } }];
}

/** Undefined unless the flight was an unwrapping. */
export function settleUnwrapping(
  { table: { seen }, context, config }: RegistryContext,
  [occurrence]: RegistryOccurrence[],
  { txId, fee }: Receipt<ReceiptData>,
): Settlement | undefined {
  if (occurrence?.detail.kind !== "unwrap") return undefined;
  const { amount, ofRewards } = occurrence.detail;
  seen.rewards = { wrapped: max(0n, (seen.rewards?.wrapped ?? 0n) - ofRewards), isDue: false };
  context.log("rewards_unwrapped", { amount, fee, tx_id: txId });
  const chore = `unwrapped ${formatAmount(amount, config.coin)} of rewards`;
  return { ran: [REWARDS], earned: 0n, received: amount, lateMs: 0, chore, failedAttempts: [] };
}

export function postponeUnwrapping({ table: { seen } }: RegistryContext): void {
  if (seen.rewards) seen.rewards.isDue = false;
}
