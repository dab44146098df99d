import type { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { formatMessage, formatTag, type Message, type Revert, revertOf, subjectOf } from "../node/queries.ts";
import { amount, reading } from "../node/replies.ts";
import { affordableGas, callQuestion, orUnfunded, type SimulatedCall, type UNFUNDED } from "./eth-call.ts";
import type { Question } from "./round.ts";

type Answer = bigint | Revert | typeof UNFUNDED;
export type Estimate = Answer | NodeFault | undefined;

/** With no price, a node estimates for a sender of any balance. */
export const ESTIMATE = estimateQuestion((call) => ({ ...call, gas: undefined }));

/** For a target that reads `tx.gasprice` or `block.basefee`, which an estimate with no price sets to 0. */
export function pricedEstimate(head: HeadState): Question<SimulatedCall, Answer> {
  return estimateQuestion(
    (call) => ({ ...call, gas: affordableGas(call, head), gasPrice: head.price.gasPrice }),
    (call) => affordableGas(call, head) < call.gas,
  );
}

function estimateQuestion(
  messageOf: (call: SimulatedCall) => Message,
  isStarved = (_call: SimulatedCall) => false,
): Question<SimulatedCall, Answer> {
  const estimate = (call: SimulatedCall, ...block: string[]): Query<Answer> => {
    const message = messageOf(call);
    const query: Query<bigint | Revert> = {
      method: "eth_estimateGas",
      params: [formatMessage(message), ...block],
      subject: subjectOf(message),
      read: reading(amount),
      recover: revertOf,
    };
    return orUnfunded(query, isStarved(call));
  };
  return callQuestion([
    { uses: ["block parameter on estimates"], query: (call, tag) => estimate(call, formatTag(tag)) },
    { uses: [], query: (call) => estimate(call) },
  ]);
}
