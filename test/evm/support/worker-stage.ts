import { afterAll, expect, test, vi } from "vitest";
import { startKeeper } from "../../support/keeper.ts";
import { networkToml, slots, startScene } from "./scene.ts";

export const until = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 150 });

/**
 * Scenarios that share one Worker in workerd and run side by side. Each has a network, a key, an anvil and
 * a fault proxy of its own. Declare them with `scenario`, then await `open`.
 */
export function createStage() {
  const plans = [];
  const scenario = (title: string, plan, run) =>
    void plans.push({ title, ...plan, run, name: `net${plans.length}` });

  async function open() {
    vi.setConfig({ maxConcurrency: plans.length });
    const scenes = await Promise.all(plans.map(() => startScene({ blockTimeSeconds: 1 })));
    const variables = {};
    const tables = plans.map(({ name, settings = "", jobs = slots(1), secretQuery }, index) => {
      const { key, proxy } = scenes[index];
      variables[`KEY_${name}`] = key;
      variables[`RPC_${name}`] = `${proxy.url}/${secretQuery ?? ""}`;
      const confirmations = settings.includes("confirmations") ? "" : "confirmations = 1\n";
      return networkToml(name, { rpc: [`\${RPC_${name}}`], settings: confirmations + settings, jobs });
    });
    const keeper = await startKeeper({ toml: tables.join("\n"), variables });
    afterAll(async () => {
      await keeper.stop();
      await Promise.all(scenes.map((scene) => scene.stop()));
    });

    for (const [index, { title, name, run }] of plans.entries()) {
      test.concurrent(title, async () => {
        await run(viewOf(keeper, name, scenes[index]));
        await keeper.post(`/networks/${name}/pause`);
      });
    }
  }

  return { scenario, open };
}

/** The scene, and the keeper as far as it concerns that scene's network. */
function viewOf(keeper, network: string, scene) {
  const logged = (event: string, match = {}) => keeper.logged(event, { network, ...match });
  const waitFor = (event: string, match = {}, count = 1) =>
    keeper.waitFor(event, { network, ...match }, { count });
  return {
    ...scene,
    keeper,
    network,
    logged,
    waitFor,
    get: async (path: string) => (await keeper.get(`/networks/${network}${path}`)).body,
    post: (path: string) => keeper.post(`/networks/${network}${path}`),
    /** How many different transactions have been signed. */
    signed: () => new Set(scene.sends().map((send) => send.raw)).size,
    /** Waits for this many executions, and then finds that each of the first slots has run exactly once. */
    async expectEachRanOnce(count: number) {
      await waitFor("executed", {}, count);
      await until(
        async () => (await keeper.get(`/networks/${network}/tasks?state=sending`)).body.total === 0,
      );
      const runs = await Promise.all(Array.from({ length: count }, (_, index) => scene.runs(index + 1)));
      expect(runs).toEqual(Array(count).fill(1));
      expect(logged("executed")).toHaveLength(count);
    },
  };
}
