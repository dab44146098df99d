import type { Body } from "../../../chains/algorand/types.ts";
import type { TriggerInput } from "../../../core/ports/jobs.ts";

/** One call or transfer of a job. */
export interface Step {
  target: string;
  /** What it does, in a few words. */
  text: string;
  /** The arguments as the config has them, if a field fills any of them. */
  template?: unknown;
  /** How many payments and asset transfers go before the call, as its arguments. */
  transferArguments?: number;
  /** Its transactions for one run. Throws `BadInput` if a field does not fit. Without fields it needs no trigger. */
  bodies(trigger?: TriggerInput): Body[];
  /** The most that a transfer may move in a UTC day. */
  dailyAmount?: bigint;
}
