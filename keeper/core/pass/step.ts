import { BudgetSpent, LeaseLost } from "../errors.ts";
import { noteFault, restsUntilMs } from "../state/faults.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { Step } from "../state/status.ts";

const FRUITLESS_PASSES_BEFORE_FAULT = 3;

/**
 * Runs one part of a pass, unless it is resting after a fault. Returns whether it got anything done.
 * Only `LeaseLost` escapes.
 */
export async function step(network: PassContext, name: Step, run: () => Promise<boolean>): Promise<boolean> {
  if (network.clock.nowMs() < restsUntilMs(network, name)) return false;
  try {
    const progressed = await run();
    network.status.faults.delete(name);
    return progressed;
  } catch (error) {
    if (error instanceof LeaseLost) throw error;
    // A spent budget is ordinary in a burst. It is a fault only when passes keep spending it and get nothing done.
    const isStuck = network.status.fruitlessPasses >= FRUITLESS_PASSES_BEFORE_FAULT;
    if (isStuck || !(error instanceof BudgetSpent)) noteFault(network, name, error);
    return false;
  }
}
