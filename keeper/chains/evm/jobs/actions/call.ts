import type { CallAction, ListedCall } from "../../../../config/types.ts";
import type { TriggerInput } from "../../../../core/ports/jobs.ts";
import type { Action, ActionContext, PlannedCall } from "../action.ts";
import { whenCondition } from "../condition.ts";

export function callAction({ call, when }: CallAction, { caller, value }: ActionContext): Action {
  return {
    target: call.to,
    call: call.signature,
    condition: whenCondition(when, caller),
    calls: (input) => [planCall({ call, value }, input)],
  };
}

export function planCall({ call, value, gasLimit }: ListedCall, input: TriggerInput): PlannedCall {
  return { to: call.to, data: call.fields?.encode(input) ?? call.data, value, gasLimit };
}
