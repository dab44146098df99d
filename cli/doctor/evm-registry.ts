import type { EvmConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import type { TaskView } from "../../keeper/core/views/types.ts";
import { openToRead } from "../creators/evm/session.ts";
import type { ConfigOptions } from "../support/options.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

type Report = Awaited<ReturnType<typeof readReport>>;

export function evmRegistryChecks(
  network: EvmConfig,
  options: ConfigOptions,
): Pick<ChainChecks, "solvency" | "registryRisks"> {
  let reading: Promise<Report> | undefined;
  const report = () => {
    reading ??= readReport({ ...options, network: network.name });
    return reading;
  };
  return {
    solvency: async () => solvencyOf(await report()),
    registryRisks: async (tasks) => [codeOf(await report()), ...systemTasks(network, tasks)],
  };
}

async function readReport(options: Parameters<typeof openToRead>[0]) {
  const { registry } = await openToRead(options);
  return { ...(await registry.inspect()), token: registry.token };
}

function solvencyOf({ treasury: { held, locked }, token }: Report): Finding {
  const [has, owes] = [held, locked].map((amount) => formatAmount(amount, token));
  if (held >= locked) return ok("solvency", `It holds ${has}, of which ${owes} is locked for its tasks.`);
  return fail(
    "solvency",
    `It holds ${has} and owes ${owes}, so refunds will fail.`,
    `Send it ${formatAmount(locked - held, token)}, and find out why its fee token lost balance.`,
  );
}

function codeOf({ release, faults }: Report): Finding {
  const check = "registry code";
  if (release === undefined) {
    return warn(
      check,
      "It is not the code of any release known here, so it may spend this keeper's gas and pay nothing.",
      "Check the address, or upgrade Edgekeeper. Set daily_spend before you serve it.",
    );
  }
  if (faults.length === 0) return ok(check, `Every module is that of release ${release}.`);
  return warn(
    check,
    `It is of release ${release}, which is still served, but has known faults: ${faults.join("; ")}.`,
    "A registry cannot be upgraded. Deploy another, and have the tasks' owners move to it.",
  );
}

function systemTasks({ dailySpend, watchOnly }: EvmConfig, tasks: TaskView[]): Finding[] {
  const { length } = tasks.filter(({ facts }) => facts.type === "system");
  if (length === 0 || watchOnly || dailySpend !== undefined) return [];
  return [
    warn(
      "system tasks",
      `The registry has ${length}. This keeper runs them whatever they pay, so the registry's owner can empty its account.`,
      "Set daily_spend.",
    ),
  ];
}
