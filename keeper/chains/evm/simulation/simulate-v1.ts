// `eth_simulateV1` runs calls one after another in a block of their own, and says what gas each one used.
import { type Address, type Hex, numberToHex } from "viem";
import { z } from "zod";
import { sum } from "../../../core/bigints.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { formatMessage, formatTag, type Revert, subjectOf, type Tag } from "../node/queries.ts";
import { amount, bytes, count, reading } from "../node/replies.ts";
import { revertReason } from "../revert-reason.ts";
import { controlOf, formatTime, loanFor, parentTag, type SimulatedCall } from "./eth-call.ts";
import type { Question } from "./round.ts";

/** A call and the calls that follow it, all from one sender. */
export type Sequence = [SimulatedCall, ...SimulatedCall[]];

/** `gasUsed` is undefined if the node has no way to tell. */
export interface Success {
  returned: Hex;
  gasUsed?: bigint;
}

const simulatedCall = z.object({
  status: count,
  gasUsed: amount,
  returnData: bytes,
  error: z.object({ message: z.string().catch(""), data: bytes.catch("0x") }).nullish(),
});

export function simulateV1(head: HeadState, account: Address): Question<Sequence, (Success | Revert)[]> {
  return {
    forms: [{ uses: ["eth_simulateV1"], query: (calls, tag) => simulate(calls, tag, head, account) }],
    control: ([first]) => [controlOf(first)],
  };
}

function simulate(calls: Sequence, tag: Tag, head: HeadState, account: Address): Query<(Success | Revert)[]> {
  const [first] = calls;
  const { baseFee, gasPrice } = head.price;
  const gas = sum(calls.map((call) => call.gas));
  const block = {
    // Left to itself, geth stamps the block 12 s on and gives it no base fee. A call can pass there that
    // the real next block refuses.
    blockOverrides: {
      time: formatTime(Math.max(head.nextTimeMs, head.timeMs + SECOND_MS)),
      baseFeePerGas: baseFee && numberToHex(baseFee),
      gasLimit: gas > head.gasLimit ? numberToHex(gas) : undefined,
    },
    stateOverrides: { [first.from]: loanFor({ ...first, gas }, head, account) },
    calls: calls.map((call) => formatMessage({ ...call, gasPrice })),
  };
  const blocks = z.tuple([z.object({ calls: z.array(simulatedCall).length(calls.length) })]);
  // Without validation, anvil ignores the base fee that it is given. With it, a node may refuse a contract as sender.
  const validation = first.from === account;
  return {
    method: "eth_simulateV1",
    params: [{ blockStateCalls: [block], validation }, formatTag(parentTag(tag, head))],
    subject: subjectOf(first),
    read: (result) => reading(blocks)(result)[0].calls.map(outcomeOf),
  };
}

function outcomeOf({ status, gasUsed, returnData, error }: z.output<typeof simulatedCall>): Success | Revert {
  if (status === 1) return { returned: returnData, gasUsed };
  const reverted = returnData === "0x" ? (error?.data ?? "0x") : returnData;
  return { reverted, reason: (reverted === "0x" && error?.message) || revertReason(reverted) };
}
