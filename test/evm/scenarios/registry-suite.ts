import { encodeFunctionData, parseEther, parseEventLogs, parseGwei } from "viem";
import { beforeAll, describe, expect, test } from "vitest";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { fundOwner, registerTask } from "../../../devnet/evm-registry.ts";
import { deployRegistry } from "../../../keeper/chains/evm/registry/deploy.ts";
import { Target } from "./world.ts";

const CYCLE_SECONDS = 60n;
/** The flat premium pays for what the contract cannot meter: a rollup's data, or gas that is charged and not used. */
const TERMS = { maxTipWei: parseGwei("60"), flatPremiumWei: parseEther("0.002") };
const SLOT = { cron: 1, always: 2, wanted: 3, never: 4 };

export const callOf = (functionName, ...args) => encodeFunctionData({ abi: Target.abi, functionName, args });

/** Deploys a registry with these tasks on the scene's target. They become active in its next cycle. */
export async function registryWith({ owner }, scene, tasks) {
  const deployed = await deployRegistry(owner, {
    config: { cycleDurationSecs: CYCLE_SECONDS },
    terms: TERMS,
  });
  const { registry } = deployed;
  await fundOwner(owner, deployed, parseEther("500"));
  const defaults = { target: scene.target, gasPriceCap: parseGwei("1000"), maxGas: 300_000n };
  const ids = [];
  for (const task of tasks) ids.push(await registerTask(owner, registry, { ...defaults, ...task }));
  const events = async (eventName) =>
    parseEventLogs({
      abi: registryAbi,
      eventName,
      logs: await owner.getLogs({ address: registry, fromBlock: 0n }),
    });
  return { ids, events, settings: `registry = "${registry}"` };
}

/** One keeper serves a registry through two cycles, which it has to start itself. */
export function registrySuite(getWorld) {
  describe("a registry", () => {
    let scene;
    let registry;
    let run;

    beforeAll(async () => {
      scene = await getWorld().newScene();
      registry = await registryWith(getWorld(), scene, [
        { call: callOf("work", SLOT.cron), cron: "* * * * *" },
        { call: callOf("work", SLOT.always), when: callOf("isAfter", 0) },
        { call: callOf("work", SLOT.wanted), when: callOf("wanted", SLOT.wanted) },
        { call: callOf("work", SLOT.never), when: callOf("wanted", SLOT.never) },
      ]);
      await scene.want(SLOT.wanted);
      run = await scene.open(registry);
      await run.runUntil(async () => (await scene.runs(SLOT.cron)) >= 2, {
        withinMs: 200_000,
        pollMs: 10_000,
      });
    });

    test("a cron task runs once for each tick", async () => {
      const runs = (await registry.events("TaskExecuted")).filter(
        ({ args }) => args.taskIndex === registry.ids[0],
      );
      expect([runs.length, runs[1].args.tick - runs[0].args.tick], run.log()).toEqual([2, 60n]);
    });

    test("a predicate is served whenever it is true, and never when it is false", async () => {
      expect(await scene.runs(SLOT.always), run.log()).toBeGreaterThanOrEqual(4);
      expect([await scene.runs(SLOT.wanted), await scene.runs(SLOT.never)]).toEqual([1, 0]);
    });

    test("no run is paid for and then skipped or reverted", async () => {
      expect((await registry.events("TaskSkipped")).length, run.log()).toBe(0);
      expect(run.events("execute_failed").filter(({ tx_id }) => tx_id)).toEqual([]);
    });

    test("each batch earns more than the node says it cost", () => {
      const batches = run.keeper.history({ limit: 200 }).filter(({ outcome }) => outcome === "executed");
      expect(batches.length).toBeGreaterThan(3);
      expect(batches.filter(({ earned, fee }) => earned <= fee).slice(0, 2)).toEqual([]);
    });

    test("the keeper is healthy", () => {
      expect(run.keeper.report(), run.log()).toMatchObject({ causes: [], service: "served" });
    });
  });
}
