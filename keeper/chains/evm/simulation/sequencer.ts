import { type Address, decodeFunctionResult, encodeFunctionData, parseAbi } from "viem";
import { max } from "../../../core/bigints.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { ethCall, type Revert, type Tag } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import { controlOf, loanFor } from "./eth-call.ts";
import type { Question } from "./round.ts";
import { sequencerBytecode } from "./sequencer-bytecode.ts";
import type { Sequence, Success } from "./simulate-v1.ts";

const SEQUENCER = parseAbi([
  "function runInOrder((address to, uint256 value, bytes data)[] calls) returns (uint256 passed, bytes[] answers)",
]);

/** The outcomes, up to the first revert. There are none if the node ignores overrides or cannot run the code. */
export function sequencer(head: HeadState, account: Address): Question<Sequence, (Success | Revert)[]> {
  return {
    forms: [{ uses: ["state overrides"], query: (calls, tag) => runInOrder(calls, tag, head, account) }],
    control: ([first]) => [controlOf(first)],
  };
}

function runInOrder(
  calls: Sequence,
  tag: Tag,
  head: HeadState,
  account: Address,
): Query<(Success | Revert)[]> {
  const [{ from }] = calls;
  const args = [calls.map(({ to, data, value = 0n }) => ({ to, data, value }))] as const;
  const gas = max(0n, ...calls.map((call) => call.gas));
  const message = { from, to: from, data: encodeFunctionData({ abi: SEQUENCER, args }), gas };
  const overrides = { [from]: { ...loanFor({ ...calls[0], gas }, head, account), code: sequencerBytecode } };
  const call = ethCall({ ...message, gasPrice: head.price.gasPrice }, tag, overrides);
  return {
    ...call,
    read(result) {
      const outcome = call.read(result);
      if (!("returned" in outcome) || outcome.returned === "0x") return [];
      const [passed, answers] = decodeFunctionResult({ abi: SEQUENCER, data: outcome.returned });
      return answers
        .slice(0, Number(passed) + 1)
        .map((answer, index) =>
          index < passed ? { returned: answer } : { reverted: answer, reason: revertReason(answer) },
        );
    },
    recover: (error) => call.recover?.(error) && [],
  };
}
