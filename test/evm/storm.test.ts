// The whole keeper on a real anvil and a made-up clock, through seeded faults, reorgs and restarts.
// `STORM_SEEDS=100-200` runs other seeds.
import * as fc from "fast-check";
import { numberToHex, parseGwei } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { answer, drop, loseReply } from "../../devnet/fault-proxy.ts";
import { onCall, rewriteResult, rpcError, rpcResult } from "../../devnet/rpc-faults.ts";
import { openKeeper } from "../support/harness.ts";
import { networkToml, SEND, SUBJECT, slots, startScene, swallow } from "./support/scene.ts";

const [FIRST, LAST = FIRST] = (process.env.STORM_SEEDS ?? "1-3").split("-").map(Number);
const SEEDS = Array.from({ length: LAST - FIRST + 1 }, (_, index) => FIRST + index);
const BLOCK_MS = 2_000;
const SPELLS = 14;
const CONFIRMATIONS = 3;
const MAX_GAS_PRICE = parseGwei("6");
const TIMED_SLOT = 9;
const COUNT = "eth_getTransactionCount";

/** Each function starts a fault, which lasts until the proxy is cleared. */
const TROUBLES = {
  calm: () => {},
  outage: ({ proxy }) => proxy.add(answer(503)),
  flaky: ({ proxy }) => proxy.add(drop(), { when: () => proxy.count % 3 === 0 }),
  lostReplies: ({ proxy }) => onCall(proxy, SEND, loseReply()),
  swallowedSends: ({ proxy }) => onCall(proxy, SEND, swallow),
  oneSwallowedSend: ({ proxy }) => onCall(proxy, SEND, swallow, { times: 1 }),
  throttled: ({ proxy }) => onCall(proxy, ["eth_call", "eth_estimateGas"], rpcError(-32007, "limit reached")),
  noReceipts: ({ proxy }) => onCall(proxy, "eth_getTransactionReceipt", rpcResult(null)),
  lowCount: ({ proxy }) =>
    onCall(
      proxy,
      COUNT,
      rewriteResult((count) => numberToHex(Math.max(0, count - 2))),
    ),
  feeSpike: (scene) => scene.client.setNextBlockBaseFeePerGas({ baseFeePerGas: parseGwei("9") }),
  emptiedPool: ({ client }) => client.request({ method: "anvil_dropAllTransactions" }),
  async lagging({ proxy, client }) {
    const height = numberToHex((await client.getBlockNumber()) - 4n);
    const lag = (call, forward) =>
      forward({ params: call.params.map((each) => (each === "latest" ? height : each)) });
    onCall(proxy, ["eth_getBlockByNumber", "eth_getBalance", COUNT], lag);
  },
  reorg: ({ client }) => client.request({ method: "anvil_reorg", params: [CONFIRMATIONS - 1, []] }),
};

/** Time passes only in `sleep`, which mines the blocks that fall due. */
async function miningClock({ client }) {
  await client.mine({ blocks: 5 });
  let nowMs = Number((await client.getBlock()).timestamp) * 1_000;
  let blockAtMs = nowMs + BLOCK_MS;
  return {
    nowMs: () => nowMs,
    async sleep(ms: number) {
      for (nowMs += ms; blockAtMs <= nowMs; blockAtMs += BLOCK_MS) {
        const after = (await client.getBlock()).timestamp;
        if (after < blockAtMs / 1_000)
          await client.setNextBlockTimestamp({ timestamp: BigInt(blockAtMs / 1_000) });
        await client.mine({ blocks: 1 });
      }
    },
  };
}

test.each(SEEDS)(
  "seed %i: nothing runs twice, no cap is passed, and all is done once it clears",
  async (seed) => {
    const scene = await startScene({ args: ["--no-mining"] });
    onTestFinished(scene.stop);
    // The work is asked for before the faults start, so that no reorg undoes the request.
    for (let times = 0; times < 8; times++) await scene.write("want", 1, 3);
    const timed = `every = "7s"\nto = "${SUBJECT}"\ncall = "work(uint256)"\nargs = [${TIMED_SLOT}]`;
    const settings = `confirmations = ${CONFIRMATIONS}\nbump_after = "5s"\nmax_gas_price = "6 gwei"\nmax_in_flight = 4`;
    const toml = networkToml("storm", { rpc: [scene.proxy.url], settings, jobs: { ...slots(3), timed } });
    const host = {
      toml,
      variables: { KEY_storm: scene.key },
      clock: await miningClock(scene),
      fetch: scene.proxy.fetch,
    };

    const lives = [openKeeper(host)];
    const spell = fc.tuple(
      fc.constantFrom(...Object.keys(TROUBLES)),
      fc.integer({ min: 500, max: 12_000 }),
      fc.nat(4),
    );
    for (const [trouble, ms, luck] of await fc.sample(spell, { seed, numRuns: SPELLS, unbiased: true })) {
      await TROUBLES[trouble](scene);
      await lives.at(-1).runFor(ms);
      scene.proxy.clear();
      if (luck === 0) lives.push(openKeeper({ ...host, sql: lives[0].sql }));
    }
    const { keeper, runUntil } = lives.at(-1);
    const executed = (job) =>
      lives.flatMap((life) => life.events("executed")).filter((event) => event.job === job);
    const isDone = () =>
      ["job1", "job2", "job3"].every((job) => executed(job).length >= 8) && keeper.report().flights === 0;
    await runUntil(isDone, { withinMs: 300_000, pollMs: 1_000 });
    await host.clock.sleep(3 * BLOCK_MS);

    const ticks = executed("timed").map(({ tick }) => tick);
    expect(await Promise.all([1, 2, 3, TIMED_SLOT].map(scene.runs))).toEqual([8, 8, 8, new Set(ticks).size]);
    expect(await scene.nonce()).toBe(Math.max(...scene.sends().map(({ nonce }) => nonce)) + 1);
    expect(scene.sends().filter(({ maxFeePerGas }) => maxFeePerGas > MAX_GAS_PRICE)).toEqual([]);
    expect(keeper.report().causes).toEqual([]);
  },
);
