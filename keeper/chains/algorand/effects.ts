import { Buffer } from "node:buffer";
import type { Effects } from "./types.ts";

/** ARC-4 logs a method's return value last, after this prefix. */
const RETURN_PREFIX = Buffer.from("151f7c75", "hex");

export function returnValue({ logs }: Effects): Buffer | undefined {
  const last = Buffer.from(logs.at(-1) ?? []);
  return RETURN_PREFIX.equals(last.subarray(0, 4)) ? last.subarray(4) : undefined;
}

/** Every inner transaction, at any depth. */
export function allInners({ inners }: Effects): Effects[] {
  return inners.flatMap((inner) => [inner, ...allInners(inner)]);
}

/** What an `execute` paid its caller. The target's own payments lie a level deeper, so a target cannot fake a payout. */
export function payout({ inners }: Effects): { fee: bigint; bonus: bigint } {
  const amountOf = (type: string) => inners.find((inner) => inner.type === type)?.amount ?? 0n;
  return { fee: amountOf("pay"), bonus: amountOf("axfer") };
}
