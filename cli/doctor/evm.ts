import { MIN_BLOCK_MS } from "../../keeper/chains/evm/cadence.ts";
import { EvmNode, type Query } from "../../keeper/chains/evm/node/node.ts";
import { getBlock } from "../../keeper/chains/evm/node/queries.ts";
import type { EvmConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { cronSchedule } from "../../keeper/core/schedule.ts";
import { DAY_MS, SECOND_MS } from "../../keeper/core/time.ts";
import { readTreasury } from "../creators/evm/owner.ts";
import { openRegistry } from "../creators/evm/session.ts";
import type { ConfigOptions } from "../support/options.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { fail, ok, warn } from "./finding.ts";
import { scheduledLoad } from "./load.ts";

const BLOCKS_TIMED = 100;
const SIMULATES: Query<boolean> = {
  method: "eth_simulateV1",
  params: [{ blockStateCalls: [{ calls: [] }] }, "latest"],
  read: Array.isArray,
  recover: () => false,
};

export function evmChecks(network: EvmConfig, options: ConfigOptions): ChainChecks {
  return {
    identity: `chain ${network.chainId}`,

    async features(context, endpoint, check) {
      const node = new EvmNode({ ...network, rpc: [endpoint] }, context);
      const findings = [];
      if (!(await node.all([SIMULATES]))[0]) {
        const text = "It has no eth_simulateV1, so gas is sized by a rougher method.";
        findings.push(
          warn(check, text, "Prefer a node that has it, or set gas_limit on a job that needs much gas."),
        );
      }
      await node.all(
        Array.from({ length: network.batchSize }, () => ({
          method: "eth_chainId",
          params: [],
          read: String,
        })),
      );
      const size = node.limits.batchSize();
      if (size < network.batchSize) {
        const text = `It refuses a batch of ${network.batchSize} calls, and takes ${size}.`;
        findings.push(warn(check, text, `Set batch_size = ${size}, or use a node with a higher limit.`));
      }
      return findings;
    },

    async solvency() {
      const registry = await openRegistry({ ...options, network: network.name });
      const { held, locked } = await readTreasury(registry);
      const [has, owes] = [held, locked].map((amount) => formatAmount(amount, registry.token));
      if (held >= locked) return ok("solvency", `It holds ${has}, of which ${owes} is locked for its tasks.`);
      return fail(
        "solvency",
        `It holds ${has} and owes ${owes}, so refunds will fail.`,
        `Send it ${formatAmount(locked - held, registry.token)}, and find out why its fee token lost balance.`,
      );
    },

    async registryLoad(tasks, context) {
      const scheduled = tasks.flatMap(({ facts }) =>
        typeof facts.cron === "string" ? [{ schedule: cronSchedule(facts.cron), hasCondition: false }] : [],
      );
      const load = scheduledLoad(scheduled);
      // A task with no schedule has its predicate checked in every block.
      const hasUnscheduled = tasks.some(({ facts }) => facts.type !== undefined && facts.cron === undefined);
      if (!hasUnscheduled) return load;
      return { ...load, passes: DAY_MS / (await blockMsOf(new EvmNode(network, context))) };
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
