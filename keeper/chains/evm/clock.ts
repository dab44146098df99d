import type { ChainClock } from "../../core/ports/chain-clock.ts";
import type { Heads } from "./heads.ts";

export function evmClock(heads: Heads): ChainClock {
  const lastHead = () => {
    const last = heads.last();
    return last && { height: last.height, seenAtMs: last.seenAtMs };
  };
  return {
    lastHead,
    async head() {
      const { height, timeMs } = await heads.current();
      return lastHead() ?? { height, seenAtMs: timeMs };
    },
    timeMs: async () => (await heads.current()).timeMs,
    leastGapMs: heads.leastGapMs,
    stampExpectedAtMs: (stampMs) => heads.stampExpectedAtMs(stampMs),
    expectedAtMs: (height) => heads.expectedAtMs(height),
    // A JSON-RPC node cannot hold a request open, so there is no use in asking early.
    waitFromMs: (height) => heads.expectedAtMs(height),
    isOnDemand: () => heads.isOnDemand(),
    waitFor: (height, byMs) => heads.waitFor(height, byMs),
  };
}
