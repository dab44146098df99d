// From the options of `task register` to what the registry is asked for.
import { type Address, maxUint128, pad } from "viem";
import { MEASURE_NEW_SLOT } from "../../../keeper/chains/evm/simulation/new-slot.ts";
import { encodeContractCall } from "../../../keeper/config/evm/call.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import type { ContractCall } from "../../../keeper/config/types.ts";
import { parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { max, min } from "../../../keeper/core/bigints.ts";
import { parseDuration } from "../../../keeper/core/duration.ts";
import { cronSchedule } from "../../../keeper/core/schedule.ts";
import type { Coin, Recurring } from "../../../keeper/core/settings.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { parseInstant } from "../../support/instant.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import type { Settings } from "./params.ts";
import type { Registry } from "./session.ts";
import { roundedUp } from "./steps.ts";
import { tryCall } from "./tasks.ts";

export interface RegisterOptions extends SigningOptions {
  to: string;
  call: string;
  args?: string[];
  value?: string;
  cron?: string;
  when?: string;
  whenTo?: string;
  whenArgs?: string[];
  expires?: string;
  gas?: number;
  gasPriceCap?: string;
  feeCap?: string;
  runs?: number;
  cycles?: number;
  system?: boolean;
  priority?: number;
  force?: boolean;
}

export interface Work {
  call: ContractCall;
  when?: ContractCall;
  schedule?: Recurring;
}

export interface Request extends Work {
  value: bigint;
  gas: bigint;
  gasPriceCap: bigint;
  feeCap: bigint;
  /** 0 for never. */
  expirySecs: bigint;
  warning?: string;
}

/** Room for a run that writes more than the simulated one did: two new storage slots, and at least this. */
const SPARE_SLOTS = 2n;
const MIN_SPARE_GAS = 50_000n;
const GAS_IF_UNKNOWN = 500_000n;
const GAS_PRICE_HEADROOM = 10n;
/** The registry admits a task only if its flat premium is worth at most this much gas, at the task's cap. */
const MAX_FLAT_PREMIUM_GAS = 100_000n;
/** The block that takes the task may be stamped a little before the clock that we read. */
const EXPIRY_MARGIN_SECS = 60n;
const MAX_DEFAULT_SECS = 365n * 86_400n;

/** All that can be read before a node is asked. */
export function readWork(options: RegisterOptions): Work {
  if (options.cron === undefined && options.when === undefined)
    throw new BadInput("say when it runs, with --cron, --when or both");
  if (options.when === undefined && (options.whenTo || options.whenArgs))
    throw new BadInput("--when-to and --when-args need --when");
  if (options.priority && !options.system)
    throw new BadInput("only a --system task takes --priority. Others run in the order of their ids");
  const to = within("--to", () => readEvmAddress(options.to));
  const whenTo = readOption("--when-to", options.whenTo, readEvmAddress) ?? to;
  return {
    call: within("--call", () => encodeContractCall(to, options.call, options.args ?? [])),
    when: readOption("--when", options.when, (view) =>
      encodeContractCall(whenTo, view, options.whenArgs ?? []),
    ),
    schedule: readOption("--cron", options.cron, cronSchedule),
  };
}

export async function completeRequest(
  registry: Registry,
  settings: Settings,
  executor: Address,
  work: Work,
  options: RegisterOptions,
): Promise<Request> {
  const { network, head, token } = registry;
  const amount = (flag: string, text: string | undefined, coin: Coin) =>
    readOption(flag, text, (given) => readUint128(given, coin));
  const value = amount("--value", options.value, network.coin) ?? 0n;
  const sized = await sizeGas(registry, executor, { ...work, value }, options);
  const roomyPrice = max(roundedUp(head.gasPrice * GAS_PRICE_HEADROOM), leastGasPriceCap(settings));
  return {
    ...work,
    ...sized,
    value,
    gasPriceCap: amount("--gas-price-cap", options.gasPriceCap, network.coin) ?? roomyPrice,
    feeCap:
      amount("--fee-cap", options.feeCap, token) ??
      roundedUp(2n * (await registry.read.estimateAutomationFee([sized.gas]))),
    expirySecs:
      readOption("--expires", options.expires, (text) => readExpiry(text, head.timeSecs)) ??
      (work.schedule ? 0n : latestExpiry(registry, settings, options)),
  };
}

function leastGasPriceCap({ limits, terms }: Settings): bigint {
  const toCoverPremium = (terms.flatPremiumWei + MAX_FLAT_PREMIUM_GAS - 1n) / MAX_FLAT_PREMIUM_GAS;
  return max(limits.minGasPrice, toCoverPremium, 1n);
}

async function sizeGas(
  registry: Registry,
  executor: Address,
  work: Work & { value: bigint },
  options: RegisterOptions,
) {
  const { call, when, value } = work;
  for (const { to } of when ? [call, when] : [call]) {
    if (!(await registry.client.getCode({ address: to })))
      throw new BadInput(`there is no contract at ${to} on ${registry.network.name}. Check the address`);
  }
  const [action, view] = await Promise.all([
    tryCall(registry, executor, { ...call, value }),
    when && tryCall(registry, executor, when),
  ]);
  if (view?.failure)
    throw new BadInput(
      `the --when view fails: ${view.failure}. Check its signature, and make it return false instead of reverting`,
    );
  const given = options.gas === undefined ? undefined : BigInt(options.gas);
  if (action.gas !== undefined) {
    const simulatedGas = action.gas + (view?.gas ?? 0n);
    const gas = given ?? (simulatedGas * 3n) / 2n + (await spareGas(registry));
    if (gas < simulatedGas && !options.force)
      throw new BadInput(
        `a run takes about ${simulatedGas} gas now, and a failed run is still paid for. Raise --gas, or pass --force`,
      );
    return { gas };
  }
  const isWaiting =
    when &&
    (await registry.client.call({ account: executor, to: when.to, data: when.data })).data === pad("0x0");
  if (!isWaiting && !options.force) {
    throw new BadInput(
      `${call.signature} fails when ${executor} calls it: ${action.failure}. Check the signature and arguments, and that the contract lets that address call. If it will pass later, add --force`,
    );
  }
  const guess =
    given === undefined ? `, so its gas is a guess. Set --gas if it needs over ${GAS_IF_UNKNOWN}` : "";
  return { gas: given ?? GAS_IF_UNKNOWN, warning: `the call fails now (${action.failure})${guess}` };
}

async function spareGas({ client }: Registry): Promise<bigint> {
  const { data = "0x0" } = await client.call(MEASURE_NEW_SLOT).catch(() => ({ data: undefined }));
  return max(MIN_SPARE_GAS, SPARE_SLOTS * BigInt(data));
}

function readUint128(text: string, coin: Coin): bigint {
  const amount = parseAmount(text, coin);
  if (amount > maxUint128) throw new BadInput("that is more than the registry can hold. Give less");
  return amount;
}

function readExpiry(text: string, nowSecs: bigint): bigint {
  const toSecs = (ms: number) => BigInt(Math.floor(ms / SECOND_MS));
  // 0 would mean never.
  return /^\s*\d{4}-/.test(text)
    ? max(1n, toSecs(parseInstant(text)))
    : nowSecs + toSecs(parseDuration(text));
}

function latestExpiry({ head }: Registry, { config }: Settings, { system }: RegisterOptions): bigint {
  const capSecs = system ? config.sysTaskDurationCapSecs : config.taskDurationCapSecs;
  const marginSecs = min(EXPIRY_MARGIN_SECS, (capSecs - config.cycleDurationSecs) / 2n);
  return head.timeSecs + min(capSecs - marginSecs, MAX_DEFAULT_SECS);
}
