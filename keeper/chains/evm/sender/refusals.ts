// What a node means when it refuses a transaction. Clients share no codes for this, so only the message is read.
import { parseEther } from "viem";
import type { PoolLimits } from "../pricing.ts";

export type RefusalKind =
  /** The node has this transaction, or another with its nonce. A resend expects to hear this. */
  | "duplicate"
  /** The same bytes can be taken later: the pool is full, a nonce is missing, or the funds or base fee must change. */
  | "not yet"
  /** The gas limit times the fee cap is too high, so a lower bid may be taken. */
  | "overpriced"
  /** The tip is under a floor that the node names. */
  | "under the floor"
  /** The price is too low, and the node does not say by how much. */
  | "underpriced"
  /** No price would help. */
  | "invalid"
  | "unknown";

export interface Refusal {
  kind: RefusalKind;
  /** The limit of the pool that the refusal shows. */
  limit?: [name: keyof PoolLimits, value: bigint];
}

/** The refused transaction. `maxFee` is its gas limit times its fee cap. */
interface Refused {
  gas: bigint;
  maxFee: bigint;
  bytes: bigint;
}

/** An unknown refusal may be a passing fault, so it is taken as final only when given this many times in a row. */
export const UNKNOWN_REFUSALS_BELIEVED = 3;

/** geth, reth, bor and Besu all ship with this cap. */
const USUAL_FEE_CAP_COINS = "1";

const DUPLICATE =
  /\bknown|already|nonce (is )?too low|old ?nonce|replace(ment)? (transaction|existing|fee)|existing transaction|priority is too low/i;
const NOT_YET =
  /pool (is )?(full|not ready)|overloaded|syncing|nonce|account limit|in-flight|spammer|future transaction|insufficient (funds|balance)|upfront cost|less than block base fee|below current base fee/i;
const OVERPRICED = /exceeds the configured cap|fee cap exceeded|exceeds the cap/i;
const OVER_GAS_CAP =
  /gas limit (is )?too high|exceeds .{0,20}gas limit|gas limit .{0,20}exceed|gas limit reached/i;
const OVERSIZED = /oversized|too (large|big)|size .{0,30}exceed/i;
const UNDERPRICED = /underpriced|below .{0,20}minimum|(fee|price|tip) ?(is )?too ?low/i;
const INVALID =
  /intrinsic gas|floor data gas|invalid (sender|signature|chain)|type not supported|not (authori[sz]ed|allowed|permitted)|(black|block|deny) ?list|decod/i;

export function readRefusal(message: string, tx: Refused): Refusal {
  const named = (pattern: RegExp) => pattern.exec(message)?.[1];
  const limit = (name: keyof PoolLimits, value: string | bigint | undefined): Refusal["limit"] =>
    value === undefined ? undefined : [name, BigInt(value)];

  if (DUPLICATE.test(message)) return { kind: "duplicate" };
  if (NOT_YET.test(message)) return { kind: "not yet" };
  if (OVERPRICED.test(message)) {
    const wei = named(/configured cap \((\d{1,30}) wei/);
    const coins = named(/configured cap \((\d{1,20}(?:\.\d+)?) /);
    const cap = wei ? BigInt(wei) : parseEther(coins ?? USUAL_FEE_CAP_COINS);
    // geth rounds the cap to two places, so a figure of 0, or one that the fee is within, is not the real cap.
    return { kind: "overpriced", limit: limit("maxTxFee", cap > 0n && cap < tx.maxFee ? cap : undefined) };
  }
  if (INVALID.test(message)) return { kind: "invalid" };
  if (OVER_GAS_CAP.test(message)) {
    return { kind: "invalid", limit: limit("maxGas", named(/\bcap:? (\d{5,20})/) ?? tx.gas - 1n) };
  }
  if (OVERSIZED.test(message)) {
    return { kind: "invalid", limit: limit("maxBytes", named(/\blimit:? (\d{3,20})/) ?? tx.bytes - 1n) };
  }
  const floor = named(/minimum needed:? (\d{1,30})/i);
  if (floor) return { kind: "under the floor", limit: limit("minTip", floor) };
  return { kind: UNDERPRICED.test(message) ? "underpriced" : "unknown" };
}
