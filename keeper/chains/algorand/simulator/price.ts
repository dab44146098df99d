import type { AlgorandConfig } from "../../../config/types.ts";
import { formatAmount } from "../../../core/amount.ts";
import { max, min, sum } from "../../../core/bigints.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import type { Failure, Work } from "../../../core/ports/work.ts";
import { payout } from "../effects.ts";
import type { Simulated } from "../node/replies.ts";
import type { Envelope } from "../transactions.ts";
import { algoSentBy, type Call, type Draft, isRelayed, type Payload } from "../types.ts";
import { congestionFee, feeNeeded } from "./costs.ts";

/** The protocol's minimum fee, in µALGO, on every public network. */
const USUAL_MIN_FEE = 1_000n;

/** One task's transactions, with what each did in a simulation that passed. */
export interface SimulatedWork {
  work: Work<Call>;
  drafts: Draft[];
  members: Simulated["members"];
  surcharge: bigint;
}

/** Sets the fees, and holds them to `min_profit`, and to `max_fee` for each transaction that was asked for. */
export function price(
  { work, drafts, members, surcharge }: SimulatedWork,
  envelope: Envelope,
  config: AlgorandConfig,
): PreparedTx<Payload> | Failure {
  const { occurrences, call, caps } = work;
  const needs = members.map(
    (member, index) => feeNeeded(member, envelope.params) + (index === 0 ? surcharge : 0n),
  );
  const priced = drafts.map((draft, index) => ({
    ...draft,
    fee: max(needs[index] ?? 0n, congestionFee(draft, envelope)),
  }));
  const fee = sum(priced.map((draft) => draft.fee));
  // The lower figure counts, because a node can lie about the payout, and our copy of the box can be old.
  const simulatedPay = sum(members.map(({ effects }) => payout(effects).fee));
  const reward = call.execution && min(simulatedPay, sum(call.execution.pays));

  const runs = BigInt(occurrences.length);
  const limits = { ...config, maxFee: (caps?.maxFee ?? config.maxFee) * BigInt(call.bodies.length) };
  const objection = objectionTo(fee, reward, runs, limits);
  // What the pool adds, or a node that overstates the minimum, is not the task's doing.
  const { minFee } = envelope.params;
  const ownFee = (sum(needs) * min(minFee, USUAL_MIN_FEE)) / minFee;
  if (objection && !objectionTo(ownFee, reward, runs, limits)) {
    return { kind: "not_sent", cause: "keeper", reason: `the network is congested: ${objection.reason}` };
  }
  if (objection) return objection;

  const cost = fee + algoSentBy(drafts);
  const validRounds = envelope.lastValid - envelope.firstValid;
  const payload = { drafts: priced, validRounds, isRepeatSafe: call.execution !== undefined };
  // A relay's call can land and earn nothing.
  const sureReward = isRelayed(drafts) ? 0n : (reward ?? 0n);
  return { occurrences, payload, cost, risk: max(0n, cost - sureReward) };
}

/** Joins several tasks' transactions into one group. */
export function merge(txs: PreparedTx<Payload>[]): PreparedTx<Payload> {
  return {
    occurrences: txs.flatMap((tx) => tx.occurrences),
    payload: {
      drafts: txs.flatMap((tx) => tx.payload.drafts),
      validRounds: Math.min(...txs.map((tx) => tx.payload.validRounds)),
      isRepeatSafe: txs.every((tx) => tx.payload.isRepeatSafe),
    },
    cost: sum(txs.map((tx) => tx.cost)),
    risk: sum(txs.map((tx) => tx.risk)),
  };
}

function objectionTo(
  fee: bigint,
  reward: bigint | undefined,
  runs: bigint,
  { maxFee, minProfit, coin }: AlgorandConfig,
): Failure | undefined {
  const isOverCap = fee > maxFee * runs;
  const isUnpaid = reward !== undefined && reward - fee < minProfit * runs;
  if (!isOverCap && !isUnpaid) return undefined;

  const costs = `a run costs ${formatAmount(fee / runs, coin)}`;
  const overCap = `${costs}, over max_fee, ${formatAmount(maxFee, coin)}`;
  if (reward === undefined) return { kind: "not_sent", cause: "task", reason: overCap };
  const feeNeeded = fee / runs + minProfit;
  const unpaid = `${costs} and pays ${formatAmount(reward / runs, coin)}; a fee of ${formatAmount(feeNeeded, coin)} would do`;
  return { kind: "unprofitable", cause: "task", reason: isOverCap ? overCap : unpaid, feeNeeded };
}
