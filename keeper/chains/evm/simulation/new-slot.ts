// A gas limit leaves room for a few more storage writes than the simulation made. Forks and chains price a
// new slot differently (22,100 gas before Amsterdam, 110,020 after), so the keeper measures it.
import { numberToHex } from "viem";
import { HOUR_MS } from "../../../core/time.ts";
import type { Query } from "../node/node.ts";
import { amount } from "../node/replies.ts";
import type { Reader } from "../types.ts";
import type { Question, Round } from "./round.ts";

/** Creation code that returns the gas of one write: GAS, SSTORE(0, 1), GAS, SUB, and RETURN the difference. */
export const MEASURE_NEW_SLOT = { data: "0x5a60016000555a900360005260206000f3", gas: 1_000_000n } as const;
/** For a node that will not run the code. */
const USUAL_NEW_SLOT_GAS = 22_100n;
const MEASURE_EVERY_MS = HOUR_MS;

/** The answer is 0 if the node gives no believable one. */
const MEASUREMENT: Query<bigint> = {
  method: "eth_call",
  params: [{ ...MEASURE_NEW_SLOT, gas: numberToHex(MEASURE_NEW_SLOT.gas) }, "latest"],
  read(result) {
    const gas = amount.safeParse(result).data ?? 0n;
    return gas < MEASURE_NEW_SLOT.gas ? gas : 0n;
  },
  recover: () => 0n,
};
const QUESTION: Question<Query<bigint>, bigint> = {
  forms: [{ uses: [], query: (query) => query }],
  control: (query) => query,
};

/** The gas that writing a new storage slot costs on this chain. */
export function measureNewSlot({ memory }: Reader, round: Round): () => Promise<bigint> {
  const atMs = round.head.timeMs;
  const isFresh = memory.newSlot && atMs - memory.newSlot.atMs < MEASURE_EVERY_MS;
  const answers = round.add(QUESTION, isFresh ? [] : [MEASUREMENT]);
  return async () => {
    const [gas] = await answers();
    if (typeof gas === "bigint" && gas > 0n) memory.newSlot = { gas, atMs };
    return memory.newSlot?.gas ?? USUAL_NEW_SLOT_GAS;
  };
}
