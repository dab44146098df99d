import type { EventFeed, EventGap } from "../ports/jobs.ts";
import type { RunQueue } from "../ports/store.ts";
import type { Clock } from "../time.ts";
import type { Job } from "./job.ts";
import { runsInWords } from "./run-log.ts";

/** Reads the feed into the jobs' queues. Returns the events that will never become runs. */
export async function queueEvents(
  feed: EventFeed | undefined,
  jobs: Map<string, Job>,
  queue: RunQueue,
  clock: Clock,
): Promise<EventGap[]> {
  // A job that awaits its handover has no room, because its former signer's cursor says where to read on.
  const roomFor = (name: string) => {
    const job = jobs.get(name);
    return job && !job.isAwaited ? job.settings.maxQueued - queue.waiting(name).length : 0;
  };
  const { runs = [], gaps = [] } = (await feed?.read(roomFor)) ?? {};
  const overflows = [...Map.groupBy(runs, ({ job }) => job)].flatMap(([job, ofJob]): EventGap[] => {
    const { maxQueued = 0, untilMs = Number.POSITIVE_INFINITY } = jobs.get(job)?.settings ?? {};
    const limits = { nowMs: clock.nowMs(), maxQueued };
    const refused = ofJob.filter((run) => run.dueMs <= untilMs && queue.add(run, limits) === "full");
    const [first, last] = [refused[0], refused.at(-1)];
    if (!first || !last) return [];
    const reason = `${refused.length} events, ${runsInWords({ first, last })}: its queue held max_queued, ${maxQueued}`;
    return [{ job, outcome: "dropped", reason }];
  });
  return [...gaps, ...overflows];
}
