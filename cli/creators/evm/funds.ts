// An owner's prepaid gas, and the tokens for cycle fees.
import { setTimeout as sleepMs } from "node:timers/promises";
import { encodeFunctionData } from "viem";
import { wrappedCoinAbi } from "../../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { formatAmount, parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { max, min } from "../../../keeper/core/bigints.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { printProgress } from "../../support/output.ts";
import type { SigningOptions } from "../options.ts";
import { counted } from "../proposal.ts";
import { cyclesCovered, isWrappedCoin, provide, readWallet } from "./fees.ts";
import { readHead } from "./node.ts";
import { openToSign, type Registry, registryCall, type Signer } from "./session.ts";
import { propose, type Step } from "./steps.ts";
import { readTasks } from "./tasks.ts";

const WITHDRAWAL_GAS = 60_000n;

export function depositStep(registry: Registry, value: bigint): Step {
  return {
    label: `prepay ${formatAmount(value, registry.network.coin)} of gas`,
    ...registryCall(registry, "depositGas"),
    value,
  };
}

export async function deposit(text: string | undefined, options: SigningOptions & { cycles?: number }) {
  if (text === undefined && !options.cycles)
    throw new BadInput("give an amount of gas to prepay, or --cycles for the fees, or both");
  const session = await openToSign(options);
  const { account, network, token } = session;
  const amount = text === undefined ? undefined : parseAmount(text, network.coin);
  const [before, gas] = await Promise.all([readWallet(session, account.address), readGas(session)]);
  const needed = BigInt(options.cycles ?? 0) * before.feePerCycle;
  const fees = await provide(session, before, needed);
  const steps = [...fees.steps, ...(amount === undefined ? [] : [depositStep(session, amount)])];
  const shortfall =
    needed > fees.wallet.balance &&
    `the wallet is ${formatAmount(needed - fees.wallet.balance, token)} short of that many cycles. Get more of the token at ${token.address}`;
  if (steps.length === 0)
    throw new BadInput(
      shortfall || "your wallet already holds and allows that many cycles' fees, so there is nothing to do",
    );

  const balance = gas.balance + (amount ?? 0n);
  const cycles = cyclesCovered(fees.wallet);
  await propose(options, session, {
    title: `Fund your tasks on ${network.name}`,
    rows: [
      ["Prepaid gas", `${formatAmount(balance, network.coin)} after this`],
      ["Gas runway", gas.maxCost > 0n && `at least ${counted(balance / gas.maxCost, "run")}`],
      ["Fee runway", cycles !== undefined && counted(cycles, "cycle")],
    ],
    facts: { gas_balance: balance, runway_cycles: cycles === undefined ? null : Number(cycles) },
    warnings: [shortfall],
    steps,
    outcome: () => ({ text: "Deposited." }),
  });
}

export async function withdraw(
  text: string | undefined,
  options: SigningOptions & { wait: boolean; unwrap?: boolean },
) {
  const session = await openToSign(options);
  const { account, network, head } = session;
  const gas = await readGas(session);
  // With no amount, a withdrawal that is under way is the one meant.
  const amount = text === undefined ? gas.withdrawing || gas.balance : parseAmount(text, network.coin);
  const coin = (value: bigint) => formatAmount(value, network.coin);
  const isRequested = amount === gas.withdrawing;
  const takes = amount > 0n && (options.wait || (isRequested && gas.unlockTime <= head.timeSecs));

  const steps = [
    ...(await claiming(session)),
    ...(options.unwrap ? await unwrapping(session) : []),
    ...(isRequested ? [] : [requesting(session, amount, gas.balance)]),
    ...(takes ? [taking(session)] : []),
  ];
  if (steps.length === 0)
    throw new BadInput(
      amount > 0n
        ? "the withdrawal's delay is not over. Run it again shortly"
        : `${account.address} has nothing to withdraw`,
    );

  await propose(options, session, {
    title: `Withdraw from the registry on ${network.name}`,
    rows: [["Prepaid gas", `${coin(max(0n, gas.balance - amount))} after this`]],
    facts: { amount, withdrawn: takes },
    warnings: [
      gas.balance - amount < gas.maxCost && "what is left does not cover a run, so your tasks will stop",
    ],
    steps,
    outcome: () => ({
      text: takes || amount === 0n ? "Done." : "Asked for. Run this again in a minute, to take it.",
    }),
  });
}

/** The result includes the cost of the owner's costliest run. */
async function readGas(session: Registry & Signer) {
  const { address } = session.account;
  const [gas, tasks] = await Promise.all([
    session.read.getGasAccount([address]),
    readTasks(session, address),
  ]);
  return { ...gas, maxCost: max(0n, ...tasks.map(({ maxCost }) => maxCost)) };
}

function requesting(registry: Registry, amount: bigint, prepaid: bigint): Step {
  const coin = (value: bigint) => formatAmount(value, registry.network.coin);
  return {
    label: amount > 0n ? `ask for ${coin(amount)} of prepaid gas` : "call off the withdrawal",
    ...registryCall(registry, "requestGasWithdrawal", amount),
    explanations: {
      InsufficientBalance: `you have only ${coin(prepaid)} prepaid. Give less, or leave the amount out`,
    },
  };
}

function taking(session: Registry & Signer): Step {
  return {
    label: "take it, once the delay is over",
    ...registryCall(session, "withdrawGas", session.account.address),
    gasIfBlocked: WITHDRAWAL_GAS,
    wait: () => waitForUnlock(session),
  };
}

async function claiming(session: Registry & Signer): Promise<Step[]> {
  const { address } = session.account;
  const unclaimed = await session.read.getUnclaimedRefund([address]);
  const label = `claim ${formatAmount(unclaimed, session.token)} of refunds`;
  return unclaimed > 0n ? [{ label, ...registryCall(session, "claimRefund", address) }] : [];
}

async function unwrapping(session: Registry & Signer): Promise<Step[]> {
  const { token, account } = session;
  if (!(await isWrappedCoin(session)))
    throw new BadInput(`${token.symbol} is not a wrapped coin. Leave out --unwrap`);
  const { balance, allowance, feePerCycle } = await readWallet(session, account.address);
  const spare = feePerCycle > 0n ? balance - min(balance, allowance) : balance;
  const data = encodeFunctionData({ abi: wrappedCoinAbi, functionName: "withdraw", args: [spare] });
  return spare > 0n ? [{ label: `unwrap ${formatAmount(spare, token)}`, to: token.address, data }] : [];
}

async function waitForUnlock({ client, read, account }: Registry & Signer): Promise<void> {
  const { unlockTime } = await read.getGasAccount([account.address]);
  let head = await readHead(client);
  if (head.timeSecs <= unlockTime)
    printProgress(
      `Waiting ${BigInt(unlockTime) - head.timeSecs + 1n} s. If you stop here, run this again later…`,
    );
  while (head.timeSecs <= unlockTime) {
    await sleepMs(SECOND_MS);
    head = await readHead(client);
  }
}
