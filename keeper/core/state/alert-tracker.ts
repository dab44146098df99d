import type { Alert, KeeperEvent, Notice, Problem } from "../notices.ts";
import type { Source } from "../ports/source.ts";
import type { UnitOfWork } from "../ports/store.ts";
import { fullName } from "../settings.ts";
import type { KeeperDeps } from "./deps.ts";

/** The problems that have been announced and have not recovered. */
export type OpenProblems = Map<string, Pick<Problem, "kind" | "task">>;

/** Turns events and changes of problem into alerts. They are committed with the state that caused them. */
export class AlertTracker {
  readonly #deps: KeeperDeps;
  readonly #unit: UnitOfWork;

  constructor(deps: KeeperDeps, unit: UnitOfWork) {
    this.#deps = deps;
    this.#unit = unit;
  }

  event(event: KeeperEvent): void {
    this.#announce(event, "event");
  }

  isOpen(source: Source, problem: Pick<Problem, "kind" | "task">): boolean {
    return this.#open(source).has(keyOf(problem));
  }

  /** Announces the problems that are new, and the recovery of those that are gone. Returns the new ones. */
  review(problems: Problem[], source?: Pick<Source, "scope" | "describe">): Problem[] {
    const open = this.#open(source);
    const current = new Map(problems.map((problem) => [keyOf(problem), problem]));
    for (const [key, { kind, task }] of open) {
      if (current.has(key)) continue;
      open.delete(key);
      const isGone = task !== undefined && !source?.describe(task);
      this.#announce(
        { kind, task, text: isGone ? `Task ${task} is gone.` : recoveryText({ kind, task }) },
        "recovered",
      );
    }
    const fresh = [...current.values()].filter((problem) => !open.has(keyOf(problem)));
    for (const problem of fresh) {
      open.set(keyOf(problem), { kind: problem.kind, task: problem.task });
      this.#announce(problem, "problem");
    }
    return fresh;
  }

  /** Each source's problems are reviewed together. Without a source, these are the keeper's own. */
  #open(source: Pick<Source, "scope"> | undefined): OpenProblems {
    return this.#unit.largeState("problems", () => new Map(), source?.scope);
  }

  #announce(notice: Notice, status: Alert["status"]): void {
    const { settings, alerts, clock, log } = this.#deps;
    if (!alerts.kinds.includes(notice.kind)) return;
    const atMs = clock.nowMs();
    const serial = ++this.#unit.state("alerts", () => ({ count: 0 })).count;
    const id = `${fullName(settings)}-${atMs}-${serial}`;
    const { kind, task, text, fix, txId } = notice;
    const link = txId && settings.explorer?.replace("{tx}", encodeURIComponent(txId));
    const { name: network, signer } = settings;
    if (alerts.hasChannel) this.#unit.enqueue({ ...notice, id, network, signer, status, atMs, link });
    else log("alert", { id, kind, status, task, text, fix, tx_id: txId });
  }
}

function keyOf({ kind, task = "" }: Pick<Problem, "kind" | "task">): string {
  return `${kind} ${task}`;
}

function recoveryText({ kind, task }: Pick<Problem, "kind" | "task">): string {
  const texts: Record<Problem["kind"], string> = {
    run_dry: `Task ${task} is revived: it can pay for a run again.`,
    short_runway: `Task ${task} no longer has a short runway.`,
    short_fee_runway: `Task ${task} is no longer about to lose its deposit.`,
    unserviced: `Task ${task} is no longer overdue.`,
    job_failing: `Job ${task} is no longer failing.`,
    missed_tick: `Job ${task} is back on schedule.`,
    low_balance: "The keeper's balance is enough again.",
    stuck_transaction: "No transaction is stuck any more.",
    spend_cap: "daily_spend has room again.",
    relay_unused: "The relay is no longer set aside.",
    sweep_failing: "The sweep is no longer failing.",
    nodes_down: "The nodes answer again.",
    signer_down: "The signer signs again.",
    paused: "The keeper has resumed.",
    misconfigured: "The configuration works now.",
  };
  return texts[kind];
}
