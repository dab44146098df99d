// A job that the operator has paused signs nothing, whichever signer has it.
import type { Platform } from "../platform.ts";
import type { Witness } from "../witness.ts";

export async function setPaused(platform: Platform, job: string, isPaused: boolean) {
  const { witness, plan } = platform;
  if (!plan.jobs[job]) return;
  witness.note(`  ${isPaused ? "pause" : "resume"} ${job}`);
  const earlier = witness.pauses.get(job);
  const order = { isPaused, isAnswered: false, openRequests: earlier?.openRequests ?? new Set() };
  // Two requests that overlap may be served in either order, so the answer to the second proves nothing.
  const overlaps = order.openRequests.size > 0;
  order.openRequests.add(order);
  witness.pauses.set(job, order);
  const answer = await platform.objectOf(job).command((keeper) => keeper.setPaused(job, isPaused));
  order.openRequests.delete(order);
  order.isAnswered = answer?.outcome === "done" && !overlaps;
}

/** A crash can lose an order, so once the storm is over the operator repeats those that got no answer. */
export function resumeJobs(platform: Platform) {
  for (const [job, { isPaused, isAnswered }] of platform.witness.pauses) {
    if (isPaused || !isAnswered) void setPaused(platform, job, false);
  }
}

export function checkNotPaused(witness: Witness, job: string, txId: string) {
  const order = witness.pauses.get(job);
  // A job that leaves the config loses its pause.
  if (order?.isPaused && order.isAnswered && !witness.facts.ever(`job removed: ${job}`))
    witness.fail("paused", `${txId} was signed for ${job} while it was paused`);
}
