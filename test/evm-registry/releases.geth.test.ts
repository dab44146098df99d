// Two keepers on a real pool, one of them a spare, with the registry of each release.
import { parseEventLogs } from "viem";
import { beforeAll, describe, expect, test } from "vitest";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { deployContract, fundOwner, READY, registerTask, TICK, walletOn } from "../../devnet/evm-registry.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { miningClock } from "../evm/support/mining-clock.ts";
import { openKeeper } from "../support/harness.ts";
import { deployFirstRelease } from "./first-release.ts";
import { registryToml, Subject } from "./world.ts";

describe.each([
  { release: "the first release", deploy: deployFirstRelease, paysForCycles: false },
  { release: "this release", deploy: deployRegistry, paysForCycles: true },
])("a registry of $release", ({ deploy, paysForCycles }) => {
  let geth, clock, owner, registry, main, spare;
  const ranTasks = async () =>
    parseEventLogs({
      abi: registryAbi,
      eventName: "TaskExecuted",
      logs: await owner.getLogs({ address: registry, fromBlock: 0n }),
    }).map(({ args }) => args.taskIndex);

  beforeAll(async () => {
    geth = await startGeth({ manualMining: true });
    clock = await miningClock(geth);
    owner = walletOn(geth, geth.keys[0]);
    let isDone = false;
    const setUp = (async () => {
      const deployed = await deploy(owner, { config: { cycleDurationSecs: 60n } });
      ({ registry } = deployed);
      const target = await deployContract(owner, Subject.bytecode);
      await fundOwner(owner, deployed);
      await registerTask(owner, registry, { target, call: TICK, when: READY });
      await registerTask(owner, registry, { target, call: TICK, cron: "* * * * *" });
    })().finally(() => (isDone = true));
    while (!isDone) {
      if (Number((await owner.request({ method: "txpool_status" })).pending) > 0) await clock.nextBlock();
    }
    await setUp;
    const open = (key, settings) => {
      const toml = registryToml(geth, registry, settings);
      return openKeeper({ toml, variables: { KEY: key }, clock, fetch: new FaultProxy(geth.url).fetch });
    };
    main = open(geth.keys[1], `only_paid_cycles = ${paysForCycles}`);
    spare = open(geth.keys[2], 'standby = "20s"');
    return geth.stop;
  });

  test("is served through two transitions, and the spare sends nothing", async () => {
    for (let turn = 0; turn < 60 && main.events("chore_done").length < 4; turn++) {
      await main.runFor(4_000);
      await spare.keeper.tick();
    }
    const chores = main.events("chore_done");
    expect(chores).toHaveLength(4);
    expect(new Set(await ranTasks())).toEqual(new Set([0n, 1n]));
    expect(main.events("executed").every(({ earned, fee }) => BigInt(earned) > BigInt(fee))).toBe(true);
    if (paysForCycles)
      expect(sum(chores.map(({ reward, fee }) => BigInt(reward) - BigInt(fee)))).toBeGreaterThan(0n);
    expect(spare.events("sent")).toEqual([]);
  });

  test("is served by the spare once the other keeper stops", async () => {
    await spare.runUntil(
      () => spare.events("executed").length > 0 && spare.events("chore_done").length >= 2,
      {
        withinMs: 200_000,
      },
    );
    expect(spare.events("race_lost")).toEqual([]);
  });
});
