// An owner's prepaid gas, and the tokens for cycle fees.
import { encodeFunctionData } from "viem";
import { wrappedCoinAbi } from "../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { feesFor } from "../../keeper/chains/evm/registry/fee-runway.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max, min } from "../../keeper/core/bigints.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { problem, Refusal } from "../problem.ts";
import { signerOf } from "./connection.ts";
import { isWrappedCoin, provide, readWallet, runwayOf } from "./fees.ts";
import { readHead } from "./node.ts";
import { type Registry, registryCall } from "./registry.ts";
import { planSteps, type Step } from "./steps.ts";
import { readTasks } from "./tasks.ts";

const WITHDRAWAL_GAS = 60_000n;

export interface Deposit {
  /** Coin to prepay for the gas of all the signer's tasks, in wei. */
  amount?: bigint;
  /** Wraps and approves what is missing for this many cycles' fees. */
  cycles?: number;
}

export interface Withdrawal {
  /** In wei. By default it is the withdrawal that is under way, or else all the prepaid gas. */
  amount?: bigint;
  /** With false, `send` only starts the registry's delay, and a later withdrawal takes the coin. */
  wait?: boolean;
  /** Also turns wrapped coin back, except what the signer's tasks may draw. */
  unwrap?: boolean;
}

export function depositStep(registry: Registry, value: bigint): Step {
  return {
    label: `prepay ${formatAmount(value, registry.coin)} of gas`,
    ...registryCall(registry, "depositGas"),
    value,
  };
}

export async function planDeposit(registry: Registry, { amount, cycles = 0 }: Deposit) {
  const { token } = registry;
  const [before, gas] = await Promise.all([
    readWallet(registry, signerOf(registry).address),
    readGas(registry),
  ]);
  const needed = feesFor(before.charges, BigInt(cycles));
  const fees = await provide(registry, before, needed);
  const steps = [...fees.steps, ...(amount === undefined ? [] : [depositStep(registry, amount)])];
  const shortfall =
    needed > fees.wallet.balance &&
    problem(
      "TooFewTokens",
      `the wallet is ${formatAmount(needed - fees.wallet.balance, token)} short of that many cycles. Get more of the token at ${token.address}`,
    );
  if (steps.length === 0) {
    if (shortfall) throw new Refusal(shortfall.code, shortfall.message);
    throw new Refusal(
      "NothingToDo",
      "your wallet already holds and allows that many cycles' fees, so there is nothing to do",
    );
  }
  const gasBalance = gas.balance + (amount ?? 0n);
  return {
    gasBalance,
    runwayRuns: gas.maxCost > 0n ? gasBalance / gas.maxCost : undefined,
    feeRunway: runwayOf(fees.wallet),
    ...(await planSteps(registry, steps, { warnings: [shortfall] })),
  };
}

export async function planWithdraw(registry: Registry, withdrawal: Withdrawal = {}) {
  const gas = await readGas(registry);
  const { amount = gas.withdrawing || gas.balance, wait = true, unwrap } = withdrawal;
  const isRequested = amount === gas.withdrawing;
  const takesCoin = amount > 0n && (wait || (isRequested && gas.unlockTime <= registry.head.timeSecs));
  const steps = [
    ...(await claiming(registry)),
    ...(unwrap ? await unwrapping(registry) : []),
    ...(isRequested ? [] : [requesting(registry, amount, gas.balance)]),
    ...(takesCoin ? [taking(registry)] : []),
  ];
  if (steps.length === 0) {
    throw amount > 0n
      ? new Refusal("WithdrawalNotReady", "the withdrawal's delay is not over. Try again shortly")
      : new Refusal("NothingToDo", `${signerOf(registry).address} has nothing to withdraw`);
  }
  const warnings = [
    gas.balance - amount < gas.maxCost &&
      problem("GasRunsOut", "what is left does not cover a run, so your tasks will stop"),
  ];
  const gasBalance = max(0n, gas.balance - amount);
  return { amount, takesCoin, gasBalance, ...(await planSteps(registry, steps, { warnings })) };
}

/** The result includes the cost of the owner's costliest run. */
async function readGas(registry: Registry) {
  const { address } = signerOf(registry);
  const [gas, tasks] = await Promise.all([
    registry.read.getGasAccount([address]),
    readTasks(registry, address),
  ]);
  return { ...gas, maxCost: max(0n, ...tasks.map(({ maxCost }) => maxCost)) };
}

function requesting(registry: Registry, amount: bigint, prepaid: bigint): Step {
  const coin = (value: bigint) => formatAmount(value, registry.coin);
  const tooMuch = `you have only ${coin(prepaid)} prepaid. Give less, or leave the amount out`;
  return {
    label: amount > 0n ? `ask for ${coin(amount)} of prepaid gas` : "call off the withdrawal",
    ...registryCall(registry, "requestGasWithdrawal", amount),
    explanations: { InsufficientBalance: problem("InsufficientBalance", tooMuch) },
  };
}

function taking(registry: Registry): Step {
  return {
    label: "take it, once the delay is over",
    ...registryCall(registry, "withdrawGas", signerOf(registry).address),
    gasUntilDue: WITHDRAWAL_GAS,
    wait: () => waitForUnlock(registry),
  };
}

async function claiming(registry: Registry): Promise<Step[]> {
  const { address } = signerOf(registry);
  const unclaimed = await registry.read.getUnclaimedRefund([address]);
  const label = `claim ${formatAmount(unclaimed, registry.token)} of refunds`;
  return unclaimed > 0n ? [{ label, ...registryCall(registry, "claimRefund", address) }] : [];
}

async function unwrapping(registry: Registry): Promise<Step[]> {
  const { token } = registry;
  if (!(await isWrappedCoin(registry)))
    throw new Refusal("NotWrappedCoin", `${token.symbol} is not a wrapped coin`);
  const wallet = await readWallet(registry, signerOf(registry).address);
  const spare = wallet.balance - (runwayOf(wallet) ? min(wallet.balance, wallet.allowance) : 0n);
  const data = encodeFunctionData({ abi: wrappedCoinAbi, functionName: "withdraw", args: [spare] });
  return spare > 0n ? [{ label: `unwrap ${formatAmount(spare, token)}`, to: token.address, data }] : [];
}

async function waitForUnlock(registry: Registry): Promise<void> {
  const { client, read, onProgress } = registry;
  const { unlockTime } = await read.getGasAccount([signerOf(registry).address]);
  let head = await readHead(client);
  if (head.timeSecs <= unlockTime)
    onProgress?.(
      `Waiting ${BigInt(unlockTime) - head.timeSecs + 1n} s. If you stop here, withdraw again later…`,
    );
  while (head.timeSecs <= unlockTime) {
    await new Promise((resolve) => setTimeout(resolve, SECOND_MS));
    head = await readHead(client);
  }
}
