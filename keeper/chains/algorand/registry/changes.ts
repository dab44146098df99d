import type { Buffer } from "node:buffer";
import { formatAmount } from "../../../core/amount.ts";
import type { Registry } from "./registry.ts";
import { hasHead, headlessRow, MARK, type Row } from "./table.ts";
import { decodeUpkeep, UnreadableBox, type Upkeep } from "./upkeep.ts";
import type { Winners } from "./winners.ts";

/** A node that is further behind the table than this is believed, because the chain may have been reset. */
const MAX_ROUNDS_BEHIND = 1_000;
/** A flood of registrations or executions is announced only in part. */
const EVENTS_PER_PASS = 2_000;

/** Compares each box that is read with its row in the table, and announces what has changed. */
export class Changes {
  readonly #registry: Registry;
  readonly #winners: Winners;
  readonly #progress: { hasScanned: boolean };
  #rivalRuns: { id: bigint; round: number; runs: number; drop: bigint }[] = [];
  #eventsLeft = EVENTS_PER_PASS;

  constructor(registry: Registry, winners: Winners) {
    this.#registry = registry;
    this.#winners = winners;
    this.#progress = registry.context.state("arcron changes", () => ({ hasScanned: false }), registry.scope);
  }

  /** After the first whole scan, each new upkeep is announced as registered. */
  noteWholeScan(): void {
    this.#progress.hasScanned = true;
  }

  /** The row to keep for a box that was read at a round. */
  read(id: bigint, box: Buffer, round: number | undefined, old: Row | undefined): Row {
    const upkeep = this.#decode(id, box, old);
    if (!upkeep) return headlessRow(id, MARK.unreadable);
    if (!old || !hasHead(old)) {
      this.#announceNew(upkeep);
      return { upkeep, marks: 0 };
    }
    const runs = upkeep.timesExecuted - old.upkeep.timesExecuted;
    if (runs === 0) return { upkeep, marks: old.marks & ~MARK.doubted };
    if (runs < 0)
      return this.isNewerThan(old, round ?? upkeep.lastServicedRound) ? old : { upkeep, marks: 0 };
    // The run may be ours, so the row is left until the flight has settled.
    if (this.#registry.records.inFlight(String(id)).length > 0) return old;

    this.#registry.records.clear(String(id));
    const drop = old.upkeep.balance - upkeep.balance;
    if (this.#eventsLeft-- > 0) this.#rivalRuns.push({ id, round: upkeep.lastServicedRound, runs, drop });
    return { upkeep, marks: old.marks & MARK.aloneAlways };
  }

  /** Whether the row already knows of something that happened after this round. */
  isNewerThan({ upkeep }: Row, round: number | undefined): boolean {
    const ahead = upkeep.lastServicedRound - (round ?? Number.POSITIVE_INFINITY);
    return ahead > 0 && ahead <= MAX_ROUNDS_BEHIND;
  }

  gone(old: Row): void {
    const task = String(old.upkeep.id);
    this.#registry.records.clear(task);
    if (hasHead(old)) this.#announce("cancelled", task, `Upkeep ${task} was cancelled.`);
  }

  /** Names the keepers of the runs that were not ours. */
  async announceRivalRuns(): Promise<void> {
    const { context, config } = this.#registry;
    const rivalRuns = this.#rivalRuns.splice(0);
    if (!context.announces("executed")) return;
    const winners = await Promise.all(rivalRuns.map(({ id, round }) => this.#winners.of(id, round)));
    for (const [index, { id, round, runs, drop }] of rivalRuns.entries()) {
      const times = runs > 1 ? ` ${runs} times, last` : "";
      const paid = drop > 0n ? ` Its escrow fell by ${formatAmount(drop, config.coin)}.` : "";
      const text = `Upkeep ${id} was executed${times} by ${winners[index] ?? "another keeper"} in round ${round}.${paid}`;
      context.announce({ kind: "executed", task: String(id), text });
    }
  }

  #decode(id: bigint, box: Buffer, old: Row | undefined): Upkeep | undefined {
    try {
      return decodeUpkeep(id, box);
    } catch (error) {
      if (!(error instanceof UnreadableBox)) throw error;
      const isKnown = old !== undefined && (old.marks & MARK.unreadable) !== 0;
      if (!isKnown) this.#registry.context.log("undecodable_box", { upkeep_id: id, reason: error.message });
      return undefined;
    }
  }

  #announceNew(upkeep: Upkeep): void {
    const { ours, coin } = this.#registry.config;
    const task = String(upkeep.id);
    if (this.#progress.hasScanned) {
      const terms = `app ${upkeep.target} every ${upkeep.intervalRounds} rounds, for ${formatAmount(upkeep.fee, coin)}`;
      this.#announce("registered", task, `Upkeep ${task} was registered: ${terms}.`);
    }
    if (ours.length > 0 && !ours.includes(upkeep.creator)) {
      this.#announce("stranger", task, `Upkeep ${task} belongs to a stranger, ${upkeep.creator}.`);
    }
  }

  #announce(kind: "registered" | "cancelled" | "stranger", task: string, text: string): void {
    if (this.#eventsLeft-- > 0) this.#registry.context.announce({ kind, task, text });
  }
}
