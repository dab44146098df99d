// A task can pass every simulation and still not run, which costs its keeper gas. Whoever is behind the loss
// backs off until its other runs have paid the loss back. That debtor is a task, by its id, or an owner, by its
// address. Anybody can turn some predicates false, so one such task does not back off its owner's others.
import type { Address } from "viem";
import type { Backoff } from "../../../core/ports/context.ts";
import type { FailedAttempt } from "../../../core/ports/work.ts";
import { DAY_MS, exponentialBackoff, type Moment, SECOND_MS } from "../../../core/time.ts";
import type { RegistryContext } from "./context.ts";
import { Outcome, outcomeInWords } from "./enums.ts";
import type { Row } from "./table.ts";

/** A task that a mined batch skipped, though no rival had run it. */
export interface Skip {
  task: string;
  owner: Address;
  outcome: number;
}

const FIRST_WAIT_MS = 15 * SECOND_MS;
/** Tasks are cheap to make, so an owner with this many in debt answers for them all. */
const TASKS_THAT_IMPLICATE_AN_OWNER = 3;

/** What can change between a simulation and its block, by anybody's doing, and by the owner's alone. */
const ANYBODYS_DOING: number[] = [Outcome.PREDICATE_FALSE, Outcome.PREDICATE_BROKEN, Outcome.TICK_MISSED];
const OWNERS_DOING: number[] = [Outcome.UNDERFUNDED, Outcome.UNKNOWN_TASK, Outcome.JUST_CHANGED];

/** While this backoff lasts, the task is not run. It is the task's own or its owner's, whichever ends later. */
export function lossBackoff(
  registry: RegistryContext,
  { id, owner }: Row,
): (Backoff & { untilMs: number; isOwners: boolean }) | undefined {
  const nowMs = registry.context.clock.nowMs();
  const lasting = [id, owner].flatMap((debtor) => {
    const backoff = registry.records().backoff(recordOf(debtor));
    const untilMs = backoff && "timeMs" in backoff.retryAt ? backoff.retryAt.timeMs : 0;
    return backoff && untilMs > nowMs ? { ...backoff, untilMs, isOwners: debtor === owner } : [];
  });
  return lasting.sort((a, b) => a.untilMs - b.untilMs).at(-1);
}

/** Shares the wasted fee among the skips that somebody brought about, and backs off those behind them. */
export function chargeForSkips(
  registry: RegistryContext,
  skips: Skip[],
  wasted: bigint,
  { txId, height }: { txId: string; height: number },
): FailedAttempt[] {
  const { debts } = registry.table.seen;
  const blamed = skips.filter(
    ({ outcome }) => ANYBODYS_DOING.includes(outcome) || OWNERS_DOING.includes(outcome),
  );
  const failedAttempts = new Map<string, FailedAttempt>();
  for (const skip of blamed) {
    const { task, owner, outcome } = skip;
    const debtor = debtorFor(registry, skip);
    debts.set(debtor, (debts.get(debtor) ?? 0n) + wasted / BigInt(blamed.length));
    if (failedAttempts.has(debtor)) continue;
    const reason = `task ${task} of ${owner} passed in simulation, but in block ${height} ${outcomeInWords(outcome)}`;
    if (debtor === owner) registry.context.log("owner_backed_off", { owner, reason, tx_id: txId });
    else registry.context.log("task_backed_off", { task, reason, tx_id: txId });
    const occurrence = { task: recordOf(debtor), key: txId, detail: { kind: "chore" } };
    failedAttempts.set(debtor, { occurrence, failure: { kind: "reverted", cause: "task", reason, txId } });
  }
  return [...failedAttempts.values()];
}

function debtorFor({ table }: RegistryContext, { task, owner, outcome }: Skip): string {
  const othersInDebt = [...table.seen.debts.keys()].filter(
    (id) => id !== task && table.rows.get(id)?.owner === owner,
  );
  return OWNERS_DOING.includes(outcome) || othersInDebt.length + 1 >= TASKS_THAT_IMPLICATE_AN_OWNER
    ? owner
    : task;
}

/** A run's profit pays off its task's debt first, and then its owner's. */
export function repay(registry: RegistryContext, task: string, owner: Address, profit: bigint): void {
  const { debts } = registry.table.seen;
  let left = profit;
  for (const debtor of [task, owner]) {
    const debt = debts.get(debtor);
    if (debt === undefined) continue;
    if (debt > left) return void debts.set(debtor, debt - left);
    forgive(registry, debtor);
    left -= debt;
  }
}

export function forgive(registry: RegistryContext, debtor: string): void {
  registry.table.seen.debts.delete(debtor);
  registry.records().clear(recordOf(debtor));
}

/** When a debtor may be tried again, if the failed attempt is a debtor's. */
export function debtorRetryAt(registry: RegistryContext, record: string): Moment | undefined {
  if (!/^(owner|task):/.test(record)) return undefined;
  const losses = (registry.records().backoff(record)?.failures ?? 0) + 1;
  return { timeMs: registry.context.clock.nowMs() + exponentialBackoff(FIRST_WAIT_MS, losses, DAY_MS) };
}

/** Forgets the debtors that the operator has cleared, and those with no new loss for a day after their wait. */
export function forgetOldDebts(registry: RegistryContext): void {
  for (const debtor of registry.table.seen.debts.keys()) {
    const retryAt = registry.records().backoff(recordOf(debtor))?.retryAt;
    const isRecent =
      retryAt && "timeMs" in retryAt && retryAt.timeMs + DAY_MS > registry.context.clock.nowMs();
    if (!isRecent) forgive(registry, debtor);
  }
}

/** A debtor's backoff is kept apart from a task's ordinary one, which any run clears. */
function recordOf(debtor: string): string {
  return `${debtor.startsWith("0x") ? "owner" : "task"}:${debtor}`;
}
