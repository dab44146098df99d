import { numberToHex, parseGwei } from "viem";
import { callNode } from "../call-node.ts";
import { GETH_POOL, limitPool } from "./pool.ts";
import type { Profile } from "./profile.ts";

const BASE_FEE = parseGwei("100");

/**
 * Gas costs 100 gwei, so the pool's fee cap of one coin is reached at a few million gas. The pool wants a tip
 * of 25 gwei, and the node suggests 1.
 */
export const polygon: Profile = {
  chainId: 137,
  apply: (proxy) => limitPool(proxy, { ...GETH_POOL, minTipWei: parseGwei("25") }),
  beforeBlock: (url) => callNode(url, "anvil_setNextBlockBaseFeePerGas", numberToHex(BASE_FEE)),
};
