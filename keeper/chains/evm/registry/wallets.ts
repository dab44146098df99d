// Watches the wallets from which the registry draws its cycle fees, so that an alert comes before one runs out.
import { type Address, encodeFunctionData, erc20Abi } from "viem";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { max, min, sum } from "../../../core/bigints.ts";
import { messageOf, NodeFault } from "../../../core/errors.ts";
import { HOUR_MS, SECOND_MS } from "../../../core/time.ts";
import { getTokenBalance, readWord } from "../node/views.ts";
import type { RegistryContext } from "./context.ts";
import { CycleState, TaskState } from "./enums.ts";
import { cyclesBefore, endsEarly, feeRunway } from "./fee-runway.ts";
import { learnFeeToken } from "./fee-token.ts";
import type { Row } from "./table.ts";
import { toMs, type View } from "./view.ts";

const REREAD_AFTER_MS = HOUR_MS;
/** Their calls fit one batch. Further owners wait for the next scan. */
const OWNERS_PER_SCAN = 40;
/** Learning the token takes two requests, and the wallets take one more. */
const LEAST_REQUESTS = 3;

/** Notes on each task when its owner's wallet will first fail to pay. A node's fault here does not fail the scan. */
export async function reviewWallets(registry: RegistryContext, view: View): Promise<void> {
  const { table, context, reader } = registry;
  const nowMs = context.clock.nowMs();
  const stale = new Set<Address>();
  for (const { owner, notes } of table.rows.values())
    if (nowMs - (notes.walletReadAtMs ?? 0) >= REREAD_AFTER_MS) stale.add(owner);
  const calls = reader.node.callsLeft(context.budget.keptBy("scan") + LEAST_REQUESTS - 1);
  const owners = [...stale].slice(0, Math.max(0, Math.min(OWNERS_PER_SCAN, Math.floor(calls / 2) - 1)));
  if (owners.length === 0) return;
  try {
    const token = await learnFeeToken(registry);
    // In a transition, some of a wallet's tasks have paid for the coming cycle and some have not.
    if (view.cycleState !== CycleState.STARTED) return;
    if (token) await noteRunways(registry, view, token.address, owners);
  } catch (error) {
    if (!(error instanceof NodeFault)) throw error;
    context.log("wallet_check_failed", { reason: context.clean(messageOf(error)) });
  }
  for (const { owner, notes } of table.rows.values())
    if (owners.includes(owner)) notes.walletReadAtMs = nowMs;
  table.save();
}

async function noteRunways(
  registry: RegistryContext,
  view: View,
  token: Address,
  owners: Address[],
): Promise<void> {
  const { address, table, reader } = registry;
  const nextStartSecs = max(view.cycleEndTime, view.time);
  const cycleSecs = max(1n, view.cycleEndTime - view.cycleStartTime);
  const cyclesLeftOf = (row: Row) => cyclesBefore(BigInt(row.expiryMs / SECOND_MS), nextStartSecs, cycleSecs);
  const paying = [...table.rows.values()].filter(
    (row) => !row.isSystem && row.state !== TaskState.CANCELLED && cyclesLeftOf(row) !== 0n,
  );
  const allGas = max(1n, sum(paying.map(({ maxGas }) => BigInt(maxGas))));
  const feeOf = (gas: bigint) =>
    readWord(
      address,
      encodeFunctionData({
        abi: registryAbi,
        functionName: "estimateAutomationFeeWithCommittedOccupancy",
        args: [gas, allGas - gas],
      }),
    );
  const [leastFee, allFees, ...amounts] = await reader.node.all([
    feeOf(1n),
    feeOf(allGas),
    ...owners.flatMap((owner) => [
      getTokenBalance(token, owner),
      readWord(
        token,
        encodeFunctionData({ abi: erc20Abi, functionName: "allowance", args: [owner, address] }),
      ),
    ]),
  ]);
  if (leastFee === null || allFees === null) return;

  // A fee is in proportion to a task's gas, above a floor.
  const chargeOf = (row: Row) => ({
    feePerCycle: max(leastFee, (allFees * BigInt(row.maxGas)) / allGas),
    cyclesLeft: cyclesLeftOf(row),
  });
  const byOwner = Map.groupBy(paying, ({ owner }) => owner);
  for (const [index, owner] of owners.entries()) {
    const [balance, allowance] = amounts.slice(2 * index);
    if (typeof balance !== "bigint" || typeof allowance !== "bigint") continue;
    const rows = byOwner.get(owner) ?? [];
    const runway = feeRunway(rows.map(chargeOf), min(balance, allowance));
    const endMs = toMs(nextStartSecs + (runway?.cycles ?? 0n) * cycleSecs);
    for (const row of rows)
      row.notes.feesEndMs = endsEarly(runway, chargeOf(row))
        ? Math.min(endMs, Number.MAX_SAFE_INTEGER)
        : undefined;
  }
}

/** How long until the task is dropped for want of fees. Undefined if its owner's wallet outlasts it. */
export function feeRunwayMs({ table }: RegistryContext, { notes, state }: Row): number | undefined {
  if (notes.feesEndMs === undefined || state === TaskState.CANCELLED) return undefined;
  return Math.max(0, notes.feesEndMs - table.chainNowMs());
}
