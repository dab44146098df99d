import type { AlgorandConfig } from "../../config/types.ts";
import type { OpenChain } from "../../core/ports/chain.ts";
import { AlgorandClock } from "./clock.ts";
import { AlgorandActions } from "./jobs/actions.ts";
import { describeJob } from "./jobs/describe.ts";
import { ContractErrors } from "./jobs/error-messages.ts";
import { AlgorandEventFeed } from "./jobs/event-feed.ts";
import { openAlgorandKey } from "./key.ts";
import { Algod } from "./node/algod.ts";
import { ArcronSource } from "./registry/source.ts";
import { AlgorandSender } from "./sender/sender.ts";
import { AlgorandSimulator } from "./simulator/simulator.ts";
import { algorandTransfers } from "./transfers.ts";

export function algorandChain(config: AlgorandConfig): OpenChain {
  const { address, registry } = config;
  const key = config.key && openAlgorandKey(config.key);
  const jobs = new Map(config.jobs.map((job) => [job.name, { ...job, description: describeJob(job) }]));
  const errorMessages = new Map(config.jobs.flatMap((job) => [...job.errors]));
  const hasEvents = config.jobs.some((job) => job.event);
  const waitsForEveryRound = hasEvents && config.eventsEveryMs === undefined;
  return (context) => {
    const algod = new Algod(config, context);
    const shared = { algod, context, address, errors: new ContractErrors(algod, errorMessages) };
    return {
      kind: "algorand",
      heightName: "round",
      address,
      clock: new AlgorandClock(algod, context.clock, { waitsForEveryRound }),
      simulator: new AlgorandSimulator(shared, config),
      sender:
        key && address && !config.watchOnly
          ? new AlgorandSender({ ...shared, address }, config, key)
          : undefined,
      registry:
        registry === undefined
          ? undefined
          : new ArcronSource({ algod, config, context, appId: registry, address }),
      actions: new AlgorandActions(jobs, shared),
      events: hasEvents ? new AlgorandEventFeed(algod, config, context) : undefined,
      transfers: algorandTransfers(algod, address),
    };
  };
}
