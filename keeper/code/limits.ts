/** A group on Algorand holds 16 transactions. On EVM, each call waits for the one before it. */
export const MAX_CALLS = { algorand: 16, evm: 64 };
/** The calls are stored until they land. geth's pool refuses a transaction of over half this size. */
export const MAX_CALLS_BYTES = 256 * 1024;

/** A job's whole storage is handed to the code, and back, on every run. */
export const MAX_STORAGE_BYTES = 128 * 1024;
export const MAX_STORAGE_KEYS = 1_000;

/** Later lines of a run are counted, but not kept. */
export const KEPT_LOG_LINES = 50;
/** Code that logs this much is in a loop. Throwing from `console.log` is the only way to end one that never awaits. */
export const MAX_LOG_LINES = 1_000_000;

/** The code has gone past one of these limits, or has returned something that cannot be used. */
export class CodeError extends Error {
  override name = "CodeError";
}
