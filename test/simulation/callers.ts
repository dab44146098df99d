import type { Platform } from "./platform.ts";
import type { Random } from "./random.ts";

const RETRY_MS = 5_000;

/** Strangers who emit events, a service that posts webhooks, and an operator who starts runs by hand. */
export function startCallers(platform: Platform, random: Random) {
  const { time, witness } = platform;
  let lastItem = 0;

  /** Asks again until the keeper has answered. */
  async function post(job: string, item: number) {
    const trigger = job === "manual" ? { kind: "manual" } : { kind: "webhook", body: `{"id":${item}}` };
    witness.note(`post ${job} ${item}`);
    let outcome: string | undefined;
    await platform.command(async (keeper) => {
      outcome = keeper.submit(job, `request-${item}`, trigger).outcome;
    });
    const isKnown = witness.accepted.some((request) => request.item === item);
    if (outcome === undefined) time.after(RETRY_MS, () => post(job, item));
    else if (outcome === "queued" && isKnown) witness.fail("runs once", `${job} queued ${item} twice`);
    else if (outcome !== "unknown_job" && !isKnown) witness.accepted.push({ job, item, atMs: time.nowMs() });
  }

  time.every(random.between(15_000, 40_000), () => {
    if (!platform.plan.jobs.listener) return;
    const count = random.pick([1, 1, 1, 4]);
    witness.note(`emit ${count} from ${lastItem + 1}`);
    platform.world.emit(lastItem + 1, count);
    lastItem += count;
  });
  for (const job of ["hooked", "manual"]) {
    time.every(random.between(15_000, 40_000), () => {
      if (!platform.plan.jobs[job]) return;
      const item = ++lastItem;
      void post(job, item);
      // A sender that missed the answer posts the same request again.
      if (job === "hooked" && random.chance(0.5))
        time.after(random.between(0, 40_000), () => post(job, item));
    });
  }
}
