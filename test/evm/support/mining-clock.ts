import { setImmediate as nextTurn } from "node:timers/promises";
import { callNode } from "../../../devnet/call-node.ts";
import { MINUTE_MS, startOfPeriodMs } from "../../../keeper/core/time.ts";

/**
 * A clock for an anvil or a geth that was started with `manualMining`. Time passes only in `sleep`, which
 * mines each block that falls due, so minutes of a chain take a moment.
 */
export async function miningClock(node, { blockMs = 2_000, beforeBlock = async (_seconds) => {} } = {}) {
  const { timestamp } = await callNode(node.url, "eth_getBlockByNumber", "latest", false);
  // The clock starts on a whole minute, so that ticks fall at the same points of a test whenever it is run.
  let headMs = startOfPeriodMs(Number(timestamp) * 1_000, MINUTE_MS) + MINUTE_MS;
  await node.mine(headMs / 1_000);
  let nowMs = headMs + 200;
  const sleepers = [];
  let queue = Promise.resolve();

  /** Wakes the sleeper that is due first, so that sleeps which overlap end in the order that real ones would. */
  async function wakeNext() {
    await nextTurn();
    const { untilMs, resolve, reject } = sleepers.sort((a, b) => a.untilMs - b.untilMs).shift();
    await advanceTo(untilMs).then(resolve, reject);
  }

  async function advanceTo(untilMs) {
    for (; headMs + blockMs <= untilMs; headMs += blockMs) {
      if (clock.isHalted) continue;
      const seconds = (headMs + blockMs) / 1_000;
      await beforeBlock(seconds);
      await node.mine(seconds);
    }
    nowMs = Math.max(nowMs, untilMs);
  }

  const clock = {
    /** While this is set, time passes and no block is mined. */
    isHalted: false,
    nowMs: () => nowMs,
    sleep: (ms) =>
      new Promise<void>((resolve, reject) => {
        sleepers.push({ untilMs: nowMs + ms, resolve, reject });
        queue = queue.then(wakeNext);
      }),
    /** Sleeps until one more block has been mined. */
    nextBlock: () => clock.sleep(headMs + blockMs + 200 - nowMs),
  };
  return clock;
}
