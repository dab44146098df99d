import type { ChainContext } from "./context.ts";
import type { Sender } from "./sender.ts";
import type { Simulator } from "./simulator.ts";
import type { Source } from "./source.ts";
import type { Failure } from "./work.ts";

/** Everything the pass knows of a chain. Building one makes no request. */
export interface Chain<Call = unknown, Payload = unknown, Signed = unknown, ReceiptData = unknown> {
  kind: string;
  /** What the chain calls a height, in logs and on pages. */
  heightName: "round" | "block";
  /** The signer's, or the one that a watcher reports on. */
  address?: string;
  simulator: Simulator<Call, Payload>;
  /** None when watching. */
  sender?: Sender<Payload, Signed, ReceiptData>;
  registry?: Source<Call, ReceiptData>;
  jobCalls: JobCalls<Call>;
  transfers: Transfers<Call>;
}

export type OpenChain = (context: ChainContext) => Chain;

/** The chain's half of a job: its condition and its call. Schedules are the same on every chain. */
export interface JobCalls<Call = unknown> {
  describe(job: string): JobDescription;
  /** What each tick would send now. May answer for fewer, when the budget runs short. */
  check(ticks: Tick[]): Promise<JobCheck<Call>[]>;
}

export interface JobDescription {
  target: string;
  call: string;
  /** Set for a job that has a condition. */
  condition?: string;
  /** Short, and changes when the call does, so that a flight of the old call is not resent. */
  fingerprint: string;
}

export interface Tick {
  job: string;
  tickMs: number;
}

export type JobCheck<Call = unknown> = Tick &
  (
    | { outcome: "call"; call: Call }
    | { outcome: "not_needed"; note?: string }
    | { outcome: "failed"; failure: Failure }
  );

/** The chain's half of the sweep. */
export interface Transfers<Call = unknown> {
  /** The least that a sweep leaves, and what it leaves when the config does not say. */
  reserve: { least: bigint; usual: bigint };
  /** The most that a transfer could cost now. */
  fee(to: string): Promise<bigint>;
  call(to: string, amount: bigint): Call;
}
