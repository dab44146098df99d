// `eth_estimateGas` runs a call many times over, and a provider charges for it accordingly. For most calls it adds
// nothing to what a simulation used. So each kind of call is estimated once a day, unless that shows it to need more.
import { DAY_MS } from "../../../core/time.ts";
import type { Call, Reader } from "../types.ts";
import { ESTIMATE, type Estimate, pricedEstimate } from "./estimate.ts";
import { affordableGas, type SimulatedCall, UNFUNDED } from "./eth-call.ts";
import { explainsEstimate, reportsLimit } from "./gas-limit.ts";
import type { Measured } from "./measure-gas.ts";
import { isRevert } from "./refusals.ts";
import { ask, type Round } from "./round.ts";

export interface Estimable {
  call: Call;
  message: SimulatedCall;
  /** Set for a task that has been failing, perhaps for want of gas. */
  isDoubted: boolean;
}

/** Job code can make any number of kinds of call, and forgetting them costs only an estimate each. */
const MAX_REMEMBERED = 5_000;

/** Returns a function that takes the calls' simulated runs, and gives an estimate for each call that needs one. */
export function estimateWhereNeeded(
  reader: Reader,
  round: Round,
  items: Estimable[],
): (runs: Measured[]) => Promise<Estimate[]> {
  const { head } = round;
  const { traits, node } = reader;
  const { estimatedAtMs, needEstimates } = reader.memory;
  const useIsEnough = node.limits.has("eth_simulateV1") && !traits.dataFeeAsGas && !traits.chargesGasLimit;
  const mustAsk = ({ call, isDoubted }: Estimable) =>
    !useIsEnough || isDoubted || needEstimates.has(kindOf(call));
  const isKnown = ({ call }: Estimable) => head.timeMs - (estimatedAtMs.get(kindOf(call)) ?? 0) < DAY_MS;
  const samples = new Set(new Map(items.map((item) => [kindOf(item.call), item])).values());
  const first = items.filter((item) => mustAsk(item) || (samples.has(item) && !isKnown(item)));
  const firstAnswers = round.add(ESTIMATE, messagesOf(first));

  return async (runs) => {
    const runOf = new Map(items.map((item, index) => [item, outcomesOf(runs[index])]));
    const estimates = new Map<Estimable, Estimate>();

    /** Undefined unless the call passed, on a node that says what gas it used. */
    function gasUsedBy(item: Estimable): bigint | undefined {
      const [run] = runOf.get(item) ?? [];
      return run && !isRevert(run) && !reportsLimit(run, head, traits) ? run.gasUsed : undefined;
    }

    async function take(asked: Estimable[], answers: Estimate[]): Promise<void> {
      for (const [index, item] of asked.entries()) estimates.set(item, answers[index]);
      // A call that ran at the real price, and reverts only in an estimate with none, is estimated again with it.
      const unpriced = asked.filter((item) => isRevert(estimates.get(item)) && hasPassed(runOf.get(item)));
      const priced = await ask(reader, pricedEstimate(head), messagesOf(unpriced));
      for (const [index, item] of unpriced.entries()) {
        // The call needs more gas than the keeper can buy, and the pass will report the balance.
        estimates.set(
          item,
          priced[index] === UNFUNDED ? affordableGas(item.message, head) + 1n : priced[index],
        );
      }
      for (const item of asked) learnFrom(item);
    }

    function learnFrom(item: Estimable): void {
      const [kind, estimate, gasUsed] = [kindOf(item.call), estimates.get(item), gasUsedBy(item)];
      if (gasUsed === undefined) return;
      // An estimate runs at the head's time, so it reverts for a call that only the next block's time allows.
      if (isRevert(estimate) && head.isNextTimeSure && !mustAsk(item)) estimates.delete(item);
      else if (typeof estimate !== "bigint") return;
      else if (!explainsEstimate(gasUsed, estimate)) needEstimates.add(kind);
      if (!isKnown(item)) estimatedAtMs.set(kind, head.timeMs);
    }

    if (estimatedAtMs.size > MAX_REMEMBERED) for (const each of [estimatedAtMs, needEstimates]) each.clear();
    await take(first, await firstAnswers());
    const asked = new Set(first);
    const second = items.filter((item) => {
      const [run] = runOf.get(item) ?? [];
      if (asked.has(item) || !run) return false;
      // Only an estimate can say that a revert is due to the job's own gas_limit.
      if (isRevert(run)) return item.call.gasLimit !== undefined;
      return mustAsk(item) || !isKnown(item) || gasUsedBy(item) === undefined;
    });
    await take(second, await ask(reader, ESTIMATE, messagesOf(second)));
    return items.map((item) => estimates.get(item));
  };
}

/** Calls of one function of one contract are of one kind. */
function kindOf(call: Call): string {
  return [call, ...(call.wraps?.calls ?? [])].map(({ to, data }) => to + data.slice(2, 10)).join();
}

function messagesOf(items: Estimable[]): SimulatedCall[] {
  return items.map(({ message }) => message);
}

function outcomesOf(run: Measured | undefined) {
  return Array.isArray(run) ? run : [];
}

function hasPassed(outcomes: ReturnType<typeof outcomesOf> = []): boolean {
  return outcomes.length > 0 && !outcomes.some(isRevert);
}
