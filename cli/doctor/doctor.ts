import { ConfigError } from "../../keeper/config/load.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import { fullName } from "../../keeper/core/settings.ts";
import { openCode } from "../project/open-code.ts";
import { chooseNetworks, type LoadedConfig, readConfig } from "../support/config.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import type { NetworkOptions } from "../support/options.ts";
import { printProgress, printResult } from "../support/output.ts";
import { algorandChecks } from "./algorand.ts";
import { examineEvents } from "./events.ts";
import { evmChecks } from "./evm.ts";
import { examineEvmLoad } from "./evm-load.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import { findMissingAddresses } from "./key.ts";
import { examineLoad, type Use } from "./load.ts";
import { examineNetwork } from "./network.ts";
import { findingsText } from "./text.ts";
import type { Workload } from "./workload.ts";

export interface DoctorOptions extends NetworkOptions {
  selfHosted?: boolean;
}

/** Resolves to the exit code. */
export async function doctor(options: DoctorOptions): Promise<number> {
  const findings = await examine(options);
  const isSound = findings.every(({ status }) => status !== "fail");
  printResult(options, { ok: isSound, findings }, () => findingsText(findings));
  return isSound ? 0 : EXIT_BAD_ANSWER;
}

export async function examine(options: DoctorOptions): Promise<Finding[]> {
  let loaded: LoadedConfig;
  let code: Awaited<ReturnType<typeof openCode>> | undefined;
  try {
    loaded = readConfig(options);
    if (loaded.config.networks.some(({ jobs }) => jobs.some((job) => job.code)))
      code = await openCode(loaded);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const faultyKeys = error.problems.map(({ key }) => key);
    return [
      ...error.message.split("\n").map((line) => fail("config", ...causeAndFix(line))),
      ...(await findMissingAddresses(options, faultyKeys)),
    ];
  }

  const { config } = loaded;
  const isSelfHosted = options.selfHosted ?? false;
  const networks = chooseNetworks(config, options.network);
  if (process.stderr.isTTY) printProgress(`Checking ${networks.map(fullName).join(", ")}…`);
  const results = await Promise.all(
    networks.map(async (network) => {
      const chain = network.chain === "algorand" ? algorandChecks(network) : evmChecks(network, options);
      const runCode = code?.forNetwork(network.name);
      return { network, ...(await examineNetwork({ config, network, chain, runCode, isSelfHosted })) };
    }),
  );
  const uses = results.flatMap(({ workload }) => workload?.use ?? []);
  const load = uses.length === networks.length ? [examineLoad(uses, networks, isSelfHosted)] : [];
  const ofNetworks = results.flatMap(({ network, findings, workload }) => {
    const all = [...findings, ...(workload ? examineWorkload(workload, uses) : [])];
    return all.map((finding) => ({ network: network.name, signer: network.signer, ...finding }));
  });
  return [...examineConfig(config), ...load, ...ofNetworks];
}

function examineWorkload(workload: Workload, uses: Use[]): Finding[] {
  const { network } = workload;
  const others = uses.filter((use) => use !== workload.use);
  return [
    ...(network.chain === "evm" ? examineEvmLoad(network, workload) : []),
    ...examineEvents(workload, others),
  ];
}

function examineConfig({ hash, warnings, adminToken, alerts }: KeeperConfig): Finding[] {
  const channels = (["discord", "slack", "telegram", "webhook"] as const).filter(
    (channel) => alerts[channel],
  );
  return [
    ok("config", `It loads. /health will show its hash, ${hash}.`),
    ...warnings.map((warning) => warn("config", ...causeAndFix(warning))),
    adminToken
      ? ok("admin token", "It is set.")
      : warn(
          "admin token",
          "It is not set, so retry-now, pause and resume are refused.",
          "Set ADMIN_TOKEN to a long random string.",
        ),
    channels.length > 0
      ? ok("alerts", `They go to ${channels.join(", ")}.`)
      : warn("alerts", "They go only to the log.", "Add discord, slack, telegram or webhook under [alerts]."),
  ];
}

/** A config's message is a cause and then a fix, or only a fix. */
function causeAndFix(message: string): [cause: string, fix: string] {
  const [, cause, fix] = /^(.+?\.) ([A-Z].*)$/.exec(message) ?? [];
  return cause && fix ? [cause, fix] : [message, "Correct that, and run doctor again."];
}
