// Each event, webhook and run by hand is answered once, or is recorded.
import { QUEUED_JOBS } from "../jobs.ts";
import type { Platform } from "../platform.ts";
import type { Witness } from "../witness.ts";
import { endsARun } from "./ticks.ts";

/** The first request from before `untilMs` that has neither an answer nor a record. */
export function unansweredRequest({ witness, plan }: Platform, untilMs: number): string | undefined {
  for (const job of QUEUED_JOBS.filter((name) => plan.jobs[name])) {
    const answered = answersOf(witness, job).map(({ item }) => item);
    const records = witness.records.filter((record) => record.job === job && endsARun(record));
    const droppedAtMs = records.findLast(({ reason }) => /the job left the config/.test(reason))?.atMs ?? 0;
    // With no first block in its config, a job starts at whichever head it first sees.
    const hasFixedStart = job !== "listener" || (plan.jobs[job].fromStart && !witness.facts.ever("deploy"));
    const firstItem = hasFixedStart ? 0 : Math.min(...answered);
    const open = requestsOf(witness, job)
      .filter(({ item, atMs }) => atMs < untilMs && atMs > droppedAtMs && item >= firstItem)
      .filter(({ item }) => !answered.includes(item) && !isExcused(witness, job, item));
    // One record stands for all the events that a full queue turned away.
    const turnedAway = records.map(({ reason }) => Number(/^(\d+) events/.exec(reason)?.[1] ?? 0));
    const recorded = turnedAway.reduce(
      (a, b) => a + b,
      new Set(records.flatMap(({ run }) => run ?? [])).size,
    );
    const isBetweenConfigs = job === "listener" && witness.facts.ever("job removed: listener");
    if (open.length > recorded && !isBetweenConfigs) {
      return `${job} has not answered ${open.map(({ item }) => item)}, and has ${recorded} records`;
    }
  }
  return undefined;
}

export function checkAnswers(witness: Witness) {
  for (const job of QUEUED_JOBS) {
    for (const [item, [first, second]] of Map.groupBy(answersOf(witness, job), (answer) => answer.item)) {
      const event = job === "listener" ? [`event ${item}`] : [];
      if (second)
        witness.fail("answered once", `${job} answered ${item} in ${first.id} and ${second.id}`, [
          ...event,
          ...txIdsFor(witness, job, item),
        ]);
      if (job === "listener" && !witness.world.events().some((each) => each.item === item)) {
        witness.fail("answered once", `${first.id} answers the event ${item}, which a reorg undid`, event);
      }
    }
  }
}

function requestsOf(witness: Witness, job: string) {
  return job === "listener"
    ? witness.world.events()
    : witness.accepted.filter((request) => request.job === job);
}

function answersOf({ world, signings }: Witness, job: string) {
  return world
    .landings()
    .filter(({ succeeded, purpose }) => succeeded && purpose.job === job)
    .map(({ id }) => ({ id, item: itemOf(signings.get(id)) }));
}

/** A run by hand has no arguments, so only its key says which request it answers. */
function itemOf({ purpose, key }) {
  return purpose?.item ?? Number(key.split("-").at(-1));
}

/** Every transaction that was signed to answer one request. */
function txIdsFor({ signings }: Witness, job: string, item: number) {
  return [...signings]
    .filter(([, signing]) => signing.task === job && itemOf(signing) === item)
    .map(([id]) => id);
}

function isExcused(witness: Witness, job: string, item: number) {
  return witness.excuses.use("no tick lost", [
    ...txIdsFor(witness, job, item),
    job === "listener" && `event ${item}`,
  ]);
}
