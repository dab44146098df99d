// A task can pass every simulation and still not run, which costs its keeper gas. Tasks are cheap to
// make, so it is their owner that backs off, until its other runs have paid the loss back.
import type { Address } from "viem";
import type { Backoff } from "../../../core/ports/context.ts";
import type { FailedAttempt } from "../../../core/ports/work.ts";
import { DAY_MS, exponentialBackoff, type Moment, SECOND_MS } from "../../../core/time.ts";
import type { RegistryContext } from "./context.ts";

const PREFIX = "owner:";
const FIRST_WAIT_MS = 15 * SECOND_MS;

/** While this backoff lasts, none of the owner's tasks is run. */
export function ownerBackoff(
  registry: RegistryContext,
  owner: Address,
): (Backoff & { untilMs: number }) | undefined {
  const backoff = registry.records().backoff(PREFIX + owner);
  if (!backoff || !("timeMs" in backoff.retryAt)) return undefined;
  const untilMs = backoff.retryAt.timeMs;
  return untilMs > registry.context.clock.nowMs() ? { ...backoff, untilMs } : undefined;
}

export function chargeOwner(
  registry: RegistryContext,
  owner: Address,
  loss: bigint,
  reason: string,
  txId: string,
): FailedAttempt {
  const { debts } = registry.table.seen;
  debts.set(owner, (debts.get(owner) ?? 0n) + loss);
  const occurrence = { task: PREFIX + owner, key: txId, detail: { kind: "chore" } };
  return { occurrence, failure: { kind: "reverted", cause: "task", reason, txId } };
}

export function creditOwner(registry: RegistryContext, owner: Address, profit: bigint): void {
  const { debts } = registry.table.seen;
  const debt = debts.get(owner);
  if (debt === undefined) return;
  if (debt > profit) debts.set(owner, debt - profit);
  else forgive(registry, owner);
}

export function forgive(registry: RegistryContext, owner: Address): void {
  registry.table.seen.debts.delete(owner);
  registry.records().clear(PREFIX + owner);
}

/** When an owner may be tried again, if the failed attempt is an owner's. */
export function ownerRetryAt(registry: RegistryContext, task: string): Moment | undefined {
  if (!task.startsWith(PREFIX)) return undefined;
  const losses = (registry.records().backoff(task)?.failures ?? 0) + 1;
  return { timeMs: registry.context.clock.nowMs() + exponentialBackoff(FIRST_WAIT_MS, losses, DAY_MS) };
}

/** Forgets the owners that the operator has cleared, and those with no new loss for a day after their wait. */
export function forgetOldDebts(registry: RegistryContext): void {
  for (const owner of registry.table.seen.debts.keys()) {
    const retryAt = registry.records().backoff(PREFIX + owner)?.retryAt;
    const isRecent =
      retryAt && "timeMs" in retryAt && retryAt.timeMs + DAY_MS > registry.context.clock.nowMs();
    if (!isRecent) forgive(registry, owner);
  }
}
