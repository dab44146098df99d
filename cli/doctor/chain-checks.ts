import type { Endpoint } from "../../keeper/config/types.ts";
import type { ChainContext } from "../../keeper/core/ports/context.ts";
import type { TaskView } from "../../keeper/core/views/types.ts";
import type { Finding } from "./finding.ts";
import type { Load } from "./load.ts";
import type { Probe } from "./probe.ts";

/** What doctor must ask differently on each chain. */
export interface ChainChecks {
  /** The chain that every node must be on, in words. */
  identity: string;
  /** What one node lacks that the keeper would use. */
  features(context: ChainContext, node: Endpoint, check: string): Promise<Finding[]>;
  /** Whether the relays that calls are sent through answer, on a chain that can have any. */
  relays?(probe: Probe, isSelfHosted: boolean): Promise<Finding[]>;
  /** What the chain, or the keeper's account on it, rules out. `payloads` has what each job would send now. */
  limits?(probe: Probe, payloads: Map<string, unknown>): Promise<Finding[]>;
  /** Whether the registry holds what it owes. `scan` reads its tasks afresh. */
  solvency(probe: Probe, scan: () => Promise<TaskView[]>): Promise<Finding>;
  /** What serving this registry puts at risk, on a chain where that differs between registries. */
  registryRisks?(tasks: TaskView[]): Promise<Finding[]>;
  /** A day of the registry's work, if this keeper did it all. */
  registryLoad(tasks: TaskView[], context: ChainContext): Promise<Load>;
  /** The time between blocks, where the chain's clock needs more than one reading to know it. */
  blockMs?(context: ChainContext): Promise<number>;
  /** How many passes follow a send before it is final. */
  settlingPasses: number;
}
