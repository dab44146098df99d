import { BudgetSpent, Misconfigured, messageOf, NodeFault, RelayFault, SignerFault } from "../errors.ts";
import type { Log } from "../ports/context.ts";
import { type Clock, exponentialBackoff, SECOND_MS } from "../time.ts";
import type { Fault, Status, Step } from "./status.ts";

const FIRST_RETRY_MS = SECOND_MS;
const MAX_RETRY_MS = 30 * SECOND_MS;
/** While one of these steps fails, no job is served. */
const STALLING_STEPS: Step[] = ["jobs", "wait", "settle", "signer"];

interface Pass {
  status: Status;
  clock: Clock;
  log: Log;
  alignMs: number;
  clean(text: string): string;
}

export function restsUntilMs({ status }: Pick<Pass, "status">, name: Step): number {
  return status.faults.get(name)?.retryAtMs ?? 0;
}

/** Makes the step rest, for longer each time, and logs why. */
export function noteFault(pass: Pass, name: Step, error: unknown): void {
  const { status, clock, log } = pass;
  const reason = pass.clean(messageOf(error));
  const isKnown = [...status.faults.values()].some((fault) => fault.fatal && fault.reason === reason);
  const { fatal, origin, retryAtMs } = record(pass, name, error);
  const retry = { step: name, reason, retry_in_seconds: Math.round((retryAtMs - clock.nowMs()) / SECOND_MS) };

  if (origin === "signer") {
    // The step may next have nothing to sign, so the signer's own fault lasts until it has signed again.
    // A fault that is already noted keeps its own time, or a step that keeps failing would put off its check for ever.
    if (!status.faults.has("signer")) record(pass, "signer", error);
    log("signer_failed", retry);
  } else if (!fatal) {
    log("scan_failed", {
      ...retry,
      stack: error instanceof Error && origin === "bug" ? error.stack : undefined,
    });
  } else if (!isKnown) {
    log("fatal", { reason });
  }
}

function record(pass: Pass, name: Step, error: unknown): Fault {
  const { status, clock } = pass;
  const reason = pass.clean(messageOf(error));
  const fatal = error instanceof Misconfigured;
  const { count = 0, sinceMs = clock.nowMs() } = status.faults.get(name) ?? {};
  const waitMs = fatal ? pass.alignMs : exponentialBackoff(FIRST_RETRY_MS, count + 1, MAX_RETRY_MS);
  const retryAtMs = clock.nowMs() + waitMs;
  const fault = { count: count + 1, sinceMs, retryAtMs, reason, fatal, ...originOf(error) };
  status.faults.set(name, fault);
  if (STALLING_STEPS.includes(name)) status.stall = { reason, untilMs: retryAtMs };
  return fault;
}

function originOf(error: unknown): Pick<Fault, "origin" | "fix" | "needsOperator"> {
  if (error instanceof SignerFault)
    return { origin: "signer", fix: error.fix, needsOperator: error.needsOperator };
  if (error instanceof RelayFault) return { origin: "relay" };
  if (error instanceof BudgetSpent) return { origin: "budget" };
  return { origin: error instanceof Misconfigured || error instanceof NodeFault ? undefined : "bug" };
}
