/** Something optional, which the keeper does without when a node refuses it. */
export type Feature =
  | "eth_simulateV1"
  | "eth_createAccessList"
  | "rollup fee oracle"
  | "bundled checks"
  | "state overrides"
  | "block overrides"
  | "block parameter on estimates"
  /** Calls at a given height. Without it, every call runs at `latest`. */
  | "past blocks";
