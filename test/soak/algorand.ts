import { executionsAmong } from "../../devnet/algod/executions.ts";
import { ALGO, type AlgorandDevnet } from "../../devnet/algorand.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { JOB_PERIODS_MS, type Side } from "./side.ts";

const INTERVAL_ROUNDS = 10n;
const [CATCH_UP, SKIP_AHEAD] = [0n, 1n];
const RESERVE = 10n * ALGO;

/** Two jobs, six upkeeps and a sweep of what they earn. */
export async function algorandSide(chain: AlgorandDevnet): Promise<Side> {
  if (await chain.isDevMode()) throw new Error("The soak needs timed rounds, and this algod is in dev mode.");
  const [registry, target, backlog, steady, keeper, treasury] = await Promise.all([
    chain.deployRegistry(),
    chain.deployDemoTarget(),
    chain.deployDemoTarget(),
    chain.deployDemoTarget(),
    chain.newAccount(RESERVE + ALGO / 10n),
    chain.newAccount(ALGO),
  ]);
  const policies = [CATCH_UP, CATCH_UP, CATCH_UP, CATCH_UP, SKIP_AHEAD, SKIP_AHEAD];
  const terms = { target, intervalRounds: INTERVAL_ROUNDS, fee: 10_000n, funding: 50n * ALGO };
  const ids = await chain.registerAll(
    registry,
    policies.map((policy) => ({ ...terms, policy })),
  );
  const firstDue = await Promise.all(ids.map(async (id) => (await chain.upkeep(registry, id)).nextRound));
  const firstRound = await chain.round();
  chain.hurries = false;
  const apps = { backlog, steady };

  return {
    url: chain.url,
    callsPerSecond: 8,
    isSend: ({ method, path }) => method === "POST" && path === "/v2/transactions",
    variables: { KEEPER_MNEMONIC: keeper.mnemonic, ALGOD_TOKEN: chain.token },
    network: (urls) => ({
      chain: "algorand",
      genesis: "localnet",
      rpc: urls.map((url) => ({ url, token: referenceTo("ALGOD_TOKEN") })),
      key: referenceTo("KEEPER_MNEMONIC"),
      registry,
      sweep: { to: treasury.address, above: "0.2 ALGO", reserve: "10 ALGO" },
      jobs: Object.fromEntries(
        Object.entries(JOB_PERIODS_MS).map(([job, ms]) => [
          job,
          { every: `${ms / 1_000}s`, to: apps[job], call: "tick()uint64", catch_up: job === "backlog" },
        ]),
      ),
    }),

    async audit() {
      const landed = (await chain.landed(firstRound)).filter(
        ({ txn }) => String(txn.sender) === keeper.address,
      );
      const stampOf = async ({ round }) =>
        Number((await chain.algod.block(round).headerOnly(true).do()).block.header.timestamp) * 1_000;
      const runs = { backlog: [], steady: [] };
      for (const [job, app] of Object.entries(apps)) {
        const calls = landed.filter(({ txn }) => txn.applicationCall?.appIndex === app);
        for (const call of calls) runs[job].push(await stampOf(call));
      }

      const faults = [];
      const leases = landed.flatMap(({ txn }) => (txn.lease ? Buffer.from(txn.lease).toString("hex") : []));
      if (new Set(leases).size < leases.length) faults.push("a tick or an upkeep's round ran twice");
      const executions = executionsAmong(landed);
      const lastRound = executions.at(-1)?.round ?? (await chain.round());
      const registryRuns = [];
      for (const [index, id] of ids.entries()) {
        const own = executions.filter(({ upkeep }) => upkeep === id);
        const { nextRound } = await chain.upkeep(registry, id);
        if (own.length === 0 || nextRound < lastRound - 3)
          faults.push(`upkeep ${id} is overdue from round ${nextRound}`);
        if (policies[index] !== CATCH_UP) continue;
        for (const [run, execution] of own.entries()) {
          const dueRound = Number(firstDue[index] + BigInt(run) * INTERVAL_ROUNDS);
          const [dueMs, ranMs] = await Promise.all([{ round: dueRound }, execution].map(stampOf));
          registryRuns.push({ dueMs, lateMs: ranMs - dueMs });
        }
      }
      const sweeps = landed.filter(({ txn }) => txn.payment).length;
      if (sweeps === 0) faults.push("nothing was swept");
      if ((await chain.balance(keeper.address)) < RESERVE) faults.push("a sweep took from the reserve");
      return {
        runs,
        registryRuns,
        faults,
        counts: { transactions: landed.length, executions: executions.length, sweeps },
      };
    },
  };
}
