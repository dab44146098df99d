import type { Problem } from "../../../core/notices.ts";
import type { LogFields } from "../../../core/ports/context.ts";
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
import {
  type FailedAttempt,
  type Occurrence,
  type RetryDecision,
  wasSent,
} from "../../../core/ports/work.ts";
import { Relay } from "../relay/relay.ts";
import { settleIfIdle } from "../relay/settlement.ts";
import type { Call, ReceiptData } from "../types.ts";
import { MAX_BACKOFF_ROUNDS, siteOf } from "./backoff.ts";
import { reviewBonuses } from "./bonuses.ts";
import { Changes } from "./changes.ts";
import { FailureClassifier } from "./classifier.ts";
import { Crowds } from "./crowds.ts";
import { detailsOf, summaryOf } from "./describe.ts";
import { executionOf, settleExecutions, upkeepBefore } from "./execution.ts";
import { Reader } from "./reader.ts";
import type { ExecutionDetail, Registry } from "./registry.ts";
import { pruneStreaks } from "./streaks.ts";
import { hasHead, MARK, type Row, UpkeepTable } from "./table.ts";
import { verifyRegistry } from "./verify.ts";
import { Winners } from "./winners.ts";

/** An invocation's log is limited to 256 KB. */
const BLACKOUTS_LOGGED = 20;

/** The upkeeps of one Arcron registry. */
export class ArcronSource implements Source<Call, ReceiptData, ExecutionDetail> {
  readonly name = "registry";
  readonly policy = REGISTRY_POLICY;
  readonly scope: string;
  readonly #registry: Registry;
  readonly #changes: Changes;
  readonly #reader: Reader;
  readonly #classifier: FailureClassifier;
  /** A watcher has neither, since it sends nothing. */
  readonly #crowds?: Crowds;
  readonly #relay?: Relay;

  constructor(parts: Omit<Registry, "scope" | "table" | "records">) {
    const scope = `registry:${parts.appId}`;
    const table = new UpkeepTable(parts.context.blob(scope));
    this.scope = scope;
    this.#registry = { ...parts, scope, table, records: parts.context.records(scope) };
    const winners = new Winners(this.#registry);
    this.#changes = new Changes(this.#registry, winners);
    this.#reader = new Reader(this.#registry, this.#changes);
    this.#classifier = new FailureClassifier(this.#registry, this.#reader, winners);
    const { relay, key, watchOnly } = parts.config;
    if (!key || watchOnly) return;
    this.#crowds = new Crowds(this.#registry, this.#reader);
    if (relay !== undefined) this.#relay = new Relay(relay, this.#registry, this.#reader);
  }

  async scan(): Promise<"whole" | "partial"> {
    if (this.#crowds?.isUnderWay) return this.#crowds.rehearse();
    await verifyRegistry(this.#registry);
    await this.#relay?.standing.verify();
    const extent = await this.#reader.scan();
    await this.#changes.announceRivalRuns();
    if (extent === "partial") return extent;
    this.#changes.noteWholeScan();
    pruneStreaks(this.#registry);
    this.#reviewBackoffs();
    await reviewBonuses(this.#registry);
    return this.#crowds?.rehearse() ?? extent;
  }

  /**
   * An upkeep is offered one round before it is due, because a node evaluates a transaction for the next round. One
   * that suits the relay is offered a round sooner still.
   */
  *dueTimes(): Iterable<DueTask> {
    const { table, records, algod } = this.#registry;
    for (const row of table.rows()) {
      const { upkeep } = row;
      const task = String(upkeep.id);
      if (!hasHead(row) || upkeep.isStarved || records.inFlight(task).length > 0) continue;
      const pays = upkeep.feeAt(algod.rounds.height + 2);
      const height = upkeep.nextRound - (this.#relay?.suits(upkeep) ? 2 : 1);
      yield { task, at: { height }, pays, ranBefore: upkeep.timesExecuted > 0 };
    }
  }

  async prepare(tasks: string[]): Promise<Prepared<Call>> {
    const { algod, context } = this.#registry;
    await verifyRegistry(this.#registry);
    const doubted = this.#rows(tasks).filter((row) => row.marks & MARK.doubted);
    const ids = doubted.map((row) => row.upkeep.id);
    if (ids.length > 0) await this.#reader.refresh(ids, context.budget.requestsFor("scan"));
    if (!algod.rounds.isFresh) await algod.params();
    const ready = () => this.#rows(tasks).filter((row) => !(row.marks & MARK.doubted));
    const { work = [], failedAttempts = [] } = (await this.#relay?.prepare(ready())) ?? {};
    const plain = ready().flatMap((row) => executionOf(this.#registry, row) ?? []);
    await this.#changes.announceRivalRuns();
    return { work: [...plain, ...work], failedAttempts };
  }

  wants(occurrence: Occurrence<ExecutionDetail>): boolean {
    return this.#registry.table.get(upkeepBefore(occurrence).id) !== undefined;
  }

  settle(occurrences: Occurrence<ExecutionDetail>[], receipt: Receipt<ReceiptData>): Settlement {
    const isRelayed = occurrences.some(({ detail }) => detail.isRelayed);
    const loss = isRelayed ? settleIfIdle(this.#registry, occurrences, receipt) : undefined;
    if (isRelayed) this.#relay?.standing.noteLanding({ isLoss: loss !== undefined });
    return loss ?? settleExecutions(this.#registry, occurrences, receipt);
  }

  async classify(failedAttempts: FailedAttempt<ExecutionDetail>[]): Promise<RetryDecision[]> {
    if (failedAttempts.some(({ occurrence, failure }) => occurrence.detail.isRelayed && wasSent(failure)))
      this.#relay?.standing.doubt();
    const retries = await this.#classifier.classify(failedAttempts);
    await this.#changes.announceRivalRuns();
    return retries;
  }

  async reopen(task: string): Promise<void> {
    await this.#registry.algod.params();
    await this.#reader.refresh([BigInt(task)], 1);
    await this.#changes.announceRivalRuns();
  }

  *tasks(): Iterable<TaskSummary> {
    for (const row of this.#registry.table.rows()) {
      if (!(row.marks & MARK.unread)) yield summaryOf(this.#registry, row);
    }
  }

  describe(task: string): TaskDetails | undefined {
    const row = /^(0|[1-9]\d{0,19})$/.test(task) ? this.#registry.table.get(BigInt(task)) : undefined;
    return row && detailsOf(this.#registry, row);
  }

  warning(): Problem | undefined {
    return this.#relay?.standing.problem();
  }

  logFields(): LogFields {
    return {
      app_id: this.#registry.appId,
      upkeeps: this.#registry.table.size,
      box_reads: this.#reader.requests,
    };
  }

  #rows(tasks: string[]): Row[] {
    return tasks.flatMap((task) => this.#registry.table.get(BigInt(task)) ?? []).filter(hasHead);
  }

  /** Reports due work that is being skipped. */
  #reviewBackoffs(): void {
    const { table, records, context, algod, config } = this.#registry;
    const { height } = algod.rounds;
    const maxWaitRounds = Math.max(MAX_BACKOFF_ROUNDS, config.refusalBackoffRounds);
    let logged = 0;
    for (const [task, { failures, last, retryAt }] of records.backoffs()) {
      const upkeep = table.get(BigInt(task))?.upkeep;
      const retryRound = "height" in retryAt ? retryAt.height : height;
      // Such a long wait was computed from a false height, or on a chain that has since been reset.
      if (!upkeep || retryRound > height + 2 * maxWaitRounds) records.clear(task);
      else if (retryRound > height && upkeep.nextRound <= height + 1 && logged++ < BLACKOUTS_LOGGED) {
        context.log("blackout", {
          round: height,
          upkeep_id: upkeep.id,
          target_app: upkeep.target,
          unserviced_rounds: Math.max(0, height - upkeep.nextRound),
          failures,
          next_attempt_round: retryRound,
          fee_forgone: upkeep.feeAt(height),
          escalating: upkeep.feeCap > upkeep.fee,
          site: siteOf(last.reason),
        });
      }
    }
  }
}
