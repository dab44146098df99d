// Reading tasks, and trying their calls.
import {
  type Address,
  type ContractFunctionReturnType,
  type Hex,
  isAddressEqual,
  maxUint128,
  zeroAddress,
} from "viem";
import type { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { max } from "../../keeper/core/bigints.ts";
import type { Connection } from "./connection.ts";
import { estimateGas, revertDataOf } from "./node.ts";
import { revertInWords } from "./refusals.ts";
import type { Registry } from "./registry.ts";

export type TaskStatus = ContractFunctionReturnType<typeof registryAbi, "view", "getTaskStatus">;

const PAGE_SIZE = 200n;

export async function readTasks({ read, head }: Registry, owner?: Address): Promise<TaskStatus[]> {
  const tasks: TaskStatus[] = [];
  for (let position = 0n; ; ) {
    const page = await read.getTaskPage([position, PAGE_SIZE, head.timeSecs, head.baseFee, false]);
    tasks.push(...page.tasks.filter((task) => !owner || isAddressEqual(task.owner, owner)));
    if (page.nextPosition >= page.totalTasks) return tasks;
    if (page.nextPosition === position)
      throw new Error("the node gives a call too little gas to read one task. Use another");
    position = page.nextPosition;
  }
}

export async function readTask({ read, head }: Registry, id: bigint): Promise<TaskStatus | undefined> {
  return (await read.ifTaskExists([id])) ? read.getTaskStatus([id, head.timeSecs, head.baseFee]) : undefined;
}

/** What the call would do now, made by an owner's executor. */
export async function tryCall(
  { client, head }: Connection,
  executor: Address,
  { to, data, value }: { to: Address; data: Hex; value?: bigint },
): Promise<{ gas: bigint; failure?: undefined } | { gas?: undefined; failure: string }> {
  // The executor holds no coin: the registry hands it the value only for the call.
  const loan = [{ address: executor, balance: maxUint128 }];
  const call = { account: executor, to, data, value };
  // A transaction costs this much before its first opcode, and a call from the executor does not.
  const transactionGas = await client.estimateGas({ account: executor, to: zeroAddress });
  try {
    const unpriced = { ...call, stateOverride: value ? loan : undefined };
    const gas = await estimateGas(client, unpriced, { gasPrice: head.gasPrice, stateOverride: loan });
    return { gas: max(0n, gas - transactionGas) };
  } catch (error) {
    const reverted = revertDataOf(error);
    if (reverted === undefined) throw error;
    return { failure: revertInWords(reverted) };
  }
}
