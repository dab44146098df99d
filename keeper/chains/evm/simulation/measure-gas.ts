import { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { formatMessage, formatTag, type Revert, revertOf, subjectOf, type Tag } from "../node/queries.ts";
import { accessList, reading } from "../node/replies.ts";
import { lacksFunds } from "../node/rpc-errors.ts";
import type { Reader } from "../types.ts";
import { affordableGas, callQuestion, ethCallEach, type SimulatedCall, sureNextTime } from "./eth-call.ts";
import { ask, type Round } from "./round.ts";
import { sequencer } from "./sequencer.ts";
import { type Sequence, type Success, simulateV1 } from "./simulate-v1.ts";

/** The outcome of a sequence's first call, and of as many later calls as the node could run after it. */
export type Measured = (Success | Revert)[] | NodeFault;

/** Runs each sequence by itself, at the real gas price, and finds the gas that its first call used. */
export function measureGas(reader: Reader, round: Round, sequences: Sequence[]): () => Promise<Measured[]> {
  const simulations = round.add(simulateV1(round.head, reader.heads.account), sequences);
  return async () => {
    const simulated = await simulations();
    const open = sequences.filter((_, index) => !Array.isArray(simulated[index]));
    const plain = await measureWithEthCall(reader, open, round.head);
    return simulated.map((outcomes) => (Array.isArray(outcomes) ? outcomes : (plain.shift() ?? [])));
  };
}

async function measureWithEthCall(
  reader: Reader,
  sequences: Sequence[],
  head: HeadState,
): Promise<Measured[]> {
  const firstsOf = (some: Sequence[]) => some.map(([first]) => first);
  const outcomes = await ethCallEach(reader, firstsOf(sequences), sureNextTime(head));
  const passed = sequences.filter((_, index) => "returned" in (outcomes[index] ?? {}));
  const listing = callQuestion([
    { uses: ["eth_createAccessList"], query: (call, tag) => listAccesses(call, tag, head) },
  ]);
  const used = await ask(reader, listing, firstsOf(passed));
  const long = passed.filter((sequence) => sequence.length > 1);
  const together = await ask(reader, sequencer(head, reader.heads.account), long);

  return outcomes.map((outcome, index) => {
    if (outcome instanceof NodeFault) return outcome;
    if ("reverted" in outcome) return [outcome];
    const gasUsed = used.shift();
    const inOrder = sequences[index]?.length === 1 ? [] : (together.shift() ?? []);
    if (gasUsed instanceof NodeFault) return gasUsed;
    if (inOrder instanceof NodeFault) return inOrder;
    return [{ ...outcome, gasUsed: gasUsed || undefined }, ...inOrder.slice(1)];
  });
}

/**
 * `eth_createAccessList` is much older than `eth_simulateV1`, and also says what a call used. geth charges
 * the sender for it, so the call gets no more gas than the keeper could buy. The answer is 0 if it failed.
 */
function listAccesses(call: SimulatedCall, tag: Tag, head: HeadState): Query<bigint> {
  const message = { ...call, gas: affordableGas(call, head), gasPrice: head.price.gasPrice };
  return {
    method: "eth_createAccessList",
    params: [formatMessage(message), formatTag(tag)],
    subject: subjectOf(message),
    read(result) {
      const { gasUsed, error } = reading(accessList)(result);
      return error ? 0n : gasUsed;
    },
    recover: (error) => (lacksFunds(error) || revertOf(error) ? 0n : undefined),
  };
}
