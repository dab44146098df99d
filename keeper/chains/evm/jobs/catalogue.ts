import { type Address, stringify } from "viem";
import type { EvmAction, EvmJob } from "../../../config/types.ts";
import type { JobDescription } from "../../../core/ports/jobs.ts";
import { fingerprint } from "../../fingerprint.ts";
import type { Check } from "../simulation/checks.ts";
import { checkOf } from "./conditions.ts";

export interface ListedJob extends EvmJob {
  description: JobDescription;
  check?: Check;
}

/** What the config alone says of each job. It is worked out once, since there can be thousands in every pass. */
export function catalogue(jobs: EvmJob[], keeper: Address): Map<string, ListedJob> {
  return new Map(
    jobs.map((job) => {
      const { action, value, gasLimit } = job;
      const description = {
        ...inWords(action),
        fingerprint: fingerprint(stringify([action, value, gasLimit])),
      };
      return [job.name, { ...job, description, check: checkOf(action, keeper) }];
    }),
  );
}

function inWords(action: EvmAction): Omit<JobDescription, "fingerprint"> {
  switch (action.kind) {
    case "call":
      return { target: action.call.to, call: action.call.signature, condition: action.when?.signature };
    case "upkeep":
      return { target: action.to, call: "performUpkeep(bytes)", condition: "checkUpkeep(bytes)" };
    case "resolver":
      return { target: action.to, call: action.signature, condition: action.resolver.signature };
  }
}
