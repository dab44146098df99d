import { Buffer } from "node:buffer";
import type { Address, Hex } from "viem";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { StoredBytes } from "../../../core/ports/state.ts";

/** One task as it was last seen. Times are the chain's, in milliseconds, and 0 where there is none. */
export interface Row {
  id: string;
  owner: Address;
  target: Address;
  selector: Hex;
  cron?: string;
  hasPredicate: boolean;
  isSystem: boolean;
  state: number;
  outcome: number;
  expiryMs: number;
  nextTickMs: number;
  retryMs: number;
  removableMs: number;
  lastRunMs: number;
  lastRunBlock: number;
  failures: number;
  maxGas: number;
  /** Amounts, as decimal text. */
  maxCost: string;
  gasBalance: string;
  value: string;
  /** What the keeper has learnt by watching the task. */
  notes: Notes;
}

export interface Notes {
  runnableSinceMs?: number;
  /** Set when a tick that could have run passed its deadline, until the task next runs. */
  hasMissedTick?: boolean;
  /** The usual time between the task's runs. */
  paceMs?: number;
  lastPayment?: string;
  /** When its owner's wallet was last read, by our clock, and when it will first fail to pay, by the chain's. */
  walletReadAtMs?: number;
  feesEndMs?: number;
  /** Why the task's call reverts, on chain or in simulation. */
  revertReason?: string;
  /** How often this keeper has paid to mark, clear or remove the task, and when it last did. */
  repairs?: { count: number; atMs: number };
  /** The task's state when its events were last announced. */
  told?: { lastRunBlock: number; cancelled: boolean };
}

export interface Cycle {
  index: number;
  state: number;
  endMs: number;
  /** The first task that the transition has yet to process. */
  nextToProcess?: string;
}

export interface FeeToken {
  address: Address;
  /** Whether one unit of it is one wei, as with WETH. Undefined while there is none of it to judge by. */
  isWrappedCoin?: boolean;
}

export interface Rewards {
  /** What has been rewarded and not yet unwrapped. */
  wrapped: bigint;
  /** Set by a reward that makes unwrapping worthwhile. A failed try clears it until the next reward. */
  isDue: boolean;
}

/** These change with every refresh, so they share the row that every pass writes. Stored names are kept. */
export interface RegistryState {
  cycle?: Cycle;
  /** How many tasks the registry holds. The table has fewer until the first scan has finished. */
  size: number;
  /** Set until the first scan has finished. The tasks that it finds are not announced as new. */
  isLoading?: boolean;
  /** The position at which an unfinished scan goes on. */
  scanFrom?: number;
  /** The position at which serving goes on, in a registry that is too large to read in one pass. */
  serveFrom?: number;
  /** How far the chain's clock is ahead of ours. */
  offsetMs: number;
  /** The chain's time at the last refresh. */
  seenAtMs: number;
  /** When the transition that is under way was due, or was first seen. */
  transitionSinceMs?: number;
  /** The cycle's next step, and when it was first seen to be due. */
  stepDue?: { key: string; sinceMs: number };
  /** The last cycle that this keeper has set out to end. */
  turning?: number;
  /** When the registry was last seen with no task, and so with no need of cycles. */
  emptyAtMs: number;
  /** The last view that work was chosen from. A scan clears this, so that every task is considered again. */
  offered?: { height: number; atMs: number; chainMs: number };
  /** How many views work has been chosen from today. */
  looks: { dayMs: number; count: number };
  /** How often the cycle's next step has failed. */
  choreFailures: number;
  /** What a task, by its id, or an owner, by its address, has cost this keeper and not paid back. */
  debts: Map<string, bigint>;
  feeToken?: FeeToken;
  rewards?: Rewards;
}

/** The registry's tasks as last seen. They are read when first needed, and stored only when they change. */
export class Table {
  readonly seen: RegistryState;
  readonly #blob: StoredBytes;
  readonly #context: ChainContext;
  #rows?: Map<string, Row>;

  constructor(context: ChainContext, scope: string) {
    this.#context = context;
    this.#blob = context.blob(scope);
    this.seen = context.state(
      "evm registry",
      () => ({
        size: 0,
        offsetMs: 0,
        seenAtMs: 0,
        emptyAtMs: 0,
        looks: { dayMs: 0, count: 0 },
        choreFailures: 0,
        debts: new Map(),
      }),
      scope,
    );
  }

  get cycle(): Cycle | undefined {
    return this.seen.cycle;
  }

  get size(): number {
    return this.seen.size;
  }

  /** The rows by ascending id. Call `save` after changing them. */
  get rows(): Map<string, Row> {
    if (!this.#rows) {
      const rows: Row[] = JSON.parse(Buffer.from(this.#blob.read()).toString() || "[]");
      this.#rows = new Map(rows.map((row) => [row.id, row]));
    }
    return this.#rows;
  }

  replace(rows: Row[]): void {
    this.#rows = new Map(rows.map((row) => [row.id, row]));
    this.save();
  }

  save(): void {
    this.#blob.write(Buffer.from(JSON.stringify([...this.rows.values()])));
  }

  chainNowMs(): number {
    return this.#context.clock.nowMs() + this.seen.offsetMs;
  }

  /** When our own clock will show a time of the chain's. */
  wallMs(chainMs: number): number {
    return chainMs - this.seen.offsetMs;
  }
}

/** Each tick is one occurrence. A task with no schedule has one occurrence after each run. */
export function runKeyOf(row: Row): string {
  return row.cron ? `tick ${row.nextTickMs}` : `after block ${row.lastRunBlock}`;
}
