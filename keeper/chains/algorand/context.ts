import type { ChainContext } from "../../core/ports/context.ts";
import type { ContractErrors } from "./jobs/error-messages.ts";
import type { Algod } from "./node/algod.ts";

/** What the simulator, the sender and the jobs' actions share during a pass. */
export interface AlgorandContext {
  algod: Algod;
  context: ChainContext;
  errors: ContractErrors;
  /** The keeper's address. A watcher may have none. */
  address?: string;
}
