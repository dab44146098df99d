import { type Address, type Hex, numberToHex } from "viem";
import { max, min } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { HeadState } from "../heads.ts";
import type { EvmNode, Query } from "../node/node.ts";
import { ethCall, getBalance, type Outcome, revertOf, type Tag } from "../node/queries.ts";
import type { RpcError } from "../node/replies.ts";
import { lacksFunds } from "../node/rpc-errors.ts";
import type { Reader } from "../types.ts";
import { ask, type Form, type Question } from "./round.ts";

/** A call to run on a node, without sending it. */
export interface SimulatedCall {
  from: Address;
  to: Address;
  data: Hex;
  gas: bigint;
  value?: bigint;
  /** What the sender holds, if it is not the keeper and the call should see its balance. */
  balance?: bigint;
  /** Set for a call that would succeed with less gas, but do less, such as a page of a list. */
  needsAllGas?: boolean;
}

/** The sender cannot pay for the call, so the node has said nothing about the target. */
export const UNFUNDED = "unfunded";
type Attempt = Outcome | typeof UNFUNDED;

/** Enough for a plain transfer, with a rollup's data. */
const MIN_CONTROL_GAS = 1_000_000n;

/**
 * Runs each call in an `eth_call` of its own, at the real gas price. A node charges that price to the sender,
 * who is lent the money where the node allows it. With `nextTimeMs`, the call runs in the next block, stamped
 * with that time, where the node can do so.
 */
export async function ethCallEach(
  reader: Reader,
  calls: SimulatedCall[],
  { nextTimeMs }: { nextTimeMs?: number } = {},
): Promise<(Outcome | NodeFault)[]> {
  if (calls.length === 0) return [];
  const forms = [...pricedForms(await reader.heads.current(), reader.heads.account, nextTimeMs), ...UNPRICED];
  const priced = await ask(reader, callQuestion(forms), calls);
  const poor = calls.filter((_, index) => priced[index] === UNFUNDED);
  const unpriced = await ask(reader, callQuestion(UNPRICED), poor);
  return priced.map((first) => {
    const answer = first === UNFUNDED ? unpriced.shift() : first;
    return answer && answer !== UNFUNDED
      ? answer
      : new NodeFault("the balance does not cover the call's value");
  });
}

/** Without state overrides, a poor sender's call is refused once before it runs. */
export function callsPerEthCall({ limits }: EvmNode): number {
  return limits.has("state overrides") ? 1 : 2;
}

export function callQuestion<Answer>(forms: Form<SimulatedCall, Answer>[]): Question<SimulatedCall, Answer> {
  return { forms, control: controlOf };
}

/** The sender calls itself, with the same parameters. */
export function controlOf(call: SimulatedCall): SimulatedCall {
  return { ...call, to: call.from, data: "0x", gas: max(call.gas, MIN_CONTROL_GAS) };
}

/** A state override that pays for the call's gas. A check that reads the keeper's balance sees the true one. */
export function loanFor(
  call: Pick<SimulatedCall, "from" | "gas" | "value" | "balance">,
  head: HeadState,
  account: Address,
): { balance: Hex } {
  const held = max(call.from === account ? head.balance : (call.balance ?? 0n), call.value ?? 0n);
  return { balance: numberToHex(held + call.gas * head.price.gasPrice) };
}

/** Throws `NodeFault`. */
export async function balancesOf({ node }: Reader, accounts: Address[]): Promise<Map<Address, bigint>> {
  const distinct = [...new Set(accounts)];
  const balances = await node.all(distinct.map(getBalance));
  return new Map(distinct.map((account, index) => [account, balances[index] ?? 0n]));
}

/** As much of the call's gas as the keeper could buy. */
export function affordableGas(
  { gas, value = 0n }: Pick<SimulatedCall, "gas" | "value">,
  { balance, price }: HeadState,
): bigint {
  return price.gasPrice > 0n ? max(min(gas, (balance - value) / price.gasPrice), 1n) : gas;
}

/** A simulated block is built on the head itself, never on the pending block. */
export function parentTag(tag: Tag, head: HeadState): Tag {
  return tag === "pending" ? head.height : tag;
}

/** The next block's timestamp, if that block cannot be stamped any earlier. A call is then judged at that time. */
export function sureNextTime({ isNextTimeSure, nextTimeMs }: HeadState): { nextTimeMs?: number } {
  return isNextTimeSure ? { nextTimeMs } : {};
}

export function nextBlockOverride(head: HeadState, timeMs: number): object {
  return { number: numberToHex(head.height + 1), time: formatTime(timeMs) };
}

export function formatTime(timeMs: number): Hex {
  return numberToHex(Math.floor(timeMs / SECOND_MS));
}

/** Reads as `UNFUNDED` an error that the sender's balance explains, or that `isStarved` blames on it. */
export function orUnfunded<Answer>(query: Query<Answer>, isStarved = false): Query<Answer | typeof UNFUNDED> {
  const isUnfunded = (error: RpcError) =>
    lacksFunds(error) || (isStarved && revertOf(error)?.reverted === "0x");
  return { ...query, recover: (error) => (isUnfunded(error) ? UNFUNDED : query.recover?.(error)) };
}

const UNPRICED: Form<SimulatedCall, Attempt>[] = [
  { uses: ["gas on calls"], query: (call, tag) => orUnfunded(ethCall(call, tag)) },
  { uses: [], query: (call, tag) => orUnfunded(ethCall({ ...call, gas: undefined }, tag)) },
];

function pricedForms(head: HeadState, account: Address, nextTimeMs?: number): Form<SimulatedCall, Attempt>[] {
  const { gasPrice } = head.price;
  // A node that ignores overrides misses the loan, and its complaint about funds counts as a refusal.
  const lent = (call: SimulatedCall, tag: Tag, ...block: object[]) =>
    ethCall({ ...call, gasPrice }, tag, { [call.from]: loanFor(call, head, account) }, ...block);
  const selfFunded = (call: SimulatedCall, tag: Tag) => {
    const gas = call.from === account && !call.needsAllGas ? affordableGas(call, head) : call.gas;
    return orUnfunded(ethCall({ ...call, gas, gasPrice }, tag), gas < call.gas);
  };
  const forms: Form<SimulatedCall, Attempt>[] = [
    { uses: ["state overrides", "gas price on calls", "gas on calls"], query: lent },
    { uses: ["gas price on calls", "gas on calls"], query: selfFunded },
  ];
  if (nextTimeMs === undefined) return forms;
  const block = nextBlockOverride(head, nextTimeMs);
  const inNextBlock: Form<SimulatedCall, Attempt> = {
    uses: ["block overrides", "state overrides", "gas price on calls", "gas on calls"],
    query: (call, tag) => lent(call, parentTag(tag, head), block),
  };
  return [inNextBlock, ...forms];
}
