import type { Body } from "../../../chains/algorand/types.ts";
import type { Filler } from "../filler.ts";

/** One call or transfer of a job. */
export interface Step {
  target: string;
  /** What it does, in a few words. */
  text: string;
  /** The arguments as the config has them, if a field fills any of them. */
  template?: unknown;
  /** Its transactions for one run. Throws `BadInput` if a field does not fit. */
  bodies(fill: Filler): Body[];
  /** The most that a transfer may move in a UTC day. */
  dailyAmount?: bigint;
}
