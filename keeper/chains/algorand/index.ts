import type { AlgorandConfig } from "../../config/types.ts";
import type { OpenChain } from "../../core/ports/chain.ts";
import { addressOfSeed } from "./address.ts";
import { AlgorandActions, algorandTransfers, describeJobs } from "./calls.ts";
import { AlgorandClock } from "./clock.ts";
import { Algod } from "./node/algod.ts";
import { ArcronSource } from "./registry/source.ts";
import { AlgorandSender } from "./sender/sender.ts";
import { AlgorandSimulator } from "./simulator/simulator.ts";

export function algorandChain(config: AlgorandConfig): OpenChain {
  const { key, registry, jobs } = config;
  const address = key ? addressOfSeed(key) : config.address;
  const descriptions = describeJobs(config);
  return (context) => {
    const algod = new Algod(config, context);
    return {
      kind: "algorand",
      heightName: "round",
      address,
      clock: new AlgorandClock(algod, context.clock),
      simulator: new AlgorandSimulator(algod, config, context, address),
      sender:
        key && address && !config.watchOnly ? new AlgorandSender(algod, context, key, address) : undefined,
      registry:
        registry === undefined
          ? undefined
          : new ArcronSource({ algod, config, context, appId: registry, address }),
      actions: new AlgorandActions(algod, context, jobs, descriptions, address),
      transfers: algorandTransfers(algod),
    };
  };
}
