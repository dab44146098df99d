// Whether the registry will pay a keeper back for taking it into its next cycle.
import { decodeFunctionResult, encodeFunctionData, erc20Abi } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { formatAmount } from "../../../core/amount.ts";
import { max, min } from "../../../core/bigints.ts";
import type { UnsentFailure } from "../../../core/ports/work.ts";
import { dataFee } from "../pricing.ts";
import type { RegistryContext } from "./context.ts";
import { CycleState } from "./enums.ts";
import { FIXED_GAS, MARGIN_GAS, transitionGas } from "./transition-gas.ts";
import { answerOf, callViews, type View } from "./view.ts";

const BOOKS = ["getKeeperTerms", "getTotalLockedBalance", "getCycleLockedFees", "feeToken"] as const;

/**
 * Why the rest of the transition would lose money, if it would. It is judged as a whole, so that the keeper
 * does not end a cycle and then leave the registry between two. One unit of the fee token counts as one wei.
 */
export async function whyCycleLoses(
  registry: RegistryContext,
  view: View,
): Promise<UnsentFailure | undefined> {
  const { terms, earnedFees } = await readBooks(registry, view);
  const { price } = view.head;
  const [next = 0n] = view.toProcess;
  const tasks =
    Number(view.totalTasks) - [...registry.table.rows.keys()].filter((id) => BigInt(id) < next).length;
  const steps = view.cycleState === CycleState.STARTED ? 2n : 1n;
  const gas = transitionGas(tasks) - (steps === 2n ? 0n : FIXED_GAS / 2n);

  const feeNeeded = gas * price.gasPrice + steps * dataFee(price, "0x");
  const repaidPrice = min(price.gasPrice, (price.baseFee ?? 0n) + terms.maxTipWei);
  const reward = min(
    (gas + (steps * MARGIN_GAS) / 2n) * repaidPrice + steps * terms.flatPremiumWei,
    (BigInt(tasks) + steps - 1n) * terms.maxRewardPerTask,
    terms.maxRewardPerCycle,
    earnedFees,
  );
  if (reward >= feeNeeded) return undefined;
  const [pays, costs] = [reward, feeNeeded].map((amount) => formatAmount(amount, registry.config.coin));
  const reason = `the cycle's work pays about ${pays} and costs about ${costs}, and only_paid_cycles is set`;
  return { kind: "unprofitable", cause: "task", reason, feeNeeded };
}

/** `earnedFees` is what rewards can come from by the transition's end. A suspension refunds the cycle's fees. */
async function readBooks(registry: RegistryContext, { cycleState }: View) {
  const replies = await callViews(
    registry,
    BOOKS.map((functionName) => encodeFunctionData({ abi, functionName })),
  );
  const [terms, locked, cycleFees, token] = [
    answerOf(registry, replies[0], (data) => decodeFunctionResult({ abi, functionName: BOOKS[0], data })),
    answerOf(registry, replies[1], (data) => decodeFunctionResult({ abi, functionName: BOOKS[1], data })),
    answerOf(registry, replies[2], (data) => decodeFunctionResult({ abi, functionName: BOOKS[2], data })),
    answerOf(registry, replies[3], (data) => decodeFunctionResult({ abi, functionName: BOOKS[3], data })),
  ];
  const balanceOf = { abi: erc20Abi, functionName: "balanceOf", args: [registry.address] } as const;
  const [reply] = await callViews(registry, [encodeFunctionData(balanceOf)], token);
  const balance = answerOf(registry, reply, (data) => decodeFunctionResult({ ...balanceOf, data }));
  const unlocking = cycleState === CycleState.SUSPENDED ? 0n : cycleFees;
  return {
    terms,
    earnedFees: max(0n, balance - locked + unlocking),
  };
}
