import { type Address, numberToHex } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import type { Feature } from "../node/limits.ts";
import type { Query } from "../node/node.ts";
import { formatMessage, formatTag, type Revert } from "../node/queries.ts";
import { accessList, bytes, type RpcError, reading, simulatedBlocks } from "../node/replies.ts";
import { isUnsupported } from "../node/rpc-errors.ts";
import { revertReason } from "../revert-reason.ts";
import type { Reader } from "../types.ts";
import { affordableGas, ethCallEach, loanFor, nextBlockOf, type SimulatedCall } from "./eth-call.ts";

/** A run that succeeded has the gas it used, unless the node has no way to tell. */
export type Measured = { gasUsed: bigint | undefined } | Revert | NodeFault;

/**
 * Runs each trial alone, at the real gas price, and finds the gas it used. `riders` are other queries,
 * asked in the same requests.
 */
export async function measureGas<Rider>(
  reader: Reader,
  trials: SimulatedCall[],
  riders: Query<Rider>[],
): Promise<[Measured[], (Rider | NodeFault)[]]> {
  const { node, heads } = reader;
  const head = await heads.current();
  const simulations = node.limits.has("eth_simulateV1")
    ? trials.map((trial) => optional(reader, "eth_simulateV1", simulate(trial, head, heads.account)))
    : [];
  const answers = await node.each<Rider | Measured | null>([...riders, ...simulations]);
  const simulated = answers.slice(riders.length) as (Measured | null)[];

  const open = trials.filter((_, index) => !simulated[index]);
  const plain = await measureWithoutSimulating(reader, open, head);
  const runs = trials.flatMap((trial, index) => simulated[index] ?? plain.get(trial) ?? []);
  return [runs, answers.slice(0, riders.length) as (Rider | NodeFault)[]];
}

/** `eth_createAccessList` is much older than `eth_simulateV1`, and also says what a run used. */
async function measureWithoutSimulating(reader: Reader, trials: SimulatedCall[], head: HeadState) {
  const { node } = reader;
  const outcomes = await ethCallEach(reader, trials);
  const runs = new Map<SimulatedCall, Measured>();
  const passed: SimulatedCall[] = [];
  for (const [index, trial] of trials.entries()) {
    const outcome = outcomes[index];
    if (outcome) runs.set(trial, "returned" in outcome ? { gasUsed: undefined } : outcome);
    if (outcome && "returned" in outcome) passed.push(trial);
  }
  if (!node.limits.has("eth_createAccessList")) return runs;
  const listings = passed.map((trial) => optional(reader, "eth_createAccessList", listAccesses(trial, head)));
  const used = await node.each(listings);
  for (const [index, trial] of passed.entries()) {
    const gasUsed = used[index] ?? undefined;
    runs.set(trial, gasUsed instanceof NodeFault ? gasUsed : { gasUsed });
  }
  return runs;
}

function simulate(trial: SimulatedCall, head: HeadState, account: Address): Query<Measured> {
  const { baseFee, gasPrice } = head.price;
  const block = {
    // Left to itself, geth stamps the block 12 s on and gives it no base fee. A call can pass there that
    // the real next block refuses.
    blockOverrides: { time: nextBlockOf(head).time, baseFeePerGas: baseFee && numberToHex(baseFee) },
    stateOverrides: { [trial.from]: loanFor(trial, head, account) },
    calls: [formatMessage({ ...trial, gasPrice })],
  };
  const read = (result: unknown): Measured => {
    const [{ status, gasUsed, returnData, error }] = reading(simulatedBlocks)(result)[0].calls;
    if (status === 1) return { gasUsed };
    const reverted = returnData === "0x" ? (bytes.safeParse(error?.data).data ?? "0x") : returnData;
    return { reverted, reason: (reverted === "0x" && error?.message) || revertReason(reverted) };
  };
  // Without validation, anvil ignores the base fee that it is given.
  const params = [{ blockStateCalls: [block], validation: true }, formatTag(head.height)];
  return { method: "eth_simulateV1", params, read };
}

/** geth fills in a price here and charges it, so the gas is no more than the keeper could buy. */
function listAccesses(trial: SimulatedCall, head: HeadState): Query<bigint | null> {
  const message = { ...trial, gas: affordableGas(trial, head), gasPrice: head.price.gasPrice };
  const read = (result: unknown) => {
    const { gasUsed, error } = reading(accessList)(result);
    return error ? null : gasUsed;
  };
  return { method: "eth_createAccessList", params: [formatMessage(message), formatTag(head.tag)], read };
}

/** Any error gives null, and the caller finds out in another way. One that will recur is remembered. */
function optional<Answer>({ node }: Reader, feature: Feature, query: Query<Answer>): Query<Answer | null> {
  const recover = (error: RpcError) => {
    if (isUnsupported(error)) node.limits.lacks(feature);
    return null;
  };
  return { ...query, recover };
}
