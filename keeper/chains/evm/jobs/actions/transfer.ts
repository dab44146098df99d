import { type Address, encodeFunctionData, erc20Abi, toEventSelector } from "viem";
import type { Transfer, TransferAction } from "../../../../config/types.ts";
import type { TriggerInput } from "../../../../core/ports/jobs.ts";
import type { EventLog } from "../../node/replies.ts";
import type { Action, ActionContext, PlannedCall } from "../action.ts";
import { whenCondition } from "../condition.ts";

const TRANSFER_TOPIC = toEventSelector("Transfer(address,address,uint256)");

export function transferAction({ transfer, when }: TransferAction, { caller }: ActionContext): Action {
  return {
    ...describeTransfer(transfer),
    condition: whenCondition(when, caller),
    calls: (input) => [planTransfer(transfer, input)],
  };
}

export function describeTransfer({ token, to, amount }: Transfer): Pick<Action, "target" | "call"> {
  return { target: token ?? to, call: `transfer of ${amount}${token ? ` to ${to}` : ""}` };
}

export function planTransfer({ token, dailyAmount, resolve }: Transfer, input: TriggerInput): PlannedCall {
  const { to, amount } = resolve(input);
  const moves = dailyAmount === undefined ? undefined : { amount, dailyAmount };
  if (!token) return { to, data: "0x", value: amount, moves };
  const data = encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to, amount] });
  return { to: token, data, value: 0n, failsOnFalse: true, moves };
}

/**
 * A receipt does not show that a token returned false, but a token that did so has logged nothing. Any sign of a
 * transfer counts as one, because a payment that is wrongly taken for failed would be made twice.
 */
export function movedNothing(token: Address, logs: EventLog[]): boolean {
  return !logs.some(({ address, topics }) => address === token.toLowerCase() || topics[0] === TRANSFER_TOPIC);
}
