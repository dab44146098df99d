import { randomBytes, randomUUID } from "node:crypto";
import { type Address, createTestClient, http } from "viem";
import { demoCounterAbi } from "../../contracts/evm/artifacts/demo-counter-abi.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { deployCounter, deployDemoRegistry, walletOn } from "../../devnet/evm-registry.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { printWarning } from "../support/output.ts";
import type { Scene } from "./scene.ts";

const HARVEST_PERIOD_SECS = 25n;
/** Nothing else pays this address, so its balance counts the tips, each of one wei. */
const TIPPED: Address = "0x7177177177177177177177177177177177177177";
const TIP_EVERY_MS = 20 * SECOND_MS;

export async function evmScene(cleanup: AsyncDisposableStack): Promise<Scene> {
  const anvil = await startAnvil();
  cleanup.defer(() => anvil.stop());
  const [keeperKey, ownerKey = keeperKey] = anvil.keys;
  const owner = walletOn(anvil, ownerKey);
  const to = await deployCounter(owner, HARVEST_PERIOD_SECS);
  const echo = await deployCounter(owner, HARVEST_PERIOD_SECS);
  const { registry, counter, cronTask, predicateTask } = await deployDemoRegistry(owner, HARVEST_PERIOD_SECS);
  // Blocks come on a timer only from here on, so that the deployments above did not have to wait for them.
  await createTestClient({ mode: "anvil", transport: http(anvil.url) }).setIntervalMining({ interval: 1 });
  const count = async (address: Address, functionName: "ticks" | "harvests") =>
    Number(await owner.readContract({ address, abi: demoCounterAbi, functionName }));
  const hookSecret = `whsec_${randomBytes(24).toString("base64")}`;

  return {
    name: "evm",
    node: "a real anvil",
    network: {
      chain: "evm",
      chain_id: anvil.chainId,
      rpc: [anvil.url],
      key: referenceTo("EVM_PRIVATE_KEY"),
      registry,
      daily_spend: "100 ETH",
      jobs: {
        tick: { cron: "* * * * *", to, call: "tick()" },
        harvest: { every: "2s", to, call: "harvest()", when: { call: "ready()" } },
        echo: {
          on: { event: "Harvested(address indexed caller, uint256 harvests)", address: to },
          to: echo,
          call: "tick()",
        },
        tip: {
          on: { webhook: referenceTo("TIP_HOOK_SECRET") },
          transfer: { to: "{body.to}", amount: "{body.wei}", max_amount: "1 gwei", daily_amount: "1 ETH" },
        },
      },
    },
    variables: { EVM_PRIVATE_KEY: keeperKey, TIP_HOOK_SECRET: hookSecret },
    cast: new Map([
      ["tick", "a cron job, every minute"],
      ["harvest", "a job, when ready() is true"],
      ["echo", "a job that answers each Harvested event"],
      ["tip", "a job that pays when the demo posts to its webhook"],
      [cronTask, "a registry task, every minute"],
      [predicateTask, "a registry task, when ready() is true"],
    ]),
    begin(workerUrl) {
      const tip = () => postTip(`${workerUrl}/hooks/evm/tip`, hookSecret);
      const timer = setInterval(tip, TIP_EVERY_MS);
      cleanup.defer(() => clearInterval(timer));
      return tip();
    },
    counters: async () => ({
      job_ticks: await count(to, "ticks"),
      job_harvests: await count(to, "harvests"),
      job_echoes: await count(echo, "ticks"),
      job_tips: Number(await owner.getBalance({ address: TIPPED })),
      task_ticks: await count(counter, "ticks"),
      task_harvests: await count(counter, "harvests"),
    }),
  };
}

async function postTip(url: string, secret: string): Promise<void> {
  const headers = { authorization: `Bearer ${secret}`, "idempotency-key": randomUUID() };
  const body = JSON.stringify({ to: TIPPED, wei: 1 });
  // The request fails only while the demo is stopping.
  const response = await fetch(url, { method: "POST", headers, body }).catch(() => undefined);
  if (response?.ok === false) printWarning(`the webhook was refused: ${await response.text()}`);
}
