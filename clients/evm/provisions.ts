// What a new task needs in its owner's wallet, and prepaid to the registry.
import { cyclesBefore, endsEarly, feesFor } from "../../keeper/chains/evm/registry/fee-runway.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max, min } from "../../keeper/core/bigints.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { problem, Refusal } from "../problem.ts";
import { roundedUp } from "../words.ts";
import { signerOf } from "./connection.ts";
import { provide, readWallet, runwayOf } from "./fees.ts";
import { depositStep } from "./funds.ts";
import type { Registry } from "./registry.ts";
import type { NewTask, Request } from "./request.ts";
import type { Settings } from "./settings.ts";

const DEFAULT_RUNS = 100n;
/** How far ahead the fees of a task with no expiry are provided. */
const ENDLESS_HORIZON_SECS = 30n * 86_400n;
/** The most that the registry bills beyond a task's own gas. An owner's balance must cover it. */
const MAX_OVERHEAD_GAS = 150_000n;

export async function provideFees(
  registry: Registry,
  { config }: Settings,
  request: Request,
  startSecs: bigint,
  task: NewTask,
) {
  const { token, head } = registry;
  const owner = signerOf(registry).address;
  const [before, feePerCycle, startFee] = await Promise.all([
    readWallet(registry, owner),
    registry.read.estimateAutomationFee([request.gas]),
    task.startNow ? registry.read.estimateStartFee([request.gas, request.expirySecs]) : 0n,
  ]);
  const cycleSecs = config.cycleDurationSecs;
  const charge = { feePerCycle, cyclesLeft: cyclesBefore(request.expirySecs, startSecs, cycleSecs) };
  // The owner's other tasks draw on the same wallet.
  const charges = [...before.charges, charge];
  const lifeSecs = request.expirySecs > 0n ? request.expirySecs - head.timeSecs : ENDLESS_HORIZON_SECS;
  const cycles = task.cycles ? BigInt(task.cycles) : max(0n, lifeSecs) / cycleSecs + 1n;
  const upFront = config.flatRegistrationFeeWei + request.feeCap + startFee;
  const { steps, wallet } = await provide(registry, before, upFront + feesFor(charges, cycles));
  const least = upFront + feesFor(charges, 1n);
  if (wallet.balance < least) {
    throw new Refusal(
      "TooFewTokens",
      `${owner} has ${formatAmount(wallet.balance, token)}, and needs ${formatAmount(least, token)} to register and pay for one cycle. Get more of the token at ${token.address}`,
    );
  }
  const runway = runwayOf({
    balance: wallet.balance - upFront,
    allowance: wallet.allowance - upFront,
    charges,
  });
  return {
    steps,
    fees: {
      registrationFee: config.flatRegistrationFeeWei,
      deposit: request.feeCap,
      startFee,
      feePerCycle,
      cycleSecs,
      runway,
    },
    warning:
      endsEarly(runway, charge) &&
      problem("FeeRunwayEnds", "when the fee runway ends, the task is dropped and its deposit is lost"),
  };
}

export async function provideGas(
  registry: Registry,
  { terms }: Settings,
  request: Request,
  startSecs: bigint,
  task: NewTask,
) {
  const price = min(registry.head.baseFee + terms.maxTipWei, request.gasPriceCap);
  const payment =
    ((request.gas + MAX_OVERHEAD_GAS) * price * BigInt(10_000 + terms.premiumBps)) / 10_000n +
    terms.flatPremiumWei;
  // The registry pays for a system task's gas.
  const maxCostPerRun = request.call.value + (task.system ? 0n : payment);
  if (maxCostPerRun === 0n) return { steps: [] };
  const { balance, withdrawing } = await registry.read.getGasAccount([signerOf(registry).address]);
  const prepaid = max(0n, balance - withdrawing);
  const runs = task.runs === undefined ? ticksWithin(request, startSecs, DEFAULT_RUNS) : BigInt(task.runs);
  const deposit = roundedUp(max(0n, runs * maxCostPerRun - prepaid));
  const gasBalance = prepaid + deposit;
  return {
    steps: deposit > 0n ? [depositStep(registry, deposit)] : [],
    prepaid: { maxCostPerRun, gasBalance, runwayRuns: gasBalance / maxCostPerRun },
  };
}

/** Counts no further than `most`, which is also the answer for a task with no schedule or no end. */
function ticksWithin({ schedule, expirySecs }: Request, startSecs: bigint, most: bigint): bigint {
  if (!schedule || expirySecs === 0n) return most;
  // The first tick may have passed by the time that the task starts, and still runs.
  let ticks = 1n;
  for (
    let timeMs = schedule.after(Number(startSecs) * SECOND_MS);
    ticks < most && timeMs < Number(expirySecs) * SECOND_MS;
    ticks++
  ) {
    timeMs = schedule.after(timeMs);
  }
  return ticks;
}
