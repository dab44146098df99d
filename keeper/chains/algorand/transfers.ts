import { max } from "../../core/bigints.ts";
import type { Transfers } from "../../core/ports/chain.ts";
import type { Algod } from "./node/algod.ts";
import type { Call } from "./types.ts";

/** More than any signed payment takes. */
const PAYMENT_BYTES = 320n;
/** Arcron's figures, in µALGO: the fee of one execution, and that of a hundred. */
export const RESERVE = { least: 3_000n, usual: 300_000n };

/** Algorand's half of the sweep. */
export function algorandTransfers(algod: Algod, address?: string): Transfers<Call> {
  return {
    reserve: RESERVE,
    async fee() {
      const { minFee, feePerByte } = await algod.params();
      return max(minFee, feePerByte * PAYMENT_BYTES);
    },
    call: (to, amount, token) => ({
      bodies: [{ type: "transfer", to, amount, asset: token ? BigInt(token) : undefined }],
    }),
    tokenBalance: async (token) => (address ? algod.unitsHeld(address, BigInt(token)) : undefined),
  };
}
