import type { Excuses } from "./excuses.ts";
import type { Facts } from "./facts.ts";
import type { JobPlan } from "./jobs.ts";
import type { Plan } from "./plan.ts";
import type { Random } from "./random.ts";
import type { Time } from "./time.ts";

/** What the models know and the keeper does not. */
export interface Truth {
  time: Time;
  facts: Facts;
  excuses: Excuses;
}

export interface NodeRequest {
  path: string;
  body?: string | Uint8Array;
}

export interface NodeReply {
  status: number;
  body: string | Uint8Array;
}

/** How one node differs from the truth at present. */
export interface NodeState {
  /** A view of the chain from the past, made by `World.staleView`. */
  stale?: unknown;
  lie?: string;
}

/** A transaction of the keeper's, as the chain reads it. */
export interface Transaction {
  id: string;
  /** The account that its signature acts for. */
  from?: string;
  purpose:
    | { job: string; target: number; item?: number; step?: number }
    | { sweepTo: number; amount: bigint }
    | { argumentOf: string; target: number }
    | "registry"
    | "filler"
    | "unknown";
  /** The contract that makes its call. */
  via?: "Safe" | "Arcron relay";
  /** Set if the transaction bids more than the config allows. */
  overCap?: string;
  /** Whether its nonce, or its first valid round, is a false one that a node named. It can only be waited out. */
  isFromFalseCount?: boolean;
}

/** A transaction that is in a block. */
export interface Landing extends Transaction {
  height: number;
  timeMs: number;
  /** False too if a Safe has only logged that its call failed. */
  succeeded: boolean;
  /** Whether it is a call of the Arcron relay that landed too early to do anything. */
  isIdle?: boolean;
  /** Fees and value, less what the transaction earned. */
  spent: bigint;
  /** For a sweep, the keeper's balance just after it. */
  left?: bigint;
  /** For a conditional job, how long its condition had been true. Undefined if the condition was false. */
  trueForMs?: number;
}

/** A chain with its contracts, and the nodes' view of it. */
export interface World {
  /** The account of a key that `isRekeyed` is not the key's own. */
  keys: { address: string; secret: string; isRekeyed?: boolean }[];
  /** Signs as a KMS does. */
  sign(key: number, message: Uint8Array, random: Random): Uint8Array;
  sweepAccounts: string[];
  registry: string | bigint;
  /** On EVM, a Safe that has every key as a module. */
  safe?: string;
  /** On Algorand, the relay app of each key. */
  arcronRelays?: bigint[];
  blockMs: number;
  nowMs(): number;
  height(): number;
  reserve: bigint;
  /** What the keeper starts with, and what its operator tops it up to. A poor keeper cannot pay for a spike. */
  float: bigint;
  dailySpend: bigint;
  /** The most that one transaction can need of the balance, or of `daily_spend`, at present prices. */
  dearestCost(plan: Plan): bigint;
  /** The lowest `request_budget` that the config takes. */
  leastBudget: number;
  /** The network's own keys in keeper.toml. */
  settings: { chain: string; max_in_flight?: number; confirmations?: number; block_time?: string };
  /** The jobs that this chain can have, and the keys of a job's action. */
  jobs: string[];
  actionOf(job: string, plan: JobPlan): object;
  /** What `listener` listens for, and one of the calls that the code of `coded` returns. */
  eventFilter(fromStart?: boolean): object;
  codeCall(target: number, item: number, step: number): object;
  /** Has a stranger emit this many events, numbered from `firstItem`. */
  emit(firstItem: number, count: number): void;
  /** The events that are on the chain. */
  events(): { item: number; atMs: number }[];
  coin(amount: bigint): string;

  answer(request: NodeRequest, node: NodeState): NodeReply | Promise<NodeReply>;
  /** Only a chain that has `send_rpc` has this. */
  answerAsRelay?(request: NodeRequest): NodeReply;
  staleView(lagMs: number, isFrozen: boolean): unknown;
  /** A node marks a lie as a fact whenever the lie changes an answer. */
  lies: string[];
  /** What a lying node says that a target said. */
  inventedReason?: string;
  /** What can happen on this chain. Each may return a function that ends it. */
  mishaps: Record<string, () => (() => void) | undefined>;
  fund(address: string, amount: bigint): void;
  setMoody(isRefusing: boolean): void;
  /** The registry task whose target refuses along with `moody`. */
  moodyTask: string;

  /** The transactions that a request carries, and those that a stored flight holds. */
  sentIn(request: NodeRequest): Transaction[];
  signedIn(flight): Transaction[];
  landings(): Landing[];
  spendable(address: string): bigint;
  /** What the chain still waits for: a registry task not served since then, or a nonce left open. */
  unfinished(plan: Plan, sinceMs: number): string | undefined;
}
