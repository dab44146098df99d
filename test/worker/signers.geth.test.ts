import { createPublicClient, http } from "viem";
import { generatePrivateKey } from "viem/accounts";
import { expect, onTestFinished, test } from "vitest";
import { startGeth } from "../../devnet/geth.ts";
import { startKeeper } from "../support/keeper.ts";

const TARGET = "0x00000000000000000000000000000000005ab1ec";
/** Adds one to the slot that its first argument names. */
const COUNTER = "0x6004358054600101905500";
const PATIENTLY = { timeout: 90_000, interval: 500 };

/** `jobs` gives each job's signer, where "" is the network's own key. */
async function keep(jobs, signers) {
  const geth = await startGeth({ blockTimeSeconds: 1, accounts: { [TARGET]: { code: COUNTER } } });
  onTestFinished(geth.stop);
  const tomlOf = (jobs, signers) =>
    [
      `[networks.local]\nchain = "evm"\nchain_id = ${geth.chainId}\nrpc = "${geth.url}"\nkey = "\${KEY}"`,
      ...signers.map((name) => `[networks.local.signers.${name}]\nkey = "\${KEY_${name}}"`),
      ...Object.entries(jobs).map(
        ([name, signer], slot) => `[networks.local.jobs.${name}]
          every = "2s"
          catch_up = true
          manual = true
          to = "${TARGET}"
          call = "count(uint256)"
          args = [${slot}]
          ${signer && `signer = "${signer}"`}`,
      ),
    ].join("\n");
  const variables = {
    KEY: geth.keys[1],
    KEY_a: geth.keys[2],
    KEY_b: geth.keys[3],
    KEY_poor: generatePrivateKey(),
  };
  const keeper = await startKeeper({ toml: tomlOf(jobs, signers), variables });
  onTestFinished(() => keeper.stop());
  const chain = createPublicClient({ transport: http(geth.url) });
  return {
    keeper,
    deploy: (jobs, signers) => keeper.restart({ toml: tomlOf(jobs, signers) }),
    countOnChain: async (slot) => Number(await chain.getStorageAt({ address: TARGET, slot })),
    async history(query = "") {
      const entries = [];
      for (let path = `/networks/local/history?limit=4${query}`; path; ) {
        const { body } = await keeper.get(path);
        entries.push(...body.history);
        path = body.next;
      }
      return entries;
    },
  };
}

test("a signer with no funds holds up no other, and the routes show one network", async () => {
  const { keeper, history } = await keep({ own: "", swap: "a", starved: "poor" }, ["a", "poor"]);
  await keeper.waitFor("executed", { job: "own", network: "local" }, { count: 3 });
  await keeper.waitFor("executed", { job: "swap", network: "local", signer: "a" }, { count: 3 });

  const { status, body: health } = await keeper.get("/health");
  expect([status, health.causes]).toMatchObject([
    503,
    [{ network: "local", signer: "poor", kind: "low_balance" }],
  ]);
  expect(health.networks).toMatchObject([
    {
      name: "local",
      signers: [{ ok: true }, { name: "a", ok: true }, { name: "poor", ok: false, balance: "0" }],
    },
  ]);
  expect((await keeper.get("/check")).body.networks).toMatchObject([{ name: "local", tasks: 3 }]);
  const { tasks } = (await keeper.get("/networks/local/tasks")).body;
  expect(tasks.map(({ id, signer }) => [id, signer])).toEqual([
    ["own", undefined],
    ["swap", "a"],
    ["starved", "poor"],
  ]);
  const { body: metrics } = await keeper.get("/metrics");
  expect(metrics.match(/^edgekeeper_healthy.*/gm)).toEqual(['edgekeeper_healthy{network="local"} 0']);
  expect(metrics).toContain('edgekeeper_balance_coins{network="local",signer="poor",coin="ETH"} 0');
  expect((await keeper.get("/")).body).toContain("Low balance: signer poor");

  const { run } = (await keeper.post("/networks/local/run/swap")).body;
  await expect
    .poll(() => history("&task=swap"), PATIENTLY)
    .toContainEqual(expect.objectContaining({ run, outcome: "executed" }));
  expect(new Set((await history()).flatMap(({ tasks }) => tasks))).toContain("own");
}, 240_000);

test("a job that moves between signers across kill -9 runs each tick once, and a pause goes with it", async () => {
  const { keeper, deploy, history, countOnChain } = await keep({ job: "" }, []);
  const ranUnder = (signer) => {
    const count = keeper.logged("executed").filter((line) => line.signer === signer).length + 2;
    return expect
      .poll(() => keeper.logged("executed").filter((line) => line.signer === signer).length, PATIENTLY)
      .toBeGreaterThanOrEqual(count);
  };
  const pauseAndSettle = async () => {
    await keeper.post("/networks/local/pause");
    await expect.poll(async () => (await keeper.get("/health")).body.networks[0].flights, PATIENTLY).toBe(0);
  };
  await ranUnder(undefined);
  await deploy({ job: "a" }, ["a"]);
  await ranUnder("a");
  await deploy({ job: "" }, ["a"]);
  await ranUnder(undefined);

  await pauseAndSettle();
  const whilePaused = await countOnChain("0x0");
  await deploy({ job: "b" }, ["a", "b"]);
  const pausedSigners = async () =>
    (await keeper.get("/health")).body.networks[0].signers.filter(({ ok }) => !ok).length;
  await expect.poll(pausedSigners, PATIENTLY).toBe(3);
  expect(await countOnChain("0x0")).toBe(whilePaused);
  await keeper.post("/networks/local/resume");
  await ranUnder("b");
  await pauseAndSettle();

  const entries = await history();
  const ticks = entries.map(({ run }) => Number(run)).sort();
  expect(new Set(entries.map(({ outcome }) => outcome))).toEqual(new Set(["executed"]));
  expect(ticks).toEqual(ticks.map((_, index) => ticks[0] + index * 2_000));
  expect(await countOnChain("0x0")).toBe(ticks.length);
}, 300_000);
