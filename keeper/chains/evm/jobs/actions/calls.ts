import type { CallsAction } from "../../../../config/types.ts";
import { within } from "../../../../core/bad-input.ts";
import type { Action, ActionContext } from "../action.ts";
import { whenCondition } from "../condition.ts";
import { planCall } from "./call.ts";
import { describeTransfer, planTransfer } from "./transfer.ts";

export function callsAction({ calls, when }: CallsAction, { caller }: ActionContext): Action {
  const parts = calls.map((item) =>
    "transfer" in item
      ? describeTransfer(item.transfer)
      : { target: item.call.to, call: item.call.signature },
  );
  return {
    target: parts[0]?.target ?? "",
    call: parts.map(({ call }) => call).join(", then "),
    condition: whenCondition(when, caller),
    calls: (input) =>
      calls.map((item, index) =>
        within(`call ${index + 1}`, () =>
          "transfer" in item ? planTransfer(item.transfer, input) : planCall(item, input),
        ),
      ),
  };
}
