import { BASE_WAGE, MAX_WAGE, WEBHOOK_JOBS } from "./jobs.ts";
import type { Platform } from "./platform.ts";
import type { Random } from "./random.ts";

const RETRY_MS = 5_000;

/** Strangers who emit events, a service that posts webhooks, and an operator who starts runs by hand. */
export function startCallers(platform: Platform, random: Random) {
  const { time, witness } = platform;
  let lastItem = 0;

  /** Asks again until the keeper has taken the request, or has said that it never will. */
  async function post(job: string, item: number, amount = BASE_WAGE + BigInt(item)) {
    const body = `{"id":${item},"amount":${amount}}`;
    const trigger = job === "manual" ? { kind: "manual" } : { kind: "webhook", body };
    witness.note(`post ${job} ${item}`);
    const submit = (keeper) => keeper.submit(job, `request-${item}`, trigger);
    const { outcome } = (await platform.objectOf(job).command(submit)) ?? {};
    const isKnown = witness.accepted.some((request) => request.item === item);
    if (outcome === "unknown_job") return;
    if (outcome === undefined || outcome === "full") time.after(RETRY_MS, () => post(job, item, amount));
    else if (amount > MAX_WAGE !== (outcome === "misfit"))
      witness.fail("max_amount", `${body} was ${outcome}`);
    // A signer that has yet to take a job over knows none of its keys. The chain shows whether the repeat then runs.
    else if (outcome === "queued" && isKnown && platform.everyObject.size === 1)
      witness.fail("runs once", `${job} queued ${item} twice`);
    else if (outcome !== "misfit" && !isKnown) witness.accepted.push({ job, item, atMs: time.nowMs() });
  }

  time.every(random.between(15_000, 40_000), () => {
    if (!platform.plan.jobs.listener) return;
    const count = random.pick([1, 1, 1, 4]);
    witness.note(`emit ${count} from ${lastItem + 1}`);
    platform.world.emit(lastItem + 1, count);
    lastItem += count;
  });
  for (const job of [...WEBHOOK_JOBS, "manual"]) {
    time.every(random.between(15_000, 40_000), () => {
      if (!platform.plan.jobs[job]) return;
      const item = ++lastItem;
      if (job === "wage" && random.chance(0.2)) void post(job, ++lastItem, MAX_WAGE + 1n);
      void post(job, item);
      // A sender that missed the answer posts the same request again.
      if (job !== "manual" && random.chance(0.5))
        time.after(random.between(0, 40_000), () => post(job, item));
    });
  }
}
