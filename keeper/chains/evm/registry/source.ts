import type { Address } from "viem";
import type { EvmConfig } from "../../../config/types.ts";
import type { ChainContext, LogFields } from "../../../core/ports/context.ts";
import type { Receipt } from "../../../core/ports/sender.ts";
import type {
  DueTask,
  Prepared,
  Settlement,
  Source,
  TaskDetails,
  TaskSummary,
} from "../../../core/ports/source.ts";
import { REGISTRY_POLICY } from "../../../core/ports/source.ts";
import { type FailedAttempt, type RetryDecision, wasSent } from "../../../core/ports/work.ts";
import { exponentialBackoff, MINUTE_MS, SECOND_MS } from "../../../core/time.ts";
import type { Call, Reader, ReceiptData } from "../types.ts";
import { CYCLE, type Detail, type RegistryContext, type RegistryOccurrence } from "./context.ts";
import { describe, nameOf } from "./describe.ts";
import { dueTimes, noteOffered } from "./due-times.ts";
import { CycleState, Outcome } from "./enums.ts";
import { announceChanges } from "./events.ts";
import { debtorRetryAt, forgetOldDebts, forgive } from "./losses.ts";
import { nextCycleStep, nextRepair } from "./maintenance.ts";
import { prepareWork } from "./prepare.ts";
import { refreshFor, refreshForScan } from "./refresh.ts";
import {
  postponeUnwrapping,
  REWARDS,
  settleUnwrapping,
  unwrappingDue,
  unwrappingWork,
  withRewards,
} from "./rewards.ts";
import { countRepair, settle } from "./settlement.ts";
import { endStandby } from "./standby.ts";
import { summaries } from "./summaries.ts";
import { runKeyOf, Table } from "./table.ts";
import { coversAll, reachesEnd, type View } from "./view.ts";
import { reviewWallets } from "./wallets.ts";

const FIRST_UNPROFITABLE_WAIT_MS = 2 * SECOND_MS;
const MAX_UNPROFITABLE_WAIT_MS = 10 * MINUTE_MS;
/** The wait after trouble on the keeper's own side. */
const HOLD_MS = 5 * SECOND_MS;
const FIRST_MAINTENANCE_WAIT_MS = SECOND_MS;

/** The automation registry of contracts/evm, as a source of work. */
export class EvmRegistry implements Source<Call, ReceiptData, Detail> {
  readonly name = "registry";
  readonly policy = REGISTRY_POLICY;
  readonly scope: string;
  readonly #registry: RegistryContext;
  /** This pass's view, which the scan and every batch of tasks share. */
  #view?: View;
  #hasOffered = false;

  constructor(address: Address, config: EvmConfig, context: ChainContext, reader: Reader) {
    const scope = `registry:${address}`;
    const records = () => context.records(scope);
    this.scope = scope;
    this.#registry = { address, scope, config, context, reader, table: new Table(context, scope), records };
  }

  async scan(): Promise<"whole" | "partial"> {
    const registry = this.#registry;
    this.#view = await refreshForScan(registry);
    registry.table.seen.offered = undefined;
    if (!reachesEnd(this.#view)) return "partial";
    forgetOldDebts(registry);
    await announceChanges(registry);
    await reviewWallets(registry, this.#view);
    return "whole";
  }

  *dueTimes(): Iterable<DueTask> {
    yield* dueTimes(this.#registry);
    yield* unwrappingDue(this.#registry);
  }

  async prepare(tasks: string[]): Promise<Prepared<Call>> {
    const others = tasks.filter((task) => task !== REWARDS);
    const prepared = others.length > 0 ? await this.#prepareTasks(others) : { work: [], failedAttempts: [] };
    const unwrapping = others.length < tasks.length ? await unwrappingWork(this.#registry) : [];
    return { ...prepared, work: [...prepared.work, ...unwrapping] };
  }

  async #prepareTasks(tasks: string[]): Promise<Prepared<Call>> {
    const registry = this.#registry;
    const isBrief = tasks.every((task) => this.#onlyWaitsForItsPredicate(task));
    if (!this.#view || !coversAll(this.#view) || (this.#view.isBrief && !isBrief)) {
      this.#view = await refreshFor(registry, tasks, isBrief);
    }
    const prepared = await prepareWork(registry, this.#view, tasks);
    if (!this.#hasOffered) noteOffered(registry, this.#view);
    this.#hasOffered = true;
    return prepared;
  }

  wants({ task, key, detail }: RegistryOccurrence): boolean {
    const { table } = this.#registry;
    if (task === REWARDS) return true;
    if (task === CYCLE) return nextCycleStep(table)?.key === key;
    const row = table.rows.get(task);
    if (!row) return false;
    if (detail.kind === "chore") return nextRepair(this.#registry, row)?.key === key;
    return row.outcome === Outcome.RUNNABLE && runKeyOf(row) === key;
  }

  settle(occurrences: RegistryOccurrence[], receipt: Receipt<ReceiptData>): Settlement {
    const registry = this.#registry;
    return (
      settleUnwrapping(registry, occurrences, receipt) ??
      withRewards(registry, settle(registry, occurrences, receipt), receipt)
    );
  }

  async classify(failedAttempts: FailedAttempt<Detail>[]): Promise<RetryDecision[]> {
    return failedAttempts.map((failedAttempt) => this.#retryFor(failedAttempt));
  }

  async reopen(task: string): Promise<void> {
    const registry = this.#registry;
    this.#view = await refreshFor(registry, [task], false);
    registry.table.seen.offered = undefined;
    const row = registry.table.rows.get(task);
    endStandby(registry, row);
    if (!row) return;
    for (const debtor of [row.id, row.owner]) forgive(registry, debtor);
    row.notes.repairs = undefined;
  }

  tasks(): Iterable<TaskSummary> {
    return summaries(this.#registry);
  }

  describe(task: string): TaskDetails | undefined {
    return describe(this.#registry, task);
  }

  logFields(): LogFields {
    const { address, table } = this.#registry;
    const { cycle } = table;
    return { registry: address, cycle: cycle?.index, cycle_state: cycle && nameOf(CycleState, cycle.state) };
  }

  #onlyWaitsForItsPredicate(task: string): boolean {
    const row = this.#registry.table.rows.get(task);
    return row !== undefined && !row.cron && row.outcome === Outcome.PREDICATE_FALSE && row.removableMs === 0;
  }

  #retryFor({ occurrence: { task, detail }, failure }: FailedAttempt<Detail>): RetryDecision {
    const registry = this.#registry;
    const after = (ms: number) => ({ timeMs: registry.context.clock.nowMs() + ms });
    if (task === REWARDS) {
      postponeUnwrapping(registry);
      return { task, failure: { ...failure, cause: "keeper" }, retryAt: after(HOLD_MS) };
    }
    const debtorsRetry = debtorRetryAt(registry, task);
    if (debtorsRetry) return { task, failure, retryAt: debtorsRetry };
    // A task that no pool takes even in a batch of its own is as hopeless as one that does not pay.
    const isTooLarge = failure.kind === "not_sent" && failure.cause === "task" && task !== CYCLE;
    if (failure.kind === "unprofitable" || isTooLarge) {
      const tries = (registry.records().backoff(task)?.failures ?? 0) + 1;
      const waitMs = exponentialBackoff(FIRST_UNPROFITABLE_WAIT_MS, tries, MAX_UNPROFITABLE_WAIT_MS);
      return { task, failure, retryAt: after(waitMs) };
    }
    if (task === CYCLE && failure.cause === "task") registry.table.seen.choreFailures += 1;
    if (failure.cause !== "target")
      return { task, failure: { ...failure, cause: "keeper" }, retryAt: after(HOLD_MS) };

    // No task can revert a batch, and maintenance reverts when a rival has done it, so no task is blamed.
    if (detail.kind === "run")
      return { task, failure: { ...failure, cause: "keeper" }, retryAt: after(MINUTE_MS) };
    if (task !== CYCLE) countRepair(registry, task);
    const tries = task === CYCLE ? ++registry.table.seen.choreFailures : 1;
    const retryAt = after(exponentialBackoff(FIRST_MAINTENANCE_WAIT_MS, tries, MINUTE_MS));
    return { task, failure: { ...failure, cause: wasSent(failure) ? "race" : "keeper" }, retryAt };
  }
}
