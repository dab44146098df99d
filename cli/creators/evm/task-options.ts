// From a command's options to the library's description of a task.
import { maxUint128 } from "viem";
import type { NewTask, RegistryClient } from "../../../clients/evm/index.ts";
import { encodeContractCall } from "../../../keeper/config/evm/call.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { parseDuration } from "../../../keeper/core/duration.ts";
import { cronSchedule } from "../../../keeper/core/schedule.ts";
import type { Coin } from "../../../keeper/core/settings.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { parseInstant } from "../../support/instant.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";

const MIN_DEADLINE_SECS = 60;

/** The options that `task register` and `task update` share. */
export interface TermOptions {
  cron?: string;
  deadline?: string;
  gas?: number;
  gasPriceCap?: string;
  feeCap?: string;
}

export interface RegisterOptions extends SigningOptions, TermOptions {
  to: string;
  call: string;
  args?: string[];
  value?: string;
  when?: string;
  whenTo?: string;
  whenArgs?: string[];
  expires?: string;
  startNow?: boolean;
  runs?: number;
  cycles?: number;
  system?: boolean;
  priority?: number;
  force?: boolean;
}

/** All that can be read before a node is asked. */
export function readWork(options: RegisterOptions) {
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
    expires: readOption("--expires", options.expires, readExpiry),
  };
}

export function readTerms(options: TermOptions, { coin, token }: RegistryClient) {
  return {
    deadlineSecs: readOption("--deadline", options.deadline, readDeadline),
    gas: options.gas === undefined ? undefined : BigInt(options.gas),
    gasPriceCap: readAmount("--gas-price-cap", options.gasPriceCap, coin),
    feeCap: readAmount("--fee-cap", options.feeCap, token),
  };
}

export function readAmount(flag: string, text: string | undefined, coin: Coin): bigint | undefined {
  return readOption(flag, text, (given) => {
    const amount = parseAmount(given, coin);
    if (amount > maxUint128) throw new BadInput("that is more than the registry can hold. Give less");
    return amount;
  });
}

function readDeadline(text: string): number {
  if (text.trim() === "none") return 0;
  const seconds = Math.ceil(parseDuration(text) / SECOND_MS);
  if (seconds < MIN_DEADLINE_SECS || seconds > 2 ** 32 - 1)
    throw new BadInput('give a duration from a minute to 136 years, or "none"');
  return seconds;
}

function readExpiry(text: string): NewTask["expires"] {
  const toSecs = (ms: number) => BigInt(Math.floor(ms / SECOND_MS));
  return /^\s*\d{4}-/.test(text)
    ? { atSecs: toSecs(parseInstant(text)) }
    : { inSecs: toSecs(parseDuration(text)) };
}
