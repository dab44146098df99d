import { BudgetSpent, LeaseLost, Misconfigured, messageOf, NodeFault } from "../errors.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { Step } from "../state/status.ts";
import { exponentialBackoff, SECOND_MS } from "../time.ts";

const FIRST_RETRY_MS = SECOND_MS;
const MAX_RETRY_MS = 30 * SECOND_MS;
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

export function restsUntilMs({ status }: PassContext, name: Step): number {
  return status.faults.get(name)?.retryAtMs ?? 0;
}

function noteFault(network: PassContext, name: Step, error: unknown): void {
  const { status, clock, log } = network;
  const reason = network.clean(messageOf(error));
  const fatal = error instanceof Misconfigured;
  const isKnown = [...status.faults.values()].some((fault) => fault.fatal && fault.reason === reason);
  const { count = 0, sinceMs = clock.nowMs() } = status.faults.get(name) ?? {};
  const waitMs = fatal ? network.alignMs : exponentialBackoff(FIRST_RETRY_MS, count + 1, MAX_RETRY_MS);
  const retryAtMs = clock.nowMs() + waitMs;
  const origin =
    error instanceof BudgetSpent ? "budget" : fatal || error instanceof NodeFault ? undefined : "bug";
  status.faults.set(name, { count: count + 1, sinceMs, retryAtMs, reason, fatal, origin });
  if (name === "jobs" || name === "wait" || name === "settle") status.stall = { reason, untilMs: retryAtMs };

  if (fatal) {
    if (!isKnown) log("fatal", { reason });
    return;
  }
  const stack = error instanceof Error && origin === "bug" ? error.stack : undefined;
  log("scan_failed", { step: name, reason, retry_in_seconds: waitMs / SECOND_MS, stack });
}
