import { beforeAll, describe, expect, test } from "vitest";
import { BLOCK_MS } from "./world.ts";

const NO_CONTRACT = "0x000000000000000000000000000000000000dEaD";
const SLOT = { timed: 1, guarded: 2, paying: 3, priced: 4, pricedCheck: 5, swallowing: 6, never: 7 };
/** The keeper opens two seconds past a minute, so this covers the ticks at 10, 20, 30 and 40 seconds. */
const RUN_MS = 47_000;
const TICKS = 4;

/** Healthy and broken jobs side by side in one keeper. Each test reads one outcome of that run. */
export function jobSuite(getWorld, { nodeFaults = false, reportsGasUsed = true } = {}) {
  describe("jobs", () => {
    let scene;
    let run;
    const executed = (job) => run.events("executed").filter((event) => event.job === job);

    beforeAll(async () => {
      scene = await getWorld().newScene();
      const { job } = scene;
      const when = (call, ...args) => `when = { call = "${call}", args = [${args}] }`;
      for (const slot of [SLOT.guarded, SLOT.guarded, SLOT.swallowing]) await scene.want(slot);
      run = await scene.open({
        jobs: {
          timed: job("10s", "work(uint256)", [SLOT.timed]),
          guarded: job("10s", "work(uint256)", [SLOT.guarded], when("wanted(uint256)", SLOT.guarded)),
          paying: job("10s", "work(uint256)", [SLOT.paying], 'value = "5 gwei"'),
          priced: job("10s", "workIfPriced(uint256)", [SLOT.priced]),
          priced_check: job("10s", "work(uint256)", [SLOT.pricedCheck], when("isPriced()")),
          swallowing: job(
            "10s",
            "swallow(uint256)",
            [SLOT.swallowing],
            // Where no node says what a call used, doctor tells the operator to set the limit.
            `${when("wanted(uint256)", SLOT.swallowing)}\n${reportsGasUsed ? "" : "gas_limit = 3000000"}`,
          ),
          bare_call: job("10s", "revertBare()"),
          bare_check: job("10s", "work(uint256)", [SLOT.never], when("revertBare()")),
          endless_check: job("10s", "work(uint256)", [SLOT.never], when("burnAll()")),
          mistyped: job("10s", "work(uint256)", [SLOT.never]).replace(scene.target, NO_CONTRACT),
        },
      });
      await run.runFor(RUN_MS);
      // The last run would otherwise be settled in the pass of the next tick.
      await run.keeper.scan();
    });

    test("each tick runs once, never early, and within three blocks", async () => {
      expect([await scene.runs(SLOT.timed), executed("timed").length], run.log()).toEqual([TICKS, TICKS]);
      for (const { tick, block } of executed("timed")) {
        const { timestamp } = await getWorld().owner.getBlock({ blockNumber: BigInt(block) });
        const lateMs = Number(timestamp) * 1_000 - Date.parse(tick);
        expect(lateMs).toBeGreaterThanOrEqual(0);
        expect(lateMs).toBeLessThanOrEqual(3 * BLOCK_MS);
      }
    });

    test("a condition is served as often as it is true", async () => {
      expect(await scene.runs(SLOT.guarded), run.log()).toBe(2);
    });

    test("a job's value reaches its target", async () => {
      expect(await getWorld().owner.getBalance({ address: scene.target })).toBe(BigInt(TICKS * 5e9));
    });

    test("a call and a check that divide by the gas price and the base fee both run", async () => {
      const reasons = ["priced", "priced_check"].map((job) => run.keeper.task(job).reason).join("; ");
      expect([await scene.runs(SLOT.priced), await scene.runs(SLOT.pricedCheck)], reasons).toEqual([
        TICKS,
        TICKS,
      ]);
    });

    test("a target that swallows an inner out-of-gas still does its work", async () => {
      expect(await scene.runs(SLOT.swallowing), run.log()).toBe(1);
      expect(executed("swallowing")).toHaveLength(1);
    });

    test("a bare revert and an endless check are the contract's answer, and send nothing", async () => {
      expect(run.keeper.task("bare_call").state, run.log()).toBe("failing");
      expect([await scene.runs(SLOT.never), executed("bare_call")]).toEqual([0, []]);
      if (!nodeFaults) expect(run.events("node_fault").map(({ reason }) => reason)).toEqual([]);
    });

    test("an address with no contract is named, and never paid", () => {
      expect(run.keeper.task("mistyped").reason).toMatch("no contract");
      expect(scene.sends().filter(({ to }) => to === NO_CONTRACT.toLowerCase())).toEqual([]);
    });

    test("a small call is signed with a small gas limit", () => {
      const limits = scene.sends().flatMap(({ gas, value }) => (value ? Number(gas) : []));
      expect(Math.min(...limits)).toBeGreaterThan(21_000);
      expect(Math.max(...limits)).toBeLessThan(600_000);
    });

    test("the fee on record is the one in the node's receipt", async () => {
      const [{ tx_id, fee }] = executed("timed");
      await getWorld().clock.sleep(1_000);
      const body = JSON.stringify({
        jsonrpc: "2.0",
        id: 1,
        method: "eth_getTransactionReceipt",
        params: [tx_id],
      });
      const request = { method: "POST", headers: { "content-type": "application/json" }, body };
      const { result } = await (await scene.proxy.fetch("http://node", request)).json();
      expect(BigInt(fee)).toBe(BigInt(result.gasUsed) * BigInt(result.effectiveGasPrice));
    });

    test("the keeper itself is healthy, with nothing left in flight", () => {
      expect(run.keeper.report(), run.log()).toMatchObject({ causes: [], flights: 0 });
    });
  });
}
