// Cycle fees are drawn from the owner's wallet as each cycle starts, so the wallet must hold and allow them ahead.
import { type Address, encodeFunctionData, erc20Abi, getContract } from "viem";
import { wrappedCoinAbi } from "../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { wrappedCoinBytecode } from "../../contracts/evm/artifacts/wrapped-coin-bytecode.ts";
import { TaskState, TaskType } from "../../keeper/chains/evm/registry/enums.ts";
import {
  type Charge,
  cyclesBefore,
  type FeeRunway,
  feeRunway,
} from "../../keeper/chains/evm/registry/fee-runway.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max, min } from "../../keeper/core/bigints.ts";
import { signerOf } from "./connection.ts";
import type { Registry } from "./registry.ts";
import type { Step } from "./steps.ts";
import { readTasks } from "./tasks.ts";

const APPROVAL_GAS = 60_000n;

export interface Wallet {
  balance: bigint;
  allowance: bigint;
  /** What each of the owner's tasks will take, at today's rate. */
  charges: (Charge & { id?: bigint })[];
}

export async function readWallet(registry: Registry, owner: Address): Promise<Wallet> {
  const { read } = getContract({ address: registry.token.address, abi: erc20Abi, client: registry.client });
  const [balance, allowance, charges] = await Promise.all([
    read.balanceOf([owner]),
    read.allowance([owner, registry.address]),
    readCharges(registry, owner),
  ]);
  return { balance, allowance, charges };
}

async function readCharges(registry: Registry, owner: Address): Promise<Wallet["charges"]> {
  const { read, head } = registry;
  const [tasks, committed, [, startSecs, cycleSecs]] = await Promise.all([
    readTasks(registry, owner),
    read.getGasCommittedForNextCycle(),
    read.getCycleInfo(),
  ]);
  const paying = tasks.filter(
    (task) => task.taskType === TaskType.UST && task.taskState !== TaskState.CANCELLED,
  );
  const nextStartSecs = max(startSecs + cycleSecs, head.timeSecs);
  const charges: Wallet["charges"] = [];
  for (const [gas, alike] of Map.groupBy(paying, ({ maxGasAmount }) => BigInt(maxGasAmount))) {
    // The estimate adds the gas that it is asked about, which is already committed.
    const feePerCycle = await read.estimateAutomationFeeWithCommittedOccupancy([
      gas,
      max(0n, committed - gas),
    ]);
    for (const { taskIndex: id, expiryTime } of alike)
      charges.push({ id, feePerCycle, cyclesLeft: cyclesBefore(expiryTime, nextStartSecs, cycleSecs) });
  }
  return charges;
}

export function runwayOf({ balance, allowance, charges }: Wallet): FeeRunway | undefined {
  return feeRunway(charges, min(balance, allowance));
}

/** The steps that wrap and approve enough for the registry to draw this much, and the wallet after them. */
export async function provide(registry: Registry, wallet: Wallet, needed: bigint) {
  const { token, coin } = registry;
  const wrapped = wallet.balance < needed && (await isWrappedCoin(registry)) ? needed - wallet.balance : 0n;
  const approval = (amount: bigint, gasIfBlocked?: bigint): Step => ({
    label: `approve ${formatAmount(amount, token)} for the registry`,
    to: token.address,
    data: encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [registry.address, amount] }),
    gasIfBlocked,
  });
  const steps: Step[] = [];
  if (wrapped > 0n)
    steps.push({
      label: `wrap ${formatAmount(wrapped, coin)}`,
      ...wrapping(registry),
      value: wrapped,
    });
  if (wallet.allowance < needed) {
    const mustReset = wallet.allowance > 0n && !(await passes(registry, approval(needed)));
    // Some tokens, USDT among them, change an allowance only by way of zero.
    steps.push(...(mustReset ? [approval(0n), approval(needed, APPROVAL_GAS)] : [approval(needed)]));
  }
  return {
    steps,
    wallet: { ...wallet, balance: wallet.balance + wrapped, allowance: max(wallet.allowance, needed) },
  };
}

/** Wrapping is simulated first, since a token with a payable fallback would keep the coin and mint nothing. */
export async function isWrappedCoin(registry: Registry): Promise<boolean> {
  const { client, token } = registry;
  const account = signerOf(registry);
  const code = await client.getCode(token);
  if (code && code.length > wrappedCoinBytecode.length / 2 && wrappedCoinBytecode.includes(code.slice(2)))
    return true;
  const balance = {
    to: token.address,
    abi: erc20Abi,
    functionName: "balanceOf",
    args: [account.address],
  } as const;
  const trial = await client
    .simulateCalls({
      account: account.address,
      calls: [balance, { ...wrapping(registry), value: 1n }, balance],
    })
    .catch(() => undefined);
  const [before, , after] = trial?.results ?? [];
  return before?.result !== undefined && after?.result === before.result + 1n;
}

function wrapping({ token }: Registry) {
  return { to: token.address, data: encodeFunctionData({ abi: wrappedCoinAbi, functionName: "deposit" }) };
}

function passes(registry: Registry, { to, data }: Step): Promise<boolean> {
  return registry.client.call({ account: signerOf(registry).address, to, data }).then(
    () => true,
    () => false,
  );
}
