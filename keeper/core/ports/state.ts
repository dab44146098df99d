import type { Buffer } from "node:buffer";

// Both lists are filled in by store/state.ts, which may import the chains' types where core/ may not.

/** The entries that share one row, so that a pass writes one row however many of them it changes. */
// biome-ignore lint/suspicious/noEmptyInterface: store/state.ts adds its members.
export interface StoredState {}

/** The entries that have rows of their own, because they are large and seldom change. */
// biome-ignore lint/suspicious/noEmptyInterface: store/state.ts adds its members.
export interface LargeState {}

/**
 * Stored values, to change in place. They are committed together with the flights. An entry with a `scope` belongs
 * to one source or job, and is deleted when that leaves the config.
 */
export interface StateAccess {
  state<Name extends keyof StoredState>(
    name: Name,
    initial: () => StoredState[Name],
    scope?: string,
  ): StoredState[Name];
  largeState<Name extends keyof LargeState>(
    name: Name,
    initial: () => LargeState[Name],
    scope?: string,
  ): LargeState[Name];
  /** Raw bytes, for a source's table of tasks. */
  blob(scope: string): StoredBytes;
}

export interface StoredBytes {
  read(): Buffer;
  /** Also call this after changing the bytes in place. Only the parts that differ cost a row. */
  write(bytes: Buffer): void;
}
