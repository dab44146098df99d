import { numberToHex } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { openKeeper } from "../../support/harness.ts";
import { miningClock } from "./mining-clock.ts";
import { CONTRACTS, networkToml, SUBJECT, slots, startScene } from "./scene.ts";

/**
 * A test of the whole keeper, with an anvil and a fault proxy of its own, on a clock that mines a block each
 * second. The keeper runs only while the test waits in `until`, `waitFor` or `expectEachRanOnce`.
 */
export function scenario(title: string, { settings = "", jobs = slots(1) }, run) {
  test(title, async () => {
    const scene = await startScene({ manualMining: true });
    onTestFinished(scene.stop);
    const clock = await miningClock(scene.anvil, { blockMs: 1_000 });
    await clock.nextBlock();
    const confirmations = settings.includes("confirmations") ? "" : "confirmations = 1\n";
    const toml = networkToml("net", { rpc: [scene.proxy.url], settings: confirmations + settings, jobs });
    const host = openKeeper({ toml, variables: { KEY_net: scene.key }, clock, fetch: scene.proxy.fetch });
    await host.keeper.tick();
    await run(viewOf(scene, host, clock));
  });
}

function viewOf(scene, { keeper, events, runUntil }, clock) {
  const { client } = scene;
  const until = (holds) => runUntil(holds, { withinMs: 150_000, pollMs: 1_000 });
  const logged = (event: string, match = {}) =>
    events(event).filter((line) => Object.entries(match).every(([field, value]) => line[field] === value));
  const waitFor = (event: string, match = {}, count = 1) => until(() => logged(event, match)[count - 1]);
  return {
    ...scene,
    keeper,
    clock,
    until,
    logged,
    waitFor,
    async write(functionName: string, ...args) {
      const subject = { address: SUBJECT, abi: CONTRACTS.Subject.abi };
      await client.writeContract({ ...subject, functionName, args, gas: 10_000_000n });
      await clock.nextBlock();
    },
    async setBaseFee(wei: bigint) {
      await client.request({ method: "anvil_setNextBlockBaseFeePerGas", params: [numberToHex(wei)] });
      await clock.nextBlock();
    },
    /** How many different transactions have been signed. */
    signed: () => new Set(scene.sends().map((send) => send.raw)).size,
    /** Waits for this many executions, and then finds that each of the first slots has run exactly once. */
    async expectEachRanOnce(count: number) {
      await waitFor("executed", {}, count);
      await until(() => keeper.tasks({ state: "sending", offset: 0, limit: 1 }).total === 0);
      const runs = await Promise.all(Array.from({ length: count }, (_, index) => scene.runs(index + 1)));
      expect(runs).toEqual(Array(count).fill(1));
      expect(logged("executed")).toHaveLength(count);
    },
  };
}
