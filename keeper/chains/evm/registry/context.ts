import type { Address } from "viem";
import type { EvmConfig } from "../../../config/types.ts";
import type { ChainContext, TaskRecords } from "../../../core/ports/context.ts";
import type { Occurrence, Work } from "../../../core/ports/work.ts";
import type { Call, Reader } from "../types.ts";
import type { Table } from "./table.ts";

/** What every part of the registry's source works with, for one pass. */
export interface RegistryContext {
  address: Address;
  scope: string;
  config: EvmConfig;
  context: ChainContext;
  reader: Reader;
  table: Table;
  records(): TaskRecords;
}

/** Stored with each occurrence, for settling it. `chore` is the stored name of a maintenance call. */
export type Detail =
  | { kind: "run"; owner: Address; lastRunBlock: number; height: number; lateMs: number }
  | { kind: "chore" }
  /** `ofRewards` is what had been rewarded then. It is more than `amount` if some has left the account. */
  | { kind: "unwrap"; amount: bigint; ofRewards: bigint };

export type RegistryOccurrence = Occurrence<Detail>;
export type RegistryWork = Work<Call> & { occurrences: RegistryOccurrence[] };

/** The task that stands for ending cycles and processing transitions. No job's name can start like it. */
export const CYCLE = "_cycle";

export function hasUnminedFlight(registry: RegistryContext, task: string): boolean {
  return registry
    .records()
    .inFlight(task)
    .some(({ mined }) => !mined);
}

/** Whether the occurrence has a flight that is not yet settled, mined or not. */
export function isInFlight(
  registry: RegistryContext,
  { task, key }: Pick<Occurrence, "task" | "key">,
): boolean {
  return registry
    .records()
    .inFlight(task)
    .some((flight) => flight.key === key);
}
