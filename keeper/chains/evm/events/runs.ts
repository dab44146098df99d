// From one job's logs to its runs.
import { type Address, getAddress, type Hex } from "viem";
import type { LogTrigger } from "../../../config/types.ts";
import { BadInput } from "../../../core/bad-input.ts";
import type { Run } from "../../../core/ports/jobs.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { decodeLog, passesWhere } from "./decode.ts";
import type { BlockLog } from "./log-reader.ts";

/** The log in a run's input. It has every property of an ethers `Log`, which Web3 Functions expect. */
export interface RunLog {
  address: Address;
  topics: Hex[];
  data: Hex;
  blockNumber: number;
  blockHash: Hex;
  /** In seconds. */
  blockTimestamp: number;
  transactionHash: Hex;
  transactionIndex: number;
  logIndex: number;
  removed: false;
}

export interface Decoded {
  runs: Run[];
  undecodable: [key: string, reason: string][];
}

export function runsOf(job: string, trigger: LogTrigger, logs: BlockLog[], blockTimestamp: number): Decoded {
  const decoded: Decoded = { runs: [], undecodable: [] };
  for (const log of logs) {
    // Some nodes count logs from 0 in each transaction, so the block and the log's index would not be unique.
    const key = `${log.blockNumber}:${log.transactionIndex}:${log.logIndex}`;
    try {
      const values = decodeLog(trigger, log);
      if (!passesWhere(trigger, values)) continue;
      const named = trigger.inputs.flatMap(({ name }, index) => (name ? [[name, values[index]]] : []));
      const event = { ...values, ...Object.fromEntries(named) };
      const runLog: RunLog = { ...log, address: getAddress(log.address), blockTimestamp, removed: false };
      const input = { kind: "event", height: log.blockNumber, event, log: runLog } as const;
      decoded.runs.push({ job, key, dueMs: blockTimestamp * SECOND_MS, trigger: input });
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      decoded.undecodable.push([key, error.message]);
    }
  }
  return decoded;
}
