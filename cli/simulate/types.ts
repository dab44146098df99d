import type { ChainContext } from "../../keeper/core/ports/context.ts";
import type { TriggerInput } from "../../keeper/core/ports/jobs.ts";
import type { PreparedTx } from "../../keeper/core/ports/simulator.ts";

/** What `simulate` prints. Amounts are in the coin's base unit. */
export interface JobReport {
  network: string;
  job: string;
  /** The account that the targets see as their caller. */
  caller: string;
  /** The contract that the calls go through, in words. */
  via?: string;
  outcome: "send" | "skip" | "failed";
  /** Why nothing would be sent. */
  reason?: string;
  condition?: { call: string; answer: boolean };
  /** What the job's code wrote to the console. */
  output?: string[];
  calls: ShownCall[];
  /** The most that the run would take in fees and coin. It is undefined if some call has no price. */
  cost?: bigint;
}

/** One transaction. */
export interface ShownCall {
  to: string;
  /** In words, with its arguments decoded where their types are known. */
  call: string;
  /** EVM calldata, or an Algorand call's arguments in hex. */
  data?: string | string[];
  value: bigint;
  gas?: bigint;
  fee?: bigint;
  /** For a transaction to a job's `via`, the calls that the contract then makes. */
  inner?: ShownCall[];
}

/** The part of the command that differs between chains. */
export interface ChainSimulation {
  /** These two throw `BadInput` for a sample that the job's trigger would not take. */
  eventWith(values: unknown, height: number): TriggerInput;
  eventIn(txId: string, context: ChainContext): Promise<TriggerInput>;
  /** `tx` is undefined if the simulation failed. `asked` holds the calls as the job's code returned them. */
  show(
    calls: unknown[],
    tx: PreparedTx | undefined,
    asked: unknown[],
    context: ChainContext,
  ): Promise<ShownCall[]>;
}

export const UNMATCHED = "the job would not run for this event, because of its `where`";

export function formatArgument(value: unknown): string {
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString("hex")}`;
  if (Array.isArray(value)) return `[${value.map(formatArgument).join(", ")}]`;
  return String(value);
}
