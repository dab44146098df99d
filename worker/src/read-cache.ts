import { HTTPException } from "hono/http-exception";
import { type Clock, SECOND_MS } from "../../keeper/core/time.ts";

/** How old a cached answer may be: normally, and once a flood has used up the allowance. */
const FRESH_MS = SECOND_MS;
const FLOODED_MS = 10 * SECOND_MS;
/** Enough to page through a large registry at one go. */
export const BURST_READS = 200;
/** 17,280 reads a day: a sixth of the Free plan's Durable Object requests. */
export const REFILL_MS = 5 * SECOND_MS;
/** The least time between two reads, so that a burst leaves the object time for its passes. */
const GAP_MS = 20;
/** A request that was cancelled never finishes its read, so other requests wait for a read only this long. */
const MAX_WAIT_MS = 2 * SECOND_MS;
const MAX_ENTRIES = 64;

interface Entry {
  answer?: { value: unknown; atMs: number };
  askedAtMs?: number;
}

/**
 * Rations what the public can ask of the Durable Objects, whose time and quota the executions need. It is
 * shared by an isolate's requests, so it holds values only: in workerd a promise belongs to one request.
 */
export class ReadCache {
  readonly #clock: Clock;
  readonly #entries = new Map<string, Entry>();
  /** When the allowance of reads will be full again. */
  #refilledAtMs = 0;
  #nextTurnMs = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A `vital` read is never refused, so callers must use only a few fixed keys for such reads. */
  async read<Value>(key: string, ask: () => Promise<Value>, { vital = false } = {}): Promise<Value> {
    while (this.#beingAsked(key)) await this.#clock.sleep(GAP_MS);
    const nowMs = this.#clock.nowMs();
    const flooded = this.#refilledAtMs - nowMs > (BURST_READS - 1) * REFILL_MS;
    const answer = this.#entries.get(key)?.answer;
    if (answer && nowMs - answer.atMs < (flooded ? FLOODED_MS : FRESH_MS)) return answer.value as Value;

    if (!flooded) this.#refilledAtMs = Math.max(this.#refilledAtMs, nowMs) + REFILL_MS;
    else if (!vital)
      throw new HTTPException(429, { message: "Too many reads. Wait, or send the admin token." });
    return this.#ask(key, ask);
  }

  /** Called after a command, so that the command's effect shows at once. */
  clear(): void {
    this.#entries.clear();
  }

  #beingAsked(key: string): boolean {
    const { askedAtMs, answer } = this.#entries.get(key) ?? {};
    return askedAtMs !== undefined && !answer && this.#clock.nowMs() - askedAtMs < MAX_WAIT_MS;
  }

  async #ask<Value>(key: string, ask: () => Promise<Value>): Promise<Value> {
    const nowMs = this.#clock.nowMs();
    const turnMs = Math.max(this.#nextTurnMs, nowMs);
    this.#nextTurnMs = turnMs + GAP_MS;
    // If the cache is cleared meanwhile, this entry has been removed, so its stale answer is never served.
    const entry = this.#replace(key, { askedAtMs: turnMs });
    try {
      if (turnMs > nowMs) await this.#clock.sleep(turnMs - nowMs);
      const value = await ask();
      entry.answer = { value, atMs: this.#clock.nowMs() };
      return value;
    } finally {
      entry.askedAtMs = undefined;
    }
  }

  #replace(key: string, entry: Entry): Entry {
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    const [oldest = key] = this.#entries.keys();
    if (this.#entries.size > MAX_ENTRIES) this.#entries.delete(oldest);
    return entry;
  }
}
