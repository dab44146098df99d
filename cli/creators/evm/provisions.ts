import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { max, min } from "../../../keeper/core/bigints.ts";
import type { Coin } from "../../../keeper/core/settings.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { counted, type Row } from "../proposal.ts";
import { cyclesCovered, provide, readWallet } from "./fees.ts";
import { depositStep } from "./funds.ts";
import type { Settings } from "./params.ts";
import type { RegisterOptions, Request } from "./request.ts";
import type { Registry, Signer } from "./session.ts";
import { roundedUp } from "./steps.ts";
import { secondsInWords } from "./words.ts";

const DEFAULT_RUNS = 100n;
/** How far ahead the fees of a task with no expiry are provided. */
const ENDLESS_HORIZON_SECS = 30n * 86_400n;
/** The most that the registry bills beyond a task's own gas. An owner's balance must cover it. */
const MAX_OVERHEAD_GAS = 150_000n;

export async function planFees(
  session: Registry & Signer,
  { config }: Settings,
  request: Request,
  options: RegisterOptions,
) {
  const { token, head, account } = session;
  const [before, fee] = await Promise.all([
    readWallet(session, account.address),
    session.read.estimateAutomationFee([request.gas]),
  ]);
  const lifeSecs = request.expirySecs > 0n ? request.expirySecs - head.timeSecs : ENDLESS_HORIZON_SECS;
  const cycles = options.cycles ? BigInt(options.cycles) : max(0n, lifeSecs) / config.cycleDurationSecs + 1n;
  const upFront = config.flatRegistrationFeeWei + request.feeCap;
  // The owner's other tasks draw on the same wallet.
  const feePerCycle = before.feePerCycle + fee;
  const { steps, wallet } = await provide(session, before, upFront + cycles * feePerCycle);
  const tokens = (amount: bigint) => formatAmount(amount, token);
  if (wallet.balance < upFront + feePerCycle) {
    throw new BadInput(
      `${account.address} has ${tokens(wallet.balance)}, and needs ${tokens(upFront + feePerCycle)} to register and pay for one cycle. Get more of the token at ${token.address}`,
    );
  }
  const covered = cyclesCovered({
    balance: wallet.balance - upFront,
    allowance: wallet.allowance - upFront,
    feePerCycle,
  });
  const runsOut =
    covered !== undefined && (request.expirySecs === 0n || covered * config.cycleDurationSecs < lifeSecs);
  return {
    steps,
    rows: feeRows(token, config, request.feeCap, fee, covered),
    facts: {
      registration_fee: config.flatRegistrationFeeWei,
      deposit: request.feeCap,
      fee_per_cycle: fee,
      runway_cycles: covered === undefined ? null : Number(covered),
    },
    warning:
      runsOut &&
      "when the fee runway ends, the task is dropped and its deposit is lost. Extend it with `edgekeeper task deposit --cycles N`",
  };
}

export async function planGas(
  session: Registry & Signer,
  { terms }: Settings,
  request: Request,
  startSecs: bigint,
  options: RegisterOptions,
) {
  const { head, account, network } = session;
  const price = min(head.baseFee + terms.maxTipWei, request.gasPriceCap);
  const payment =
    ((request.gas + MAX_OVERHEAD_GAS) * price * BigInt(10_000 + terms.premiumBps)) / 10_000n +
    terms.flatPremiumWei;
  // The registry pays for a system task's gas.
  const maxCost = request.value + (options.system ? 0n : payment);
  if (maxCost === 0n) return { steps: [], rows: [], facts: {} };
  const { balance, withdrawing } = await session.read.getGasAccount([account.address]);
  const prepaid = max(0n, balance - withdrawing);
  const runs =
    options.runs === undefined ? ticksWithin(request, startSecs, DEFAULT_RUNS) : BigInt(options.runs);
  const deposit = roundedUp(max(0n, runs * maxCost - prepaid));
  const runway = (prepaid + deposit) / maxCost;
  const coin = (amount: bigint) => formatAmount(amount, network.coin);
  const rows: Row[] = [
    ["Each run", `at most ${coin(roundedUp(maxCost))} at today's gas price`],
    [
      "Gas runway",
      `at least ${counted(runway, "run")}, from ${coin(prepaid + deposit)} that all your tasks share`,
    ],
  ];
  return {
    steps: deposit > 0n ? [depositStep(session, deposit)] : [],
    rows,
    facts: { max_cost_per_run: maxCost, runway_runs: Number(runway) },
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

function feeRows(
  token: Coin,
  config: Settings["config"],
  feeCap: bigint,
  fee: bigint,
  covered?: bigint,
): Row[] {
  const tokens = (amount: bigint) => formatAmount(amount, token);
  return [
    [
      "Fees",
      `${tokens(config.flatRegistrationFeeWei)} once, then about ${tokens(roundedUp(fee))} each cycle of ${secondsInWords(config.cycleDurationSecs)}`,
    ],
    ["Deposit", `${tokens(feeCap)}, which is also the most that a cycle may cost`],
    [
      "Fee runway",
      covered !== undefined &&
        `${counted(covered, "cycle")} for all your tasks, about ${secondsInWords(covered * config.cycleDurationSecs)}`,
    ],
  ];
}
