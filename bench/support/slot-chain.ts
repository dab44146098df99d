import { setTimeout as sleep } from "node:timers/promises";
import { type Anvil, startAnvil } from "../../devnet/anvil.ts";
import { startGeth } from "../../devnet/geth.ts";
import { SECOND_MS, startOfPeriodMs } from "../../keeper/core/time.ts";

export const NODES = { anvil: startAnvil, geth: startGeth };

/**
 * A node that makes a block in each fixed slot of the wall clock, as Ethereum and the OP Stack do. The nodes' own
 * timers drift, so their blocks can be stamped closer together than their period.
 */
export async function startSlotChain(name: keyof typeof NODES, slotMs: number): Promise<Anvil> {
  const node = await NODES[name]({ manualMining: true });
  let isRunning = true;
  async function mineEachSlot(): Promise<void> {
    for (let atMs = startOfPeriodMs(Date.now(), slotMs) + 2 * slotMs; isRunning; atMs += slotMs) {
      await sleep(Math.max(0, atMs - Date.now()));
      await node.mine(atMs / SECOND_MS);
    }
  }
  const mining = mineEachSlot();
  async function stop(): Promise<void> {
    isRunning = false;
    await mining;
    await node.stop();
  }
  return { ...node, stop };
}
