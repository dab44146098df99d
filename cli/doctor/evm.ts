import { MIN_BLOCK_MS } from "../../keeper/chains/evm/cadence.ts";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import { getBlock } from "../../keeper/chains/evm/node/queries.ts";
import type { Payload } from "../../keeper/chains/evm/types.ts";
import type { EvmConfig } from "../../keeper/config/types.ts";
import { cronSchedule } from "../../keeper/core/schedule.ts";
import { DAY_MS, SECOND_MS } from "../../keeper/core/time.ts";
import type { ConfigOptions } from "../support/options.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { examineEvmLimits } from "./evm-limits.ts";
import { examineEvmNode } from "./evm-node.ts";
import { evmRegistryChecks } from "./evm-registry.ts";
import { examineRelays } from "./evm-relays.ts";
import { scheduledLoad } from "./load.ts";

const BLOCKS_TIMED = 100;

export function evmChecks(network: EvmConfig, options: ConfigOptions): ChainChecks {
  return {
    identity: `chain ${network.chainId}`,

    features: (context, endpoint, check) => examineEvmNode(network, context, endpoint, check),
    relays: (probe, isSelfHosted) => examineRelays(network, probe, isSelfHosted),
    limits: (probe, payloads) =>
      examineEvmLimits(probe.network as EvmConfig, probe, payloads as Map<string, Payload>),
    blockMs: (context) => blockMsOf(new EvmNode(network, context)),

    ...evmRegistryChecks(network, options),

    async registryLoad(tasks, context) {
      const scheduled = tasks.flatMap(({ facts }) =>
        typeof facts.cron === "string" ? [{ schedule: cronSchedule(facts.cron), hasCondition: false }] : [],
      );
      const load = scheduledLoad(scheduled);
      // A task with no schedule has its predicate checked in every block.
      const hasUnscheduled = tasks.some(({ facts }) => facts.type !== undefined && facts.cron === undefined);
      const passes = hasUnscheduled ? DAY_MS / (await blockMsOf(new EvmNode(network, context))) : load.passes;
      // One transaction runs all the tasks that are due together, and each pass reads a view of two calls.
      return { passes, sends: load.sends, runs: load.sends, checks: 2 * passes };
    },
    settlingPasses: network.confirmations,
  };
}

async function blockMsOf(node: EvmNode): Promise<number> {
  const [head] = await node.all([getBlock("latest")]);
  const [earlier] = await node.all([getBlock(Math.max(0, head.number - BLOCKS_TIMED))]);
  const spanMs = (head.timestamp - earlier.timestamp) * SECOND_MS;
  return Math.max(MIN_BLOCK_MS, spanMs / Math.max(1, head.number - earlier.number));
}
