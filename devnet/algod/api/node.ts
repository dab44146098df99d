import type { Ledger } from "../ledger.ts";
import type { Rounds } from "../rounds.ts";

/** How the node behaves. A test may change these while it runs. */
export interface Settings {
  /** Each group makes a block at once. */
  devMode: boolean;
  /** Puts a group in the very next block, as a real network may when its proposer has not begun. */
  landsEarly: boolean;
  /** Lists box names only, all in one reply, and leaves the fee fields out of simulations. */
  olderNode: boolean;
  /** The µALGO a byte that a congested pool demands. */
  feePerByte: number;
  /** How many of the latest blocks it serves. An archival node serves them all. */
  blocksKept: number;
  /** The token that requests must carry. When this is unset, none is checked. */
  token?: string;
}

export interface Node {
  ledger: Ledger;
  rounds: Rounds;
  settings: Settings;
}
