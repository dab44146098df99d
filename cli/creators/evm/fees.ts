// Cycle fees are drawn from the owner's wallet as each cycle starts. One that cannot be drawn
// ends the task and forfeits its deposit, so the wallet must hold and allow them ahead.
import { type Address, encodeFunctionData, erc20Abi, getContract } from "viem";
import { wrappedCoinAbi } from "../../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { wrappedCoinBytecode } from "../../../contracts/evm/artifacts/wrapped-coin-bytecode.ts";
import { TaskState, TaskType } from "../../../keeper/chains/evm/registry/enums.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { max, min, sum } from "../../../keeper/core/bigints.ts";
import type { Registry, Signer } from "./session.ts";
import type { Step } from "./steps.ts";
import { readTasks } from "./tasks.ts";

const APPROVAL_GAS = 60_000n;

export interface Wallet {
  balance: bigint;
  allowance: bigint;
  /** What all of the owner's tasks cost each cycle, at today's rate. */
  feePerCycle: bigint;
}

export async function readWallet(registry: Registry, owner: Address): Promise<Wallet> {
  const { read } = getContract({ address: registry.token.address, abi: erc20Abi, client: registry.client });
  const [balance, allowance, tasks, committed] = await Promise.all([
    read.balanceOf([owner]),
    read.allowance([owner, registry.address]),
    readTasks(registry, owner),
    registry.read.getGasCommittedForNextCycle(),
  ]);
  const paying = tasks.filter(
    (task) => task.taskType === TaskType.UST && task.taskState !== TaskState.CANCELLED,
  );
  const gas = sum(paying.map(({ maxGasAmount }) => BigInt(maxGasAmount)));
  // The estimate adds the gas that it is asked about, which is already committed.
  const feePerCycle = await registry.read.estimateAutomationFeeWithCommittedOccupancy([
    gas,
    max(0n, committed - gas),
  ]);
  return { balance, allowance, feePerCycle };
}

/** Undefined when cycles are free. */
export function cyclesCovered({ balance, allowance, feePerCycle }: Wallet): bigint | undefined {
  return feePerCycle > 0n ? min(balance, allowance) / feePerCycle : undefined;
}

/** The steps that wrap and approve enough for the registry to draw this much, and the wallet after them. */
export async function provide(session: Registry & Signer, wallet: Wallet, needed: bigint) {
  const { token, network } = session;
  const wrapped = wallet.balance < needed && (await isWrappedCoin(session)) ? needed - wallet.balance : 0n;
  const approval = (amount: bigint, gasIfBlocked?: bigint): Step => ({
    label: `approve ${formatAmount(amount, token)} for the registry`,
    to: token.address,
    data: encodeFunctionData({ abi: erc20Abi, functionName: "approve", args: [session.address, amount] }),
    gasIfBlocked,
  });
  const steps: Step[] = [];
  if (wrapped > 0n)
    steps.push({
      label: `wrap ${formatAmount(wrapped, network.coin)}`,
      ...wrapping(session),
      value: wrapped,
    });
  if (wallet.allowance < needed) {
    const mustReset = wallet.allowance > 0n && !(await passes(session, approval(needed)));
    // Some tokens, USDT among them, change an allowance only by way of zero.
    steps.push(...(mustReset ? [approval(0n), approval(needed, APPROVAL_GAS)] : [approval(needed)]));
  }
  return {
    steps,
    wallet: { ...wallet, balance: wallet.balance + wrapped, allowance: max(wallet.allowance, needed) },
  };
}

/** Wrapping is simulated first, since a token with a payable fallback would keep the coin and mint nothing. */
export async function isWrappedCoin(session: Registry & Signer): Promise<boolean> {
  const { client, token, account } = session;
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
      calls: [balance, { ...wrapping(session), value: 1n }, balance],
    })
    .catch(() => undefined);
  const [before, , after] = trial?.results ?? [];
  return before?.result !== undefined && after?.result === before.result + 1n;
}

function wrapping({ token }: Registry) {
  return { to: token.address, data: encodeFunctionData({ abi: wrappedCoinAbi, functionName: "deposit" }) };
}

function passes({ client, account }: Registry & Signer, { to, data }: Step): Promise<boolean> {
  return client.call({ account: account.address, to, data }).then(
    () => true,
    () => false,
  );
}
