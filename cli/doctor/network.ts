import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import type { RunCode } from "../../keeper/core/ports/code.ts";
import type { PassContext } from "../../keeper/core/state/pass-context.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { type Finding, fail, ok, unanswered, warn } from "./finding.ts";
import { examineJobs } from "./jobs.ts";
import { examineKey } from "./key.ts";
import { examineNodes } from "./nodes.ts";
import { Probe } from "./probe.ts";
import { examineRegistry } from "./registry.ts";
import { measureWorkload, type Workload } from "./workload.ts";

export interface NetworkExam {
  config: KeeperConfig;
  network: NetworkConfig;
  chain: ChainChecks;
  /** Undefined if no job has code. */
  runCode: RunCode | undefined;
  isSelfHosted: boolean;
}

/** Without a usable node, only the key is checked, and there is no workload. */
export async function examineNetwork(
  exam: NetworkExam,
): Promise<{ findings: Finding[]; workload?: Workload }> {
  const { config, network, chain } = exam;
  const { address } = network;
  const nodes = await examineNodes(config, network, chain, exam.isSelfHosted);
  if (nodes.usable.length === 0) return { findings: [...(await examineKey(network)), ...nodes.findings] };

  const sound = { ...network, rpc: nodes.usable, missingSecret: undefined };
  const probe = new Probe(config, sound);
  const findings = [...(await examineKey(network, probe)), ...nodes.findings];
  const registry = await examineRegistry(
    new Probe(config, { ...sound, jobs: [], sweep: undefined }),
    network,
    chain,
  );
  const payloads = new Map<string, unknown>();
  findings.push(
    ...((await chain.relays?.(probe, exam.isSelfHosted)) ?? []),
    ...(await probe.inPass(examineBalance).catch(unanswered("balance"))),
    ...registry.findings,
    ...(await examineJobs(probe, address, exam.runCode, payloads).catch(unanswered("jobs"))),
    ...((await chain.limits?.(probe, payloads).catch(unanswered("chain"))) ?? []),
  );
  try {
    return { findings, workload: await measureWorkload(probe, network, registry.tasks, chain) };
  } catch (error) {
    return { findings: [...findings, ...unanswered("load")(error)] };
  }
}

async function examineBalance({ chain, settings }: PassContext): Promise<Finding[]> {
  const funds = await chain.simulator.balance();
  if (!funds) return [];
  const { spendable } = funds;
  const { coin, minBalance, watchOnly } = settings;
  const text = `${formatAmount(spendable, coin)} is spendable.`;
  if (funds.isGasFree) return [ok("balance", `${text} Gas is free on this chain.`)];
  const fix = `Fund ${chain.address}, to above ${formatAmount(minBalance, coin)}.`;
  const canPay = spendable > 0n && spendable >= chain.transfers.reserve.least;
  if (!canPay && !watchOnly) return [fail("balance", `${text} That pays for nothing.`, fix)];
  return [
    spendable < minBalance ? warn("balance", `${text} That is under min_balance.`, fix) : ok("balance", text),
  ];
}
