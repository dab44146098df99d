// Views that return one number.
import { type Address, encodeFunctionData, erc20Abi, type Hex, size } from "viem";
import type { Query } from "./node.ts";
import { ethCall } from "./queries.ts";

/** The answer is null if the call reverts, or returns anything but one word. */
export function readWord(to: Address, data: Hex): Query<bigint | null> {
  const query = ethCall({ to, data }, "latest");
  return {
    ...query,
    read(result) {
      const outcome = query.read(result);
      return "returned" in outcome && size(outcome.returned) === 32 ? BigInt(outcome.returned) : null;
    },
    recover: (error) => query.recover?.(error) && null,
  };
}

export function getTokenBalance(token: Address, holder: Address): Query<bigint | null> {
  return readWord(token, encodeFunctionData({ abi: erc20Abi, functionName: "balanceOf", args: [holder] }));
}
