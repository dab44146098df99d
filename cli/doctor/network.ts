import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import type { PassContext } from "../../keeper/core/state/pass-context.ts";
import type { TaskView } from "../../keeper/core/views/types.ts";
import { keeperAddress } from "../support/signer.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { type Finding, fail, ok, unanswered, warn } from "./finding.ts";
import { examineJobs } from "./jobs.ts";
import { scheduledLoad, type Use, useOf } from "./load.ts";
import { examineNodes } from "./nodes.ts";
import { Probe } from "./probe.ts";
import { examineRegistry } from "./registry.ts";

/** Without a usable node there is only the key to look at, and no `use`. */
export async function examineNetwork(
  config: KeeperConfig,
  network: NetworkConfig,
  chain: ChainChecks,
): Promise<{ findings: Finding[]; use?: Use }> {
  const address = keeperAddress(network);
  const nodes = await examineNodes(config, network, chain);
  const findings = [examineKey(network, address), ...nodes.findings];
  if (nodes.usable.length === 0) return { findings };

  const sound = { ...network, rpc: nodes.usable, missingSecret: undefined };
  const probe = new Probe(config, sound);
  const registry = await examineRegistry(
    new Probe(config, { ...sound, jobs: [], sweep: undefined }),
    network,
    chain,
  );
  findings.push(
    ...(await probe.inPass(examineBalance).catch(unanswered("balance"))),
    ...registry.findings,
    ...(await examineJobs(probe, network.jobs, address).catch(unanswered("jobs"))),
  );
  try {
    return { findings, use: await estimateUse(probe, network, registry.tasks, chain) };
  } catch (error) {
    return { findings: [...findings, ...unanswered("load")(error)] };
  }
}

function estimateUse(
  probe: Probe,
  network: NetworkConfig,
  tasks: TaskView[],
  chain: ChainChecks,
): Promise<Use> {
  const serves = !network.watchOnly || network.missingSecret;
  const served = tasks.filter(({ state }) => serves && state !== "starved" && state !== "failing");
  return probe.inPass(async ({ chain: { actions } }, context) => {
    const jobs = network.jobs.flatMap(({ name, trigger }) =>
      trigger.kind === "schedule"
        ? [{ schedule: trigger.schedule, hasCondition: Boolean(actions.describe(name).condition) }]
        : [],
    );
    const loads = [scheduledLoad(jobs), await chain.registryLoad(served, context)];
    return useOf(network, loads, chain.settlingPasses);
  });
}

function examineKey({ missingSecret, watchOnly }: NetworkConfig, address: string | undefined): Finding {
  if (missingSecret) {
    const fix = `Put it in .dev.vars or the environment, and on Cloudflare run \`wrangler secret put ${missingSecret}\`.`;
    return fail("key", `The secret ${missingSecret} is not set, so nothing would be executed.`, fix);
  }
  return ok(
    "key",
    watchOnly
      ? "It watches, and needs none."
      : `It signs as ${address}. That is the address to fund, and to authorise.`,
  );
}

async function examineBalance({ chain, settings }: PassContext): Promise<Finding[]> {
  const funds = await chain.simulator.balance();
  if (!funds) return [];
  const { spendable } = funds;
  const { coin, minBalance, watchOnly } = settings;
  const text = `${formatAmount(spendable, coin)} is spendable.`;
  const fix = `Fund ${chain.address}, to above ${formatAmount(minBalance, coin)}.`;
  const canPay = spendable > 0n && spendable >= chain.transfers.reserve.least;
  if (!canPay && !watchOnly) return [fail("balance", `${text} That pays for nothing.`, fix)];
  return [
    spendable < minBalance ? warn("balance", `${text} That is under min_balance.`, fix) : ok("balance", text),
  ];
}
