import { setTimeout as sleep } from "node:timers/promises";
import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import type { Keeper } from "../../keeper/core/keeper.ts";
import { fullName } from "../../keeper/core/settings.ts";
import { mergeReports } from "../../keeper/core/views/merge.ts";
import type { Report } from "../../keeper/core/views/types.ts";
import { openNetwork } from "../../keeper/network.ts";
import { checkJson } from "../../worker/src/routes/check-json.ts";
import { asJson } from "../local/log-lines.ts";
import { nodeSql } from "../local/node-sql.ts";
import { askedLogFormat } from "../run/log-format.ts";
import { chooseNetworks } from "../support/config.ts";
import { EXIT_BAD_ANSWER, EXIT_CANNOT_RUN } from "../support/exit.ts";
import { readConfigWithFlags } from "../support/flagged-config.ts";
import type { NetworkOptions } from "../support/options.ts";
import { printError, printProgress, printResult, printWarning } from "../support/output.ts";
import { readVariables } from "../support/variables.ts";
import { checkEvents } from "./events.ts";
import { checkText } from "./text.ts";

const JOBS_UNSEEN =
  "only the running keeper knows how your jobs have fared. See its /check, or try them with `doctor`";

/** Resolves to the exit code. */
export async function check(options: NetworkOptions & { logFormat?: string }): Promise<number> {
  const variables = readVariables(options);
  const asEvents = !options.json && askedLogFormat(options, variables) === "json";
  const { config } = readConfigWithFlags(options, variables);
  const networks = chooseNetworks(config, options.network);
  if (process.stderr.isTTY) printProgress(`Scanning ${networks.map(fullName).join(", ")}…`);
  const reports = await Promise.all(
    [...Map.groupBy(networks, ({ name }) => name).values()].map(async (signers) => {
      const ofSigners = await Promise.all(signers.map((network) => watchOnce(config, network)));
      return mergeReports(ofSigners as [Report, ...Report[]]);
    }),
  );

  const answer = checkJson(reports.map((report) => ({ name: report.name, report })));
  const events = () => reports.flatMap(checkEvents).map(asJson).join("\n");
  printResult(options, answer, asEvents ? events : () => checkText(answer));
  if (networks.some(({ jobs }) => jobs.length > 0)) printWarning(JOBS_UNSEEN);
  const blind = reports.filter(({ service }) => service === "blind");
  for (const { name, causes } of blind) {
    printError(`cannot read ${name}: ${causes.map(({ text }) => text).join(" ")}`);
  }
  if (blind.length > 0) return EXIT_CANNOT_RUN;
  return answer.ok ? 0 : EXIT_BAD_ANSWER;
}

/** The keeper itself, on an empty store. It simulates from the key's address, but is not given the key. */
async function watchOnce(config: KeeperConfig, network: NetworkConfig): Promise<Report> {
  const { address } = open(config, network).report();
  const watcher = { ...network, address, key: undefined, watchOnly: true, missingSecret: undefined };
  const keeper = open(config, watcher as NetworkConfig);
  await keeper.once();
  return keeper.report();
}

function open(config: KeeperConfig, network: NetworkConfig): Keeper {
  const host = { sql: nodeSql(), clock: { nowMs: Date.now, sleep }, fetch, write: () => {} };
  return openNetwork({ ...config, networks: [network] }, network.name, host).keeper;
}
