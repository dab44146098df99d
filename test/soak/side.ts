import type { SeenRequest } from "../../devnet/fault-proxy.ts";

/** Both chains have these two jobs. `backlog` catches up, so it owes one run for every tick. */
export const JOB_PERIODS_MS = { backlog: 20_000, steady: 30_000 };

/** One chain of the soak, with its contracts deployed. */
export interface Side {
  url: string;
  /** The limit of each metered provider in front of the node. The keeper's bursts go over it. */
  callsPerSecond: number;
  isSend(request: SeenRequest): boolean;
  variables: Record<string, string>;
  /** The network's table in keeper.toml, given the nodes to use. */
  network(urls: string[]): object;
  /** Reads what happened from the chain's blocks alone, with the blocks' own timestamps. */
  audit(): Promise<{
    runs: Record<keyof typeof JOB_PERIODS_MS, number[]>;
    registryRuns: { dueMs: number; lateMs: number }[];
    faults: string[];
    counts: Record<string, number>;
  }>;
}
