/** Where the chain is, and when it will reach a height. Reading the head changes nothing else. */
export interface ChainClock {
  /** The newest head that any pass has seen. Makes no request. */
  lastHead(): Head | undefined;
  /** The current head. Asks a node at most once a pass. */
  head(): Promise<Head>;
  /** The current head's own timestamp. */
  timeMs(): Promise<number>;
  /** Whether the node makes a block only when it is sent a transaction, and stamps it by the wall clock. */
  isOnDemand?(): boolean;
  /** The least by which the next block's timestamp exceeds the head's, on a chain that guarantees that. */
  readonly leastGapMs?: number;
  /** When the head should first have this timestamp or a later one. Never before that time. Makes no request. */
  stampExpectedAtMs?(stampMs: number): number;
  /** When the head should reach this height. Makes no request. */
  expectedAtMs(height: number): number;
  /** When to call `waitFor`. That is earlier than expected if the node can hold a request open. */
  waitFromMs(height: number): number;
  /** Returns once the head has reached the height, or by `byMs` at the latest. */
  waitFor(height: number, byMs: number): Promise<void>;
}

export interface Head {
  height: number;
  seenAtMs: number;
}
