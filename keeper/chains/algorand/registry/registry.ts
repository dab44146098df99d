import { Buffer } from "node:buffer";
import type { AlgorandConfig } from "../../../config/types.ts";
import type { ChainContext, TaskRecords } from "../../../core/ports/context.ts";
import type { Algod } from "../node/algod.ts";
import type { UpkeepTable } from "./table.ts";

/** `execute(uint64)uint64` */
export const EXECUTE_SELECTOR = Buffer.from("5b49cc5c", "hex");

/** One registry, as the parts of its source share it during a pass. */
export interface Registry {
  appId: bigint;
  /** The keeper's address. A watcher may have none. */
  address?: string;
  algod: Algod;
  config: AlgorandConfig;
  context: ChainContext;
  scope: string;
  table: UpkeepTable;
  records: TaskRecords;
}

/** An occurrence keeps the head of its box as it was, since the table may have moved on when its flight settles. */
export interface ExecutionDetail {
  head: Uint8Array;
  isRelayed?: boolean;
}
