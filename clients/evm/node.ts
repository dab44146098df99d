import { type Address, BaseError, type Hex, isHex, type PublicClient, type StateOverride } from "viem";
import { messageOf } from "../../keeper/core/errors.ts";
import { oneLine } from "../../keeper/core/redact.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";

/** A head older than this belongs to a chain that mines on demand, whose next block will be later. */
const IDLE_SECS = 30n;

export interface Head {
  number: bigint;
  /** The next block's timestamp, as near as can be told. */
  timeSecs: bigint;
  baseFee: bigint;
  gasPrice: bigint;
}

export async function readHead(client: PublicClient): Promise<Head> {
  const [latest, gasPrice] = await Promise.all([client.getBlock(), client.getGasPrice()]);
  const isIdle = latest.timestamp + IDLE_SECS < Date.now() / SECOND_MS;
  const next = isIdle ? await client.getBlock({ blockTag: "pending" }).catch(() => latest) : latest;
  return {
    number: latest.number,
    timeSecs: next.timestamp + 1n,
    baseFee: latest.baseFeePerGas ?? 0n,
    gasPrice,
  };
}

/**
 * Estimates with no price, which needs no balance. A contract that divides by the gas price or the base fee
 * reverts there, so a call that reverts is tried once more with `priced`.
 */
export async function estimateGas(
  client: PublicClient,
  call: { account: Address; to: Address; data: Hex; value?: bigint; stateOverride?: StateOverride },
  priced: { gasPrice: bigint; stateOverride?: StateOverride },
): Promise<bigint> {
  try {
    return await client.estimateGas(call);
  } catch (error) {
    if (revertDataOf(error) === undefined) throw error;
    return client.estimateGas({ ...call, ...priced }).catch((pricedError) => {
      // The priced try went further, unless it failed only because the account cannot pay for gas.
      const wentFurther =
        revertDataOf(pricedError) !== undefined && !/gas required exceeds/i.test(faultOf(pricedError));
      throw wentFurther ? pricedError : error;
    });
  }
}

/** What a call reverted with, which is `0x` for a bare revert. Undefined if the error is no revert. */
export function revertDataOf(error: unknown): Hex | undefined {
  if (!(error instanceof BaseError)) return undefined;
  const root: { data?: unknown; message?: string } = error.walk();
  if (isHex(root.data)) return root.data;
  return /revert|out of gas|invalid opcode|gas required exceeds/i.test(root.message ?? "") ? "0x" : undefined;
}

/** viem's own messages run to a page, and quote the whole request. */
export function faultOf(error: unknown): string {
  return oneLine(error instanceof BaseError ? error.details || error.shortMessage : messageOf(error));
}
