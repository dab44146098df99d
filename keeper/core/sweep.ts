import { formatAmount } from "./amount.ts";
import { max } from "./bigints.ts";
import type { Problem } from "./notices.ts";
import type { Chain } from "./ports/chain.ts";
import type { ChainContext } from "./ports/context.ts";
import type { Receipt } from "./ports/sender.ts";
import type { DueTask, Prepared, Settlement, Source, SourcePolicy } from "./ports/source.ts";
import type { FailedAttempt, Occurrence, RetryDecision, Work } from "./ports/work.ts";
import type { NetworkSettings, SweepSettings } from "./settings.ts";
import type { Funds } from "./state/funds.ts";
import { DAY_MS, exponentialBackoff, HOUR_MS, SECOND_MS } from "./time.ts";

export const SWEEP_SCOPE = "sweep";
const TASK = "sweep";
/** A dry run moves nothing, so the surplus stays. The dry run is logged again after this many boundaries. */
const DRY_RUN_BOUNDARIES = 20;

interface Transfer {
  to: string;
  amount: bigint;
  /** Undefined for the chain's own coin. */
  token?: string;
}

/** The times are stored, so that a restart does not start a period again. */
export interface SweepTimer {
  sweptAtMs: number;
  notBeforeMs: number;
  /** When each token's period began. */
  tokens?: Map<string, number>;
}

/**
 * Moves the keeper's surplus to the operator, at a threshold or after a period, and its tokens after each period.
 * It is not listed as a task.
 */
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
  readonly #timer: SweepTimer;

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
    const { tokens } = this.#timer;
    this.#timer.tokens =
      sweep.tokens.length === 0
        ? undefined
        : new Map(sweep.tokens.map((token) => [token, tokens?.get(token) ?? context.clock.nowMs()]));
  }

  async scan(): Promise<"whole"> {
    return "whole";
  }

  *dueTimes(): Iterable<DueTask> {
    if (!this.#chain.sender) return;
    const times = new Map([[TASK, Math.max(this.#dueAtMs(this.#surplus()), this.#timer.notBeforeMs)]]);
    for (const [token, sinceMs] of this.#timer.tokens ?? [])
      times.set(taskOf(token), sinceMs + (this.#sweep.everyMs ?? DAY_MS));
    for (const [task, timeMs] of times) {
      if (Number.isFinite(timeMs) && this.#context.records(this.scope).inFlight(task).length === 0)
        yield { task, at: { timeMs }, pays: 0n, ranBefore: true };
    }
  }

  async prepare(tasks: string[]): Promise<Prepared> {
    const prepared: Prepared = { work: [], failedAttempts: [] };
    for (const token of this.#sweep.tokens)
      if (tasks.includes(taskOf(token))) await this.#prepareToken(token, prepared);
    if (tasks.includes(TASK)) prepared.work.push(...(await this.#prepareCoin()));
    return prepared;
  }

  wants({ detail }: Occurrence<Transfer>): boolean {
    const { to, tokens, dryRun } = this.#sweep;
    return detail.to === to && !dryRun && (!detail.token || tokens.includes(detail.token));
  }

  settle(occurrences: Occurrence<Transfer>[], { txId }: Receipt): Settlement {
    for (const { to, amount, token } of occurrences.map((occurrence) => occurrence.detail)) {
      this.#restartPeriod(token);
      this.#context.log("sweep", { amount, destination: to, token, txid: txId });
      const swept = token
        ? `${amount} base units of token ${token}`
        : formatAmount(amount, this.#network.coin);
      this.#context.announce({ kind: "swept", text: `Swept ${swept} to ${to}.`, txId });
    }
    return { ran: occurrences.map(({ task }) => task), earned: 0n, lateMs: 0, failedAttempts: [] };
  }

  async classify(failedAttempts: FailedAttempt<Transfer>[]): Promise<RetryDecision[]> {
    const { clock, log, clean } = this.#context;
    return failedAttempts.map(({ occurrence: { task, detail }, failure }) => {
      const { amount, to: destination, token } = detail;
      log("sweep_failed", { amount, destination, token, reason: clean(failure.reason) });
      const failures = (this.#context.records(this.scope).backoff(task)?.failures ?? 0) + 1;
      const waitMs = exponentialBackoff(this.#network.alignSeconds * SECOND_MS, failures, HOUR_MS);
      return { task, failure, retryAt: { timeMs: clock.nowMs() + waitMs } };
    });
  }

  /** A failure counts only while there is still something to sweep. */
  warning(): Problem | undefined {
    const records = this.#context.records(this.scope);
    const tasks = [
      ...(this.#surplus() > 0n || records.inFlight(TASK).length > 0 ? [TASK] : []),
      ...this.#sweep.tokens.map(taskOf),
    ];
    const task = tasks.find((each) => records.backoff(each));
    if (!task) return undefined;
    const what = task === TASK ? "The sweep" : `The sweep of token ${task.slice(TASK.length + 1)}`;
    return {
      kind: "sweep_failing",
      text: `${what} to ${this.#sweep.to} is failing: ${records.backoff(task)?.last.reason}`,
      fix: "Check that sweep.to can receive it. Until then it stays with the keeper's key.",
    };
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

  async #prepareCoin(): Promise<Work[]> {
    const { to, dryRun } = this.#sweep;
    const { clock } = this.#context;
    await this.#funds.refresh(this.#chain.simulator);
    const amount = this.#surplus() - (await this.#chain.transfers.fee(to));
    const isDue = this.#dueAtMs(amount) <= clock.nowMs();
    const boundaries = isDue && dryRun ? DRY_RUN_BOUNDARIES : 1;
    this.#timer.notBeforeMs = clock.nowMs() + boundaries * this.#network.alignSeconds * SECOND_MS;
    return isDue ? this.#workFor(TASK, { to, amount }) : [];
  }

  async #prepareToken(token: string, { work, failedAttempts }: Prepared): Promise<void> {
    const { to } = this.#sweep;
    const amount = await this.#chain.transfers.tokenBalance(token);
    const task = taskOf(token);
    if (amount === undefined) {
      const reason = "there is no such token, or the keeper has not opted in to it";
      const occurrence = { task, key: "", detail: { to, amount: 0n, token } };
      failedAttempts.push({ occurrence, failure: { kind: "not_sent", cause: "task", reason } });
    } else if (amount > 0n) work.push(...this.#workFor(task, { to, amount, token }));
    else {
      this.#context.records(this.scope).clear(task);
      this.#restartPeriod(token);
    }
  }

  #workFor(task: string, detail: Transfer): Work[] {
    const { to, amount, token } = detail;
    if (!this.#sweep.dryRun) {
      const occurrence = { task, key: String(this.#context.clock.nowMs()), detail };
      return [{ occurrences: [occurrence], call: this.#chain.transfers.call(to, amount, token) }];
    }
    this.#context.log("sweep_dry_run", { amount, destination: to, token });
    this.#restartPeriod(token);
    return [];
  }

  #restartPeriod(token?: string): void {
    const nowMs = this.#context.clock.nowMs();
    if (token) this.#timer.tokens?.set(token, nowMs);
    else this.#timer.sweptAtMs = nowMs;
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

function taskOf(token: string): string {
  return `${TASK}:${token}`;
}
