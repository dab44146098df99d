import type { ChainContext } from "../../../core/ports/context.ts";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../../../core/time.ts";
import type { Role } from "../../endpoints.ts";
import { fingerprint } from "../../fingerprint.ts";
import type { PoolLimits } from "../pricing.ts";
import type { Feature } from "./features.ts";

export type { Feature };

/** One refusal may be a passing fault, so the limit that it shows is believed only briefly. */
const FIRST_BELIEF_MS = 15 * SECOND_MS;
/** Testing a pool's limit again can cost a no-op's fee, so that limit is believed for longer. */
const FIRST_POOL_BELIEF_MS = 45 * SECOND_MS;
/** Each time that a limit is met again, it is believed for this many times as long. */
const BELIEF_GROWTH = 4;
/** Nodes are upgraded and replaced, so even a sure limit is tested again this often. */
const MAX_BELIEF_MS = HOUR_MS;
const POOL_LIMITS = ["maxTxFee", "maxGas", "maxBytes", "minTip"] as const;
const DISRUPTIVE_CALL = "disruptive call";

type LimitName =
  Feature | keyof PoolLimits | "batch size" | "calls a second" | `${typeof DISRUPTIVE_CALL} ${string}`;

/** A limit that is past `untilMs` no longer applies. It is kept for a day, so that a repeat is recognised. */
interface Limit {
  value?: bigint;
  timesMet: number;
  untilMs: number;
}

export interface LearntLimits {
  byName?: Map<LimitName, Limit>;
  /** The smallest batch that was refused without a clear reason, until one of that size is served. */
  refusedBatchSize?: number;
}

/** What the network's nodes have been seen to refuse, so that each pass need not find it out again. */
export class Limits {
  readonly #context: ChainContext;
  readonly #stored: LearntLimits;
  readonly #limits: Map<LimitName, Limit>;
  readonly #maxBatchSize: number;

  constructor(context: ChainContext, maxBatchSize: number, role: Role = "node") {
    this.#context = context;
    this.#stored = context.state(role === "relay" ? "evm relay limits" : "evm limits", () => ({}));
    this.#stored.byName ??= new Map();
    this.#limits = this.#stored.byName;
    this.#maxBatchSize = maxBatchSize;
  }

  has(feature: Feature): boolean {
    return this.#current(feature) === undefined;
  }

  /** Does without the feature: briefly at first, and for longer each time that it is refused again. */
  lacks(feature: Feature): void {
    this.#learn(feature);
  }

  /** Forgets earlier refusals of the feature, so that passing faults do not add up. */
  works(feature: Feature): void {
    this.#limits.delete(feature);
  }

  pool(): PoolLimits {
    return Object.fromEntries(POOL_LIMITS.map((name) => [name, this.#current(name)?.value]));
  }

  learnPool(name: keyof PoolLimits, value: bigint): void {
    if (this.#limits.get(name)?.value !== value) this.#limits.delete(name);
    this.#learn(name, value, FIRST_POOL_BELIEF_MS);
  }

  batchSize(): number {
    return Math.min(Number(this.#current("batch size")?.value ?? this.#maxBatchSize), this.#maxBatchSize);
  }

  /** The size to try after a batch was refused: the size that worked before, or else half. */
  smallerBatchThan(size: number): number {
    const earlier = Number(this.#limits.get("batch size")?.value ?? size);
    return earlier < size ? earlier : Math.ceil(size / 2);
  }

  shrinkBatch(size: number): void {
    if (size >= this.batchSize()) return;
    if (this.#limits.get("batch size")?.value !== BigInt(size))
      this.#context.log("batch_shrunk", { calls: size });
    this.#learn("batch size", BigInt(size));
  }

  /** Returns whether a batch no larger than this one was refused before, and none that large served since. */
  noteBatchRefused(size: number): boolean {
    const earlier = this.#stored.refusedBatchSize;
    this.#stored.refusedBatchSize = Math.min(size, earlier ?? size);
    return earlier !== undefined && size >= earlier;
  }

  noteBatchServed(size: number): void {
    if (size >= (this.#stored.refusedBatchSize ?? 0)) this.#stored.refusedBatchSize = undefined;
    const limit = this.#limits.get("batch size");
    if (limit && !this.#current("batch size") && size > Number(limit.value))
      this.#limits.delete("batch size");
  }

  /** How many calls one request gets answered: a batch, or fewer where a provider counts them by the second. */
  callsPerRequest(): number {
    return Math.min(this.batchSize(), Number(this.#current("calls a second")?.value ?? this.#maxBatchSize));
  }

  learnRate(callsPerSecond: number): void {
    this.#learn("calls a second", BigInt(callsPerSecond));
  }

  /** Whether this call has made a whole request hang or fail, and if so whether that was recent. */
  disruption(call: string): "recent" | "past" | undefined {
    if (![...this.#limits.keys()].some((name) => name.startsWith(DISRUPTIVE_CALL))) return undefined;
    const name = nameOf(call);
    if (!this.#limits.has(name)) return undefined;
    return this.#current(name) ? "recent" : "past";
  }

  noteDisruptive(call: string): void {
    // A recent call is given little time, so its failure must not put off the day when it gets the usual time.
    if (this.disruption(call) !== "recent") this.#learn(nameOf(call));
  }

  noteHarmless(call: string): void {
    if (this.disruption(call)) this.#limits.delete(nameOf(call));
  }

  #current(name: LimitName): Limit | undefined {
    const limit = this.#limits.get(name);
    return limit && limit.untilMs > this.#context.clock.nowMs() ? limit : undefined;
  }

  #learn(name: LimitName, value?: bigint, firstMs = FIRST_BELIEF_MS): void {
    const nowMs = this.#context.clock.nowMs();
    for (const [each, { untilMs }] of this.#limits) if (nowMs - untilMs > DAY_MS) this.#limits.delete(each);
    const timesMet = this.#current(name)?.timesMet ?? (this.#limits.get(name)?.timesMet ?? 0) + 1;
    const beliefMs = Math.min(firstMs * BELIEF_GROWTH ** (timesMet - 1), MAX_BELIEF_MS);
    this.#limits.set(name, { value, timesMet, untilMs: nowMs + beliefMs });
  }
}

function nameOf(call: string): LimitName {
  return `${DISRUPTIVE_CALL} ${fingerprint(call)}`;
}
