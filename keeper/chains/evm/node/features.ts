/** Something optional, which the keeper does without when a node refuses it. */
export type Feature =
  | "eth_simulateV1"
  | "eth_createAccessList"
  | "eth_getCode"
  | "eth_getBlockReceipts"
  | "rollup fee oracle"
  | "bundled checks"
  | "state overrides"
  | "block overrides"
  | "block parameter on estimates"
  | "gas on calls"
  | "gas price on calls"
  | "pending block"
  /** Calls at a given height. Without it, every call runs at `latest`. */
  | "past blocks";
