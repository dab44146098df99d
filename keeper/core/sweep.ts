import { formatAmount } from "./amount.ts";
import { max } from "./bigints.ts";
import type { Chain } from "./ports/chain.ts";
import type { ChainContext } from "./ports/context.ts";
import type { Receipt } from "./ports/sender.ts";
import type { DueTask, Prepared, Settlement, Source, SourcePolicy } from "./ports/source.ts";
import type { FailedAttempt, Occurrence, RetryDecision } from "./ports/work.ts";
import type { NetworkSettings, SweepSettings } from "./settings.ts";
import type { Funds } from "./state/funds.ts";
import { exponentialBackoff, HOUR_MS, SECOND_MS } from "./time.ts";

export const SWEEP_SCOPE = "sweep";
const TASK = "sweep";
/** A dry run moves nothing, so the surplus stays. The dry run is logged again after this many boundaries. */
const DRY_RUN_BOUNDARIES = 20;

interface Transfer {
  to: string;
  amount: bigint;
}

/** Moves the keeper's surplus to the operator, at a threshold or after a period. It is not listed as a task. */
export class SweepSource implements Source<unknown, unknown, Transfer> {
  readonly name = "sweep";
  readonly scope = SWEEP_SCOPE;
  /** A sweep moves the operator's money, and does not spend it. */
  readonly policy: SourcePolicy = {
    untrusted: false,
    countsAsSpend: false,
    pausesOnKeyConflict: true,
    failsByOccurrence: false,
    outcome: "swept",
  };
  readonly #network: NetworkSettings;
  readonly #sweep: SweepSettings;
  readonly #chain: Chain;
  readonly #context: ChainContext;
  readonly #funds: Funds;
  /** The times are stored, so that a restart does not start the period again. */
  readonly #timer: { sweptAtMs: number; notBeforeMs: number };

  constructor(
    network: NetworkSettings,
    sweep: SweepSettings,
    chain: Chain,
    context: ChainContext,
    funds: Funds,
  ) {
    this.#network = network;
    this.#sweep = sweep;
    this.#chain = chain;
    this.#context = context;
    this.#funds = funds;
    this.#timer = context.state("sweep", () => ({ sweptAtMs: context.clock.nowMs(), notBeforeMs: 0 }));
  }

  async scan(): Promise<"whole"> {
    return "whole";
  }

  *dueTimes(): Iterable<DueTask> {
    if (!this.#chain.sender || this.#context.records(this.scope).inFlight(TASK).length > 0) return;
    const timeMs = Math.max(this.#dueAtMs(this.#surplus()), this.#timer.notBeforeMs);
    if (Number.isFinite(timeMs)) yield { task: TASK, at: { timeMs }, pays: 0n, ranBefore: true };
  }

  async prepare(): Promise<Prepared> {
    const { to, dryRun } = this.#sweep;
    const { clock, log } = this.#context;
    await this.#funds.refresh(this.#chain.simulator);
    const amount = this.#surplus() - (await this.#chain.transfers.fee(to));
    const isDue = this.#dueAtMs(amount) <= clock.nowMs();
    const boundaries = isDue && dryRun ? DRY_RUN_BOUNDARIES : 1;
    this.#timer.notBeforeMs = clock.nowMs() + boundaries * this.#network.alignSeconds * SECOND_MS;
    if (!isDue) return { work: [], failedAttempts: [] };
    if (dryRun) {
      log("sweep_dry_run", { amount, destination: to });
      this.#timer.sweptAtMs = clock.nowMs();
      return { work: [], failedAttempts: [] };
    }
    const occurrence = { task: TASK, key: String(clock.nowMs()), detail: { to, amount } };
    return {
      work: [{ occurrences: [occurrence], call: this.#chain.transfers.call(to, amount) }],
      failedAttempts: [],
    };
  }

  wants({ detail }: Occurrence<Transfer>): boolean {
    return detail.to === this.#sweep.to && !this.#sweep.dryRun;
  }

  settle(occurrences: Occurrence<Transfer>[], { txId }: Receipt): Settlement {
    this.#timer.sweptAtMs = this.#context.clock.nowMs();
    for (const { to, amount } of occurrences.map((occurrence) => occurrence.detail)) {
      this.#context.log("sweep", { amount, destination: to, txid: txId });
      const text = `Swept ${formatAmount(amount, this.#network.coin)} to ${to}.`;
      this.#context.announce({ kind: "swept", text, txId });
    }
    return { ran: [TASK], earned: 0n, lateMs: 0, failedAttempts: [] };
  }

  async classify(failedAttempts: FailedAttempt<Transfer>[]): Promise<RetryDecision[]> {
    const { clock, log, clean } = this.#context;
    const failures = (this.#context.records(this.scope).backoff(TASK)?.failures ?? 0) + 1;
    const waitMs = exponentialBackoff(this.#network.alignSeconds * SECOND_MS, failures, HOUR_MS);
    return failedAttempts.map(({ occurrence: { detail }, failure }) => {
      log("sweep_failed", { amount: detail.amount, destination: detail.to, reason: clean(failure.reason) });
      return { task: TASK, failure, retryAt: { timeMs: clock.nowMs() + waitMs } };
    });
  }

  async reopen(): Promise<void> {}

  tasks(): [] {
    return [];
  }

  describe(): undefined {
    return undefined;
  }

  logFields(): Record<string, never> {
    return {};
  }

  #surplus(): bigint {
    const { least, usual } = this.#chain.transfers.reserve;
    return this.#funds.sweepable() - max(this.#sweep.reserve ?? usual, this.#network.minBalance, least);
  }

  #dueAtMs(amount: bigint): number {
    const { above, everyMs = Number.POSITIVE_INFINITY } = this.#sweep;
    if (amount <= 0n) return Number.POSITIVE_INFINITY;
    return above !== undefined && amount >= above ? 0 : this.#timer.sweptAtMs + everyMs;
  }
}
