// The rules of `register`. The contract gives a bare assertion for each, so they are checked here.
import { encodeCallArgs, type Terms } from "../../../keeper/chains/algorand/registry/client.ts";
import { encodeAppCall } from "../../../keeper/config/algorand/call.ts";
import type { AppCall } from "../../../keeper/config/types.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { ALGO, parseAmount, parseDecimal } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64, max } from "../../../keeper/core/bigints.ts";
import { parseDuration } from "../../../keeper/core/duration.ts";
import { type Asset, about, algo } from "./session.ts";

export const MIN_FEE = 4_000n;
const MAX_FEE = 1_000_000_000n;
const INTERVAL_ROUNDS = { least: 10n, most: 1_000_000_000n };
/** The selector counts as one. */
const MAX_CALL_ARGS = 3;
const MAX_CALL_BYTES = 1_024;

export function readCall(target: bigint, signature: string, args: string[]): AppCall {
  const call = encodeAppCall(target, signature, args);
  if (/[(,](account|asset|application)[,)]/.test(call.signature)) {
    throw new BadInput(
      "the registry passes no references, so an account, asset or application argument would point at nothing. Use a method that takes an address or a uint64",
    );
  }
  if (call.appArgs.length > MAX_CALL_ARGS) {
    throw new BadInput(
      `the registry stores at most ${MAX_CALL_ARGS - 1} arguments. Use a method that takes them as one tuple`,
    );
  }
  const { length } = encodeCallArgs(call.appArgs);
  if (length > MAX_CALL_BYTES)
    throw new BadInput(
      `the call comes to ${length} bytes, and the registry stores ${MAX_CALL_BYTES}. Shorten the arguments`,
    );
  return call;
}

export function readInterval(text: string, roundMs: number): bigint {
  const [, count] = /^\s*([\d_]+)\s*(?:r|rounds?)?\s*$/i.exec(text) ?? [];
  const rounds = count
    ? readInteger(count, 0n, MAX_UINT64)
    : BigInt(Math.round(parseDuration(text) / roundMs));
  const { least, most } = INTERVAL_ROUNDS;
  if (rounds < least)
    throw new BadInput(
      `that is ${rounds} rounds, and the shortest interval is ${least}, ${about(least, roundMs)}`,
    );
  if (rounds > most) throw new BadInput(`that is ${rounds} rounds, and the longest interval is ${most}`);
  return rounds;
}

export function readAlgo(text: string): bigint {
  return withinUint64(parseAmount(text, ALGO));
}

/** Reads an amount in whole units of the asset, as a wallet shows them. */
export function readUnits(text: string, { decimals }: Asset): bigint {
  const units = withinUint64(parseDecimal(text.trim(), decimals));
  if (units === 0n) throw new BadInput("give more than 0");
  return units;
}

export function withinUint64(amount: bigint): bigint {
  if (amount > MAX_UINT64) throw new BadInput("that amount is more than the chain can count. Give less");
  return amount;
}

export function checkAmounts({ fee, feeCap, funding }: Terms): void {
  const dearest = max(fee, feeCap);
  if (fee < MIN_FEE)
    throw new BadInput(`--fee: the least is ${algo(MIN_FEE)}, since a run costs its keeper 0.003 ALGO`);
  if (dearest > MAX_FEE)
    throw new BadInput(`${fee > MAX_FEE ? "--fee" : "--fee-cap"}: the most is ${algo(MAX_FEE)}`);
  if (feeCap > 0n && feeCap < fee)
    throw new BadInput(`--fee-cap: it is under the fee, ${algo(fee)}. Raise it, or leave it out`);
  if (funding < dearest)
    throw new BadInput(
      `--fund: the escrow must cover one run at its dearest. Give at least ${algo(dearest)}`,
    );
}
