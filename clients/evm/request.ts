// From what a creator says about a task to what the registry is asked for.
import { type Address, maxUint64, maxUint128, pad } from "viem";
import { MEASURE_NEW_SLOT } from "../../keeper/chains/evm/simulation/new-slot.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max, min } from "../../keeper/core/bigints.ts";
import { cronSchedule } from "../../keeper/core/schedule.ts";
import type { Recurring } from "../../keeper/core/settings.ts";
import type { Warnings } from "../plan.ts";
import { type Problem, problem, Refusal } from "../problem.ts";
import { roundedUp } from "../words.ts";
import { type Call, type EncodedCall, encodeCall } from "./calls.ts";
import { insistOnUpdates, type Registry, unlessAbsent } from "./registry.ts";
import type { Settings } from "./settings.ts";
import { tryCall } from "./tasks.ts";

/** A task needs `cron`, `when` or both. Everything else has a default that suits the chain today. */
export interface NewTask {
  /** Its `value` comes out of the owner's prepaid gas. */
  call: Call;
  /** A schedule in UTC, such as `0 9 * * mon-fri` or `@hourly`. */
  cron?: string;
  /** A view that returns a bool. With `cron`, a tick waits until it is true. */
  when?: Call;
  /** By the chain's clock. A task with `cron` never expires by default, and any other lasts as long as it may. */
  expires?: { atSecs: bigint } | { inSecs: bigint };
  /** The most gas for one run. By default it comes from a simulation. */
  gas?: bigint;
  /** In wei. The task waits while the base fee is higher. */
  gasPriceCap?: bigint;
  /** The most that one cycle may cost, in the fee token. It is also the deposit, and by default a full registry's fee. */
  feeCap?: bigint;
  /** How long after its time a tick may still run, from 60. By default a tick waits for as long as it takes. */
  deadlineSecs?: number;
  /** Pays for the rest of this cycle, so that the task need not wait for the next. */
  startNow?: boolean;
  /** Has gas prepaid for this many runs. */
  runs?: number;
  /** Has fees held and approved for this many cycles. */
  cycles?: number;
  /** Makes it a system task, which only an authorized account may register. */
  system?: boolean;
  /** A system task's place in a block. Lower runs first. */
  priority?: number;
  /** Registers the task although its call fails now. */
  force?: boolean;
}

export interface Request {
  call: EncodedCall;
  when?: EncodedCall;
  schedule?: Recurring;
  gas: bigint;
  gasPriceCap: bigint;
  feeCap: bigint;
  /** 0 for never. */
  expirySecs: bigint;
  warnings: Warnings;
}

/** Room for a run that writes more than the simulated one did: two new storage slots, and at least this. */
const SPARE_SLOTS = 2n;
const MIN_SPARE_GAS = 50_000n;
const GAS_IF_UNKNOWN = 500_000n;
/** With the default congestion settings, a full registry's fee is 11.4 times an empty one's. */
const FEE_CAP_HEADROOM = { least: 2n, most: 12n };
const GAS_PRICE_HEADROOM = 10n;
/** The registry admits a task only if its flat premium is worth at most this much gas, at the task's cap. */
const MAX_FLAT_PREMIUM_GAS = 100_000n;
/** The block that takes the task may be stamped a little before the clock that we read. */
const EXPIRY_MARGIN_SECS = 60n;
const MAX_DEFAULT_SECS = 365n * 86_400n;

export async function completeRequest(
  registry: Registry,
  settings: Settings,
  executor: Address,
  task: NewTask,
): Promise<Request> {
  if (task.cron === undefined && !task.when)
    throw new Refusal("NoTrigger", "a task needs a schedule, a predicate or both");
  if (task.system && task.cron !== undefined)
    throw new Refusal("NoTrigger", "a system task takes a predicate, and no schedule");
  if (task.system && (task.startNow || task.deadlineSecs))
    throw new Refusal(
      "UnsupportedTaskOperation",
      "a system task can neither start early nor have a deadline",
    );
  if (task.startNow) insistOnUpdates(registry, "start a task early");
  if (task.deadlineSecs) insistOnUpdates(registry, "give a tick a deadline");
  const [call, when] = [encodeCall(task.call), task.when && encodeCall(task.when)];
  const schedule = task.cron === undefined ? undefined : cronSchedule(task.cron);
  const sized = await sizeGas(registry, executor, { call, when }, task);
  const roomyPrice = max(roundedUp(registry.head.gasPrice * GAS_PRICE_HEADROOM), leastGasPriceCap(settings));
  const { feeCap, warning } = await chooseFeeCap(registry, sized.gas, task.feeCap);
  return {
    ...{ call, when, schedule, gas: sized.gas, feeCap },
    gasPriceCap: task.gasPriceCap ?? roomyPrice,
    expirySecs: expiryOf(registry, settings, task),
    warnings: [sized.warning, !task.system && warning],
  };
}

/** A task is dropped when a cycle's fee passes its cap, and strangers can raise that fee by filling the registry. */
export async function chooseFeeCap({ read, token }: Registry, gas: bigint, given?: bigint) {
  const [today, whenFull] = await Promise.all([
    read.estimateAutomationFee([gas]),
    // The registry counts any more than its gas cap as full. A fee that is too large for it to state is no lower.
    unlessAbsent(read.estimateAutomationFeeWithCommittedOccupancy([gas, maxUint128 - maxUint64])).then(
      (fee) => fee ?? maxUint128,
    ),
  ]);
  const { least, most } = FEE_CAP_HEADROOM;
  const feeCap = given ?? roundedUp(max(least * today, min(whenFull, most * today)));
  const danger = `a full registry would charge ${formatAmount(roundedUp(whenFull), token)} a cycle, and drop this task for its lower fee cap`;
  return { feeCap, warning: feeCap < whenFull ? problem("LowFeeCap", danger) : undefined };
}

function leastGasPriceCap({ limits, terms }: Settings): bigint {
  const toCoverPremium = (terms.flatPremiumWei + MAX_FLAT_PREMIUM_GAS - 1n) / MAX_FLAT_PREMIUM_GAS;
  return max(limits.minGasPrice, toCoverPremium, 1n);
}

async function sizeGas(
  registry: Registry,
  executor: Address,
  { call, when }: Pick<Request, "call" | "when">,
  { gas: given, force }: NewTask,
): Promise<{ gas: bigint; warning?: Problem }> {
  for (const { to } of when ? [call, when] : [call]) {
    if (!(await registry.client.getCode({ address: to })))
      throw new Refusal(
        "NoContract",
        `there is no contract at ${to} on ${registry.chainName}. Check the address`,
      );
  }
  const [action, view] = await Promise.all([
    tryCall(registry, executor, call),
    when && tryCall(registry, executor, when),
  ]);
  if (view?.failure) {
    throw new Refusal(
      "PredicateFails",
      `the predicate fails: ${view.failure}. Check its signature, and make it return false instead of reverting`,
    );
  }
  if (action.gas !== undefined) {
    const simulatedGas = action.gas + (view?.gas ?? 0n);
    const gas = given ?? (simulatedGas * 3n) / 2n + (await spareGas(registry));
    if (gas < simulatedGas && !force)
      throw new Refusal(
        "GasTooLow",
        `a run takes about ${simulatedGas} gas now, and a failed run is still paid for`,
      );
    return { gas };
  }
  if (!force && !(when && (await isFalse(registry, executor, when)))) {
    throw new Refusal(
      "CallFails",
      `${call.name} fails when ${executor} calls it: ${action.failure}. Check the signature and arguments, and that the contract lets that address call`,
    );
  }
  const failing = `the call fails now (${action.failure})`;
  if (given !== undefined) return { gas: given, warning: problem("RunFails", failing) };
  const warning = problem("GasGuessed", `${failing}, so its gas is a guess`, { gas: GAS_IF_UNKNOWN });
  return { gas: GAS_IF_UNKNOWN, warning };
}

/** As in `estimateGas`, a view that divides by the gas price needs one, and its caller then needs a balance. */
async function isFalse(
  { client, head }: Registry,
  executor: Address,
  { to, data }: EncodedCall,
): Promise<boolean> {
  const call = { account: executor, to, data };
  const priced = { gasPrice: head.gasPrice, stateOverride: [{ address: executor, balance: maxUint128 }] };
  const answer = await client.call(call).catch(() => client.call({ ...call, ...priced }));
  return answer.data === pad("0x0");
}

async function spareGas({ client }: Registry): Promise<bigint> {
  const { data = "0x0" } = await client.call(MEASURE_NEW_SLOT).catch(() => ({ data: undefined }));
  return max(MIN_SPARE_GAS, SPARE_SLOTS * BigInt(data));
}

function expiryOf({ head }: Registry, { config }: Settings, { expires, cron, system }: NewTask): bigint {
  // To the registry, 0 would mean never.
  if (expires) return max(1n, "atSecs" in expires ? expires.atSecs : head.timeSecs + expires.inSecs);
  if (cron !== undefined) return 0n;
  const capSecs = system ? config.sysTaskDurationCapSecs : config.taskDurationCapSecs;
  const marginSecs = min(EXPIRY_MARGIN_SECS, (capSecs - config.cycleDurationSecs) / 2n);
  return head.timeSecs + min(capSecs - marginSecs, MAX_DEFAULT_SECS);
}
