import { concat, encodeFunctionData, hexToBigInt, keccak256, numberToHex, parseAbi, size } from "viem";
import type { Query } from "./node.ts";
import { amount, bytes, reading } from "./replies.ts";

/** The oracle has this address on every OP Stack chain. */
const GAS_PRICE_ORACLE = "0x420000000000000000000000000000000000000F";
/** These bytes do not compress, so no real transaction costs more per byte than this sample. */
const SAMPLE = concat([0, 1, 2, 3].map((seed) => keccak256(numberToHex(seed))));
const QUOTE_SAMPLE = encodeFunctionData({
  abi: parseAbi(["function getL1Fee(bytes) view returns (uint256)"]),
  args: [SAMPLE],
});

const readTip = reading(amount.nullable());
const readFeePerByte = reading(
  bytes.transform((word) =>
    size(word) === 32 ? hexToBigInt(word) / BigInt(size(SAMPLE)) : ("absent" as const),
  ),
);

export function gasPriceQuote(): Query<bigint> {
  return { method: "eth_gasPrice", params: [], read: reading(amount) };
}

/** Gives null on a node that suggests no tip. */
export function tipQuote(): Query<bigint | null> {
  return {
    method: "eth_maxPriorityFeePerGas",
    params: [],
    read: readTip,
    recover: () => null,
  };
}

/** Gives a rollup's fee per byte, null if the call fails, or `absent` on a chain with no oracle. */
export function dataFeeQuote(): Query<bigint | null | "absent"> {
  return {
    method: "eth_call",
    params: [{ to: GAS_PRICE_ORACLE, data: QUOTE_SAMPLE }, "latest"],
    read: readFeePerByte,
    recover: () => null,
  };
}
