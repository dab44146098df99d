import type { Chain } from "../ports/chain.ts";
import type { ChainContext } from "../ports/context.ts";
import type { Receipt } from "../ports/sender.ts";
import type { Settlement } from "../ports/source.ts";
import {
  backsOff,
  type FailedAttempt,
  type Occurrence,
  type RetryDecision,
  txIdOf,
  wasSent,
} from "../ports/work.ts";
import { countMoved } from "./daily-amounts.ts";
import { failRun, meansNotDue } from "./failures.ts";
import type { Job } from "./job.ts";
import { type RunLog, runFields, runsInWords } from "./run-log.ts";
import type { RunDetail } from "./state.ts";
import type { OpenRun } from "./triggers/trigger.ts";

/** Applies what became of an attempt to its run, and logs it: the call landed, it failed, or it was not needed. */
export class RunOutcomes {
  readonly #jobNamed: (name: string) => Job | undefined;
  readonly #chain: Chain;
  readonly #context: ChainContext;
  readonly #log: RunLog;

  constructor(jobNamed: (name: string) => Job | undefined, chain: Chain, context: ChainContext, log: RunLog) {
    this.#jobNamed = jobNamed;
    this.#chain = chain;
    this.#context = context;
    this.#log = log;
  }

  settle(occurrence: Occurrence<RunDetail>, receipt: Receipt): Settlement {
    const [chain, context] = [this.#chain, this.#context];
    const { txId, height, fee } = receipt;
    const { task, detail } = occurrence;
    const reason = this.#whyIneffective(occurrence, receipt);
    if (reason) {
      const failure = { kind: "reverted", cause: "target", reason, txId } as const;
      return {
        ran: [],
        run: detail.run,
        earned: 0n,
        lateMs: 0,
        loss: failure,
        failedAttempts: [{ occurrence, failure }],
      };
    }
    const run = { key: detail.run, dueMs: detail.dueMs };
    const part = this.#callLanded(task, detail, txId);
    context.log(part ? "call_executed" : "executed", {
      job: task,
      ...runFields(run),
      [chain.heightName]: height,
      fee,
      tx_id: txId,
    });
    if (!part) {
      const which = runsInWords({ first: run, last: run }).replace(/^the/, "its");
      const text = `Job ${task} was executed for ${which} by this keeper, ${chain.address}.`;
      context.announce({ kind: "executed", task, text, txId });
    }
    const landedAtMs = receipt.timeMs ?? Math.min(chain.clock.expectedAtMs(height), this.#wallMs);
    const lateMs = Math.max(0, landedAtMs - detail.dueMs);
    return { ran: [task], run: detail.run, part, earned: 0n, lateMs, failedAttempts: [] };
  }

  classify(failedAttempts: FailedAttempt<RunDetail>[], isEarly: (run: OpenRun) => boolean): RetryDecision[] {
    const { log, clean } = this.#context;
    return failedAttempts.flatMap(({ occurrence: { task, detail }, failure: reported }) => {
      const job = this.#jobNamed(task);
      if (!job) return [];
      const failure = { ...reported, reason: clean(reported.reason) };
      // A watcher has closed the run already, and only reports that the call would fail.
      const run = job.find(detail.run);
      if (run && isEarly(run) && !wasSent(failure)) {
        job.awaitBlock(run);
        // If the tick expires before its block is seen, this is the best cause to record.
        if (!job.isConditional) job.state.obstacle = failure.reason;
        return [];
      }
      if (run && meansNotDue(job, run, failure)) {
        job.code?.rollBack();
        this.skip(job, run, `its call reverts, which skip_on_revert takes for not due: ${failure.reason}`);
        return [];
      }
      if (!run && job.settings.skipOnRevert && failure.kind === "simulation_reverted") return [];
      const {
        isFinal = false,
        runAtMs = this.#wallMs,
        jobAtMs = this.#wallMs,
      } = run ? failRun(job, run, failure, this.#wallMs) : {};
      log(backsOff(failure) ? "execute_failed" : "deferred", {
        job: task,
        ...runFields({ key: detail.run, dueMs: detail.dueMs }),
        failures: backsOff(failure) ? job.failures + 1 : undefined,
        next_attempt: new Date(isFinal ? jobAtMs : runAtMs).toISOString(),
        gave_up: isFinal || undefined,
        tx_id: txIdOf(failure),
        reason: failure.reason,
      });
      if (job.state.hasLeft) return [];
      return { task, failure, retryAt: { timeMs: jobAtMs }, run: detail.run, isFinal };
    });
  }

  #whyIneffective({ task, detail }: Occurrence<RunDetail>, { data }: Receipt): string | undefined {
    const job = this.#jobNamed(task);
    const isUnchanged = job?.description.fingerprint === detail.fingerprint;
    const proxies = detail.proxies ?? (isUnchanged ? job.description.proxies : undefined);
    const reason = proxies && this.#chain.actions.whyProxyFailed?.(proxies, data);
    if (reason || !isUnchanged) return reason;
    return this.#chain.actions.whyIneffective?.(task, job.progress(detail.run).plan?.txIds.length ?? 0, data);
  }

  /** Closes the run, or moves on to its next call. In that case it returns which call this was, in words. */
  #callLanded(name: string, detail: RunDetail, txId: string): string | undefined {
    const job = this.#jobNamed(name);
    const run = job?.find(detail.run);
    if (job) countMoved(job.state, detail.amounts ?? [], this.#wallMs);
    if (!job || !run) return undefined;
    const { plan } = job.progress(run.key);
    const txIds = [...(plan?.txIds ?? []), txId];
    if (!plan || txIds.length >= plan.calls.length) {
      job.served(run, "executed", this.#wallMs, txIds);
      return undefined;
    }
    job.state.obstacle = undefined;
    job.update(run.key, { plan: { ...plan, txIds }, restartedAtMs: this.#wallMs, retryAtMs: undefined });
    return `call ${txIds.length} of ${plan.calls.length}`;
  }

  skip(job: Job, run: OpenRun, note: string): void {
    const cause = this.#context.clean(note);
    job.served(run, "skipped", this.#wallMs);
    job.state.note = cause;
    this.#log.ended(job.name, {
      first: run,
      last: run,
      outcome: "skipped",
      isQueued: run.trigger.isQueue,
      cause,
    });
  }

  get #wallMs(): number {
    return this.#context.clock.nowMs();
  }
}
