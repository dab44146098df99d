import assert from "node:assert/strict";
import { OnCompleteAction, Uint64 } from "@algorandfoundation/algorand-typescript";
import { TestExecutionContext } from "@algorandfoundation/algorand-typescript-testing";

export const context = new TestExecutionContext();

export function at(round) {
  context.ledger.patchGlobalData({ round: Uint64(round) });
}

/** Makes a call on a contract as this account. */
export function as(sender, contract, call, onCompletion = OnCompleteAction.NoOp) {
  const appId = context.ledger.getApplicationForContract(contract);
  return context.txn
    .createScope([context.any.txn.applicationCall({ appId, sender, onCompletion })])
    .execute(call);
}

/** The inner transactions of the last call, in their order. */
export function inners() {
  return context.txn.lastGroup.itxnGroups.flatMap(({ itxns }) => itxns);
}

export function refuses(call, words) {
  assert.throws(call, { message: new RegExp(words) });
}
