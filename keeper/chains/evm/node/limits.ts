import type { ChainContext } from "../../../core/ports/context.ts";
import { HOUR_MS } from "../../../core/time.ts";

/** What not every node has. */
export type Feature =
  | "eth_simulateV1"
  | "eth_createAccessList"
  | "rollup fee oracle"
  | "bundled checks"
  | "state overrides"
  | "block overrides";

/** A node is upgraded, or a fallback's limit was learnt in an outage, so each is tried again after this long. */
const REMEMBERED_MS = HOUR_MS;

export interface LearntLimits {
  lackingUntilMs: Partial<Record<Feature, number>>;
  batch?: { size: number; untilMs: number };
}

/** What the network's nodes have been seen to refuse, so that no pass pays to find it out again. */
export class Limits {
  readonly #context: ChainContext;
  readonly #learnt: LearntLimits;
  readonly #mostCalls: number;

  constructor(context: ChainContext, mostCalls: number) {
    this.#context = context;
    this.#learnt = context.state("evm limits", () => ({ lackingUntilMs: {} }));
    this.#mostCalls = mostCalls;
  }

  has(feature: Feature): boolean {
    return (this.#learnt.lackingUntilMs[feature] ?? 0) <= this.#context.clock.nowMs();
  }

  lacks(feature: Feature): void {
    this.#learnt.lackingUntilMs[feature] = this.#context.clock.nowMs() + REMEMBERED_MS;
  }

  batchSize(): number {
    const { batch } = this.#learnt;
    const remembered = batch !== undefined && batch.untilMs > this.#context.clock.nowMs();
    return remembered ? Math.min(batch.size, this.#mostCalls) : this.#mostCalls;
  }

  shrinkBatch(size: number): void {
    if (size >= this.batchSize()) return;
    this.#learnt.batch = { size, untilMs: this.#context.clock.nowMs() + REMEMBERED_MS };
    this.#context.log("batch_shrunk", { calls: size });
  }
}
