// What every kind of action provides. Each kind is a file in actions/.
import type { Address, Hex } from "viem";
import type { LimitedAmount, TriggerInput } from "../../../core/ports/jobs.ts";
import type { Check } from "../simulation/checks.ts";
import type { FollowingCall } from "../types.ts";

export interface Action {
  /** These two describe the action on pages and in alerts. */
  target: string;
  call: string;
  condition?: Condition;
  /** `payload` is what the condition returned beside true. Throws `BadInput` if it or the input does not fit. */
  calls(input: TriggerInput, payload: Hex): PlannedCall[];
}

export interface Condition {
  signature: string;
  /** Whether the check returns `(bool, bytes)`, and not just a bool. */
  hasPayload: boolean;
  /** Whether the payload of a false answer may be a reason in words. */
  explainsFalse?: boolean;
  /** A check that needs no input is the same for every run. A function throws `BadInput` for an unfit input. */
  check: Check | ((input: TriggerInput) => Check);
}

export interface PlannedCall extends FollowingCall {
  /** Set for a transfer that has a `daily_amount`. */
  moves?: Omit<LimitedAmount, "limit">;
}

/** What an action needs to know beside its own settings. */
export interface ActionContext {
  /** The keeper, or the contract that calls for it. */
  caller: Address;
  value: bigint;
  isOnEvent: boolean;
}
