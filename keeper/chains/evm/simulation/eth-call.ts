import { type Address, type Hex, numberToHex } from "viem";
import { max, min } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { ethCall, type Outcome, revertOf } from "../node/queries.ts";
import type { RpcError } from "../node/replies.ts";
import { isUnsupported, lacksFunds } from "../node/rpc-errors.ts";
import type { Reader } from "../types.ts";

/** A call to try, without sending it. */
export interface SimulatedCall {
  from: Address;
  to: Address;
  data: Hex;
  gas: bigint;
  value?: bigint;
}

/** The node would not run it in this way. */
const REFUSED = "refused";
type Attempt = Query<Outcome | typeof REFUSED>;

/** One way to run a trial. Each is less true to life than the one before, and asks less of the node. */
interface Way {
  needs: ("state overrides" | "block overrides")[];
  attempt(trial: SimulatedCall): Attempt;
}

/**
 * Runs each trial in an `eth_call` of its own, at the real gas price. A node charges that price to the
 * sender, who is lent the money where the node allows it. With `nextTimeMs`, it runs in the next block,
 * stamped with that time, where the node can do so.
 */
export async function ethCallEach(
  reader: Reader,
  trials: SimulatedCall[],
  { nextTimeMs }: { nextTimeMs?: number } = {},
): Promise<(Outcome | NodeFault)[]> {
  const { node, heads } = reader;
  if (trials.length === 0) return [];
  const outcomes = new Map<SimulatedCall, Outcome | NodeFault>();
  for (const { needs, attempt } of waysToRun(await heads.current(), heads.account, nextTimeMs)) {
    if (!needs.every((feature) => node.limits.has(feature))) continue;
    const open = trials.filter((trial) => !outcomes.has(trial));
    const answers = await node.each(open.map(attempt));
    for (const [index, trial] of open.entries()) {
      const answer = answers[index];
      if (answer && answer !== REFUSED) outcomes.set(trial, answer);
    }
    if (needs[0] && answers.includes(REFUSED)) node.limits.lacks(needs[0]);
  }
  return trials.map(
    (trial) => outcomes.get(trial) ?? new NodeFault("the balance does not cover the call's value"),
  );
}

/** A state override that pays for the trial. The keeper's own balance stays true, for a check that reads it. */
export function loanFor(
  trial: Omit<SimulatedCall, "to" | "data">,
  head: HeadState,
  account: Address,
): { balance: Hex } {
  const held = max(trial.from === account ? head.balance : 0n, trial.value ?? 0n);
  return { balance: numberToHex(held + trial.gas * head.price.gasPrice) };
}

export function nextBlockOf(head: HeadState): { number: Hex; time: Hex } {
  const seconds = Math.max(Math.floor(head.nextTimeMs / SECOND_MS), head.timeMs / SECOND_MS + 1);
  return { number: numberToHex(head.height + 1), time: numberToHex(seconds) };
}

/** As much of the trial's gas as the keeper could buy. */
export function affordableGas({ gas, value = 0n }: SimulatedCall, { balance, price }: HeadState): bigint {
  return price.gasPrice > 0n ? max(min(gas, (balance - value) / price.gasPrice), 1n) : gas;
}

function waysToRun(head: HeadState, account: Address, nextTimeMs?: number): Way[] {
  const { gasPrice } = head.price;
  const lent = (trial: SimulatedCall, ...block: object[]) => {
    const state = { [trial.from]: loanFor(trial, head, account) };
    const tag = block.length > 0 ? head.height : head.tag;
    // A node that ignores overrides shows it by missing the loan.
    const refuses = (error: RpcError) => isUnsupported(error) || lacksFunds(error);
    return refusable(ethCall({ ...trial, gasPrice }, tag, state, ...block), refuses);
  };
  const ways: Way[] = [
    {
      needs: ["block overrides", "state overrides"],
      attempt: (trial) => lent(trial, nextBlockOf({ ...head, nextTimeMs: nextTimeMs ?? 0 })),
    },
    { needs: ["state overrides"], attempt: (trial) => lent(trial) },
    { needs: [], attempt: (trial) => selfFunded(trial, head, account) },
    { needs: [], attempt: (trial) => refusable(ethCall(trial, head.tag), lacksFunds) },
  ];
  return nextTimeMs ? ways : ways.slice(1);
}

/** With only the gas that the keeper could buy. If that may be why it failed, the failure is not believed. */
function selfFunded(trial: SimulatedCall, head: HeadState, account: Address): Attempt {
  const { gasPrice } = head.price;
  const gas = trial.from === account ? affordableGas(trial, head) : trial.gas;
  const starved = (error: RpcError) => gas < trial.gas && revertOf(error)?.reverted === "0x";
  return refusable(
    ethCall({ ...trial, gas, gasPrice }, head.tag),
    (error) => lacksFunds(error) || starved(error),
  );
}

function refusable(query: Query<Outcome>, refuses: (error: RpcError) => boolean): Attempt {
  return { ...query, recover: (error) => (refuses(error) ? REFUSED : query.recover?.(error)) };
}
