import type { ChainClock } from "./chain-clock.ts";
import type { ChainContext } from "./context.ts";
import type { Actions, EventFeed } from "./jobs.ts";
import type { Sender } from "./sender.ts";
import type { Simulator } from "./simulator.ts";
import type { Source } from "./source.ts";

/** Everything that the pass knows of a chain. Building one makes no request. */
export interface Chain<Call = unknown, Payload = unknown, Signed = unknown, ReceiptData = unknown> {
  kind: string;
  /** What the chain calls a height, in logs and on pages. */
  heightName: "round" | "block";
  /** The signer's address, or the one that a watcher reports on. */
  address?: string;
  clock: ChainClock;
  simulator: Simulator<Call, Payload>;
  /** A watcher has no sender. */
  sender?: Sender<Payload, Signed, ReceiptData>;
  registry?: Source<Call, ReceiptData>;
  actions: Actions<Call, ReceiptData>;
  /** Present when a job is triggered by events. */
  events?: EventFeed;
  transfers: Transfers<Call>;
}

export type OpenChain = (context: ChainContext) => Chain;

/** The chain's half of the sweep. */
export interface Transfers<Call = unknown> {
  /** The least that a sweep leaves, and what it leaves when the config does not say. */
  reserve: { least: bigint; usual: bigint };
  /** The most that a transfer could cost now. */
  fee(to: string): Promise<bigint>;
  /** A transfer of the coin, or of this token. */
  call(to: string, amount: bigint, token?: string): Call;
  /** How much of a token the keeper holds, in its base units. Undefined if there is no such holding. */
  tokenBalance(token: string): Promise<bigint | undefined>;
}
