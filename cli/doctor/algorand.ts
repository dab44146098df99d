import { getApplicationAddress } from "algosdk";
import { ACCOUNT_DEPOSIT } from "../../clients/algorand/transactions.ts";
import { Algod } from "../../keeper/chains/algorand/node/algod.ts";
import { Rounds } from "../../keeper/chains/algorand/node/rounds.ts";
import { BOX_PREFIX } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { findRelayFlaw } from "../../keeper/chains/algorand/relay/flaw.ts";
import type { AlgorandConfig } from "../../keeper/config/types.ts";
import { ALGO, formatAmount } from "../../keeper/core/amount.ts";
import { max } from "../../keeper/core/bigints.ts";
import { DAY_MS } from "../../keeper/core/time.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { fail, ok, warn } from "./finding.ts";

export function algorandChecks(network: AlgorandConfig): ChainChecks {
  const { registry, relay, address } = network;
  return {
    identity: network.genesis,

    async features(context, node, check) {
      if (registry === undefined) return [];
      const { round } = await new Algod({ ...network, rpc: [node] }, context).boxes(registry, BOX_PREFIX);
      if (round !== undefined) return [];
      const text = "It lists boxes without their values, so each upkeep costs a request of its own.";
      return [warn(check, text, "Upgrade it, or put a current algod first in rpc.")];
    },

    async limits(probe) {
      if (relay === undefined || address === undefined) return [];
      const flaw = await probe.inPass((_network, context) =>
        findRelayFlaw(new Algod(network, context), relay, address),
      );
      return [
        flaw
          ? fail("relay", `It cannot be used: ${flaw.text}.`, flaw.fix)
          : ok("relay", `${relay} is this account's, and is funded.`),
      ];
    },

    async solvency(probe, scan) {
      const account = getApplicationAddress(registry ?? 0n).toString();
      const funds = () => probe.inPass((_network, context) => new Algod(network, context).account(account));
      // Other keepers move money while the boxes are read, so only a gap seen on both sides of the scan counts.
      const before = await funds();
      const owed = (await scan()).reduce((sum, task) => sum + (task.amounts.balance?.value ?? 0n), 0n);
      const after = await funds();
      const lacks = max(owed - max(before.spendable, after.spendable), ACCOUNT_DEPOSIT - after.balance);
      if (lacks <= 0n) return ok("solvency", `It can pay out all ${formatAmount(owed, ALGO)} in escrow.`);
      const gap = formatAmount(lacks, ALGO);
      return fail(
        "solvency",
        `The registry's account lacks ${gap}, so the last payouts and refunds will fail.`,
        `Send ${gap} to ${account}.`,
      );
    },

    async registryLoad(tasks, context) {
      const roundsPerDay = DAY_MS / new Rounds(context).roundMs;
      const runs = tasks.reduce((sum, { facts }) => sum + roundsPerDay / Number(facts.interval_rounds), 0);
      // One pass sends a round's work and settles the last round's. A relay's call is also looked at in between.
      const passesPerRun = relay === undefined ? 2 : 3;
      return { passes: Math.min(passesPerRun * runs, roundsPerDay), sends: 0, runs };
    },
    settlingPasses: 1,
  };
}
