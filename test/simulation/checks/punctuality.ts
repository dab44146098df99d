// With nothing in its way, a keeper that sends early is neither late for it nor put off by an early answer.
import { CONDITIONAL_JOBS } from "../jobs.ts";
import type { Witness } from "../witness.ts";
import { callsOf, isShortOfFunds } from "./ticks.ts";

/** The keeper first has to learn when blocks come. */
const WARM_UP_BLOCKS = 4;
const ROOMY_MAX_IN_FLIGHT = 64;

export function checkPunctuality(witness: Witness, startMs: number) {
  const { world, facts, firstFaultMs = Number.POSITIVE_INFINITY } = witness;
  const { blockMs, settings } = world;
  if (
    settings.max_in_flight !== ROOMY_MAX_IN_FLIGHT ||
    isShortOfFunds(witness) ||
    facts.ever("a limit was met")
  )
    return;
  const warmMs = startMs + WARM_UP_BLOCKS * blockMs;
  const undisturbed = (job: string) =>
    callsOf(witness, job).filter(({ timeMs }) => timeMs + blockMs < firstFaultMs);

  for (const { id, timeMs, tickMs } of settings.block_time === `${blockMs}ms` ? undisturbed("steady") : []) {
    if (tickMs > warmMs && timeMs - tickMs >= blockMs) {
      witness.fail("first block", `${id} landed ${timeMs - tickMs} ms after its tick`);
    }
  }
  for (const job of CONDITIONAL_JOBS) {
    const calls = undisturbed(job);
    for (const [index, { id, timeMs, tickMs, trueForMs, plan }] of calls.entries()) {
      const { periodSeconds, standbySeconds } = plan.jobs[job];
      const earlierMs = tickMs - periodSeconds * 1_000;
      const finalMs = (calls[index - 1]?.timeMs ?? startMs) + (settings.confirmations + 1) * blockMs;
      if (standbySeconds || earlierMs <= finalMs) continue;
      const itsBlockMs = earlierMs + ((timeMs - earlierMs) % blockMs);
      if (itsBlockMs >= timeMs - trueForMs) {
        witness.fail(
          "no needless skip",
          `the condition of ${job} was true in the block of the tick before ${id}`,
        );
      }
    }
  }
}
