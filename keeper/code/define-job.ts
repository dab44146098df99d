// `edgekeeper/jobs`: the types that a job's code is written against.
import type { Algodv2 } from "algosdk";
import type { Abi, Address, Chain, Hex, PublicClient, Transport } from "viem";

export type ChainKind = "evm" | "algorand";

// biome-ignore lint/suspicious/noExplicitAny: only the job's author knows the shape of its params and stored values.
type Untyped = any;

/** What started this run. */
export interface Trigger {
  kind: "schedule" | "block" | "manual" | "webhook" | "event";
  /** Unique among the job's runs, and the same if a run is decided again. */
  key: string;
  /** When the run fell due, in milliseconds since the Unix epoch. */
  dueMs: number;
  /** The block or round, for a trigger that has one. */
  height?: number;
  /** A webhook's JSON. An integer too large for a number is a bigint. */
  body?: Untyped;
  /** An event's arguments, by name and by position. */
  event?: Record<string, Untyped>;
  /** The event's log, as the node gave it. */
  log?: Untyped;
}

/** Values that last between runs. They may hold bigints, bytes, dates, maps and sets. */
export interface JobStorage {
  get<Value = Untyped>(key: string): Promise<Value | undefined>;
  /** Setting `undefined` deletes the key. */
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<void>;
  keys(): Promise<string[]>;
}

export interface JobContext<Kind extends ChainKind = "evm", Params = Record<string, Untyped>> {
  /** Reads from the network's nodes. It cannot sign. */
  client: Kind extends "evm" ? PublicClient<Transport, Chain> : Algodv2;
  /** The account that will make the calls: the keeper, or the Safe or proxy that the job's `via` leads to. */
  address: Kind extends "evm" ? Address : string;
  trigger: Trigger;
  params: Params;
  /** The secrets that the job declares, by name. */
  secrets: Record<string, string>;
  storage: JobStorage;
  /** Aborts when the run ends or times out. */
  signal: AbortSignal;
}

export type EvmCall = { to: string; value?: bigint } & (
  | { abi: Abi | readonly unknown[]; functionName: string; args?: readonly unknown[] }
  | { data?: Hex }
);

export type AlgorandCall =
  /** A `pay` argument is written `{ pay: microAlgo }`, and an `axfer` argument `{ asset, amount }`. */
  | { to: number | bigint; call: string; args?: readonly unknown[] }
  | { transfer: { to: string; amount: string | number | bigint; asset?: number | bigint } };

export type Call<Kind extends ChainKind> = Kind extends "evm" ? EvmCall : AlgorandCall;

/** The calls to send, in order, or the reason that there is nothing to do. */
export type JobResult<Kind extends ChainKind = "evm"> = { calls: readonly Call<Kind>[] } | { skip: string };

export type Job<Kind extends ChainKind = "evm", Params = Record<string, Untyped>> = (
  context: JobContext<Kind, Params>,
) => JobResult<Kind> | Promise<JobResult<Kind>>;

/** The type of a job file's `onSuccess` export, which is called once all of a run's calls have landed. */
export type OnSuccess<Kind extends ChainKind = "evm", Params = Record<string, Untyped>> = (
  context: JobContext<Kind, Params> & { txIds: string[] },
) => unknown;

/** The type of a job file's `onFailure` export. `txId` is set if the call that failed had been sent. */
export type OnFailure<Kind extends ChainKind = "evm", Params = Record<string, Untyped>> = (
  context: JobContext<Kind, Params> & { reason: string; txId?: string; calls: Call<Kind>[] },
) => unknown;

/** Gives a job its types, and does nothing else. Write `defineJob<"algorand">(…)` for a job on Algorand. */
export function defineJob<Kind extends ChainKind = "evm", Params = Record<string, Untyped>>(
  job: Job<NoInfer<Kind>, Params>,
): Job<Kind, Params> {
  return job;
}
