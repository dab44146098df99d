// The rules of `register`. The contract gives a bare assertion for each, so they are checked here.
import { ABIMethod, type ABIValue } from "algosdk";
import { max } from "../../keeper/core/bigints.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { Refusal } from "../problem.ts";
import { counted } from "../words.ts";
import { encodeCallArgs, type Terms } from "./transactions.ts";
import { about, algo } from "./words.ts";

export const MIN_FEE = 4_000n;
const MAX_FEE = 1_000_000_000n;
const INTERVAL_ROUNDS = { least: 10n, most: 1_000_000_000n };
/** The selector counts as one. */
const MAX_CALL_ARGS = 3;
const MAX_CALL_BYTES = 1_024;

/** An ARC-4 method, as a signature or from a contract's description, with its arguments as values or encoded. */
export type MethodCall = { method: string | ABIMethod } & (
  | { args?: ABIValue[] }
  | { encodedArgs: Uint8Array[] }
);

export function encodeCall(call: MethodCall): { signature: string; callArgs: Uint8Array[] } {
  try {
    const method = typeof call.method === "string" ? ABIMethod.fromSignature(call.method) : call.method;
    const callArgs = [method.getSelector(), ...encodeArguments(method, call)];
    const { length } = encodeCallArgs(callArgs);
    if (length > MAX_CALL_BYTES)
      throw new Error(
        `the call comes to ${length} bytes, and the registry stores ${MAX_CALL_BYTES}. Shorten the arguments`,
      );
    return { signature: method.getSignature(), callArgs };
  } catch (error) {
    throw new Refusal("InvalidCall", messageOf(error));
  }
}

function encodeArguments(method: ABIMethod, call: MethodCall): Uint8Array[] {
  const types = method.args.map(({ type }) => {
    if (typeof type !== "string") return type;
    throw new Error(
      `the registry passes no references and no transactions, so an argument of type ${type} would point at nothing. Use a method that takes an address or a uint64`,
    );
  });
  if (types.length >= MAX_CALL_ARGS)
    throw new Error(
      `the registry stores at most ${MAX_CALL_ARGS - 1} arguments. Use a method that takes them as one tuple`,
    );
  if ("encodedArgs" in call) return call.encodedArgs;
  const { args = [] } = call;
  if (args.length !== types.length)
    throw new Error(
      `${method.name} takes ${counted(types.length, "argument")}, and was given ${args.length}`,
    );
  return types.map((type, index) => type.encode(args[index] as ABIValue));
}

export type Interval = { rounds: number | bigint } | { ms: number };

export function roundsOf(interval: Interval, roundMs: number): bigint {
  const rounds = BigInt("rounds" in interval ? interval.rounds : Math.round(interval.ms / roundMs));
  const { least, most } = INTERVAL_ROUNDS;
  if (rounds >= least && rounds <= most) return rounds;
  const bound =
    rounds < least
      ? `shortest interval is ${least}, ${about(least, roundMs)}`
      : `longest interval is ${most}`;
  throw new Refusal("InvalidInterval", `that is ${rounds} rounds, and the ${bound}`);
}

export function checkAmounts({ fee, feeCap, funding }: Pick<Terms, "fee" | "feeCap" | "funding">): void {
  const dearest = max(fee, feeCap);
  if (fee < MIN_FEE)
    throw new Refusal("InvalidFee", `the least is ${algo(MIN_FEE)}, since a run costs its keeper 0.003 ALGO`);
  if (dearest > MAX_FEE)
    throw new Refusal(fee > MAX_FEE ? "InvalidFee" : "InvalidFeeCap", `the most is ${algo(MAX_FEE)}`);
  if (feeCap > 0n && feeCap < fee)
    throw new Refusal("InvalidFeeCap", `it is under the fee, ${algo(fee)}. Raise it, or leave it out`);
  if (funding < dearest)
    throw new Refusal(
      "InvalidFunding",
      `the escrow must cover one run at its dearest. Give at least ${algo(dearest)}`,
    );
}
