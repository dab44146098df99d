// Once the faults have stopped, all due work must get done, and the keeper must say that it is well.
import { minBalanceOf, signersOf } from "../plan.ts";
import type { Platform } from "../platform.ts";
import type { SignerObject } from "../signer-object.ts";
import { unaccountedHeight } from "./heights.ts";
import { unansweredRequest } from "./requests.ts";
import { unaccountedTick } from "./ticks.ts";

export const UNSWEPT = "the surplus is not swept";

interface Owed {
  check: string;
  detail: string;
}

/** The first thing that is still owed from before `calmMs`, or that has not got going since. */
export function owedSince(platform: Platform, calmMs: number): Owed | undefined {
  const owed = (check: string, detail?: string) => detail && { check, detail };
  return (
    owed("all work finishes", unfinished(platform, calmMs)) ??
    owed("no tick lost", unaccountedTick(platform, calmMs)) ??
    owed("no tick lost", unaccountedHeight(platform)) ??
    owed("no tick lost", unansweredRequest(platform, calmMs)) ??
    owed("handled once", platform.plan.jobs.coded && platform.code.unhandled(calmMs)) ??
    owed("health recovers", platform.objects.map((object) => unwell(platform, object)).find(Boolean))
  );
}

function unfinished(platform: Platform, calmMs: number): string | undefined {
  const { world, witness, plan } = platform;
  if (platform.objects.length < signersOf(plan).length) return "a deploy has not reached every object";
  const flight = witness.flights.find(({ signedAtMs }) => signedAtMs < calmMs);
  if (flight) return `the flight ${flight.id} has not ended`;
  const [alert] =
    [...witness.undelivered].find(([, { atMs, signer }]) => atMs < calmMs && !witness.retired.has(signer)) ??
    [];
  if (alert) return `the alert ${alert} has not been delivered`;

  // One node's refusal binds no other, so the keeper must follow a refused transaction until it cannot land.
  const isDropped = (id: string) =>
    witness.records.some(({ event, run }) => event === "dropped" && run === witness.signings.get(id).key);
  const unnoticed = world.landings().find(({ id }) => witness.slandered.has(id) && !isDropped(id));
  if (unnoticed) return `${unnoticed.id} was refused, then landed, and was never recorded as executed`;

  const recent = world.landings().filter(({ succeeded, timeMs }) => succeeded && timeMs >= calmMs);
  const { dated, ...lasting } = plan.jobs;
  // The run goes on until a tick that the calendar lacks would have landed.
  const endsMs = dated && dated.calendar.lastMs + dated.periodSeconds * 1_000 + 3 * world.blockMs;
  if (platform.time.nowMs() < endsMs) return "the calendar has not ended";
  const idle = Object.keys(lasting).find((job) => !recent.some(({ purpose }) => purpose.job === job));
  if (idle) return `${idle} has not run`;
  const surplus = world.spendable(world.keys[plan.key].address) - world.reserve;
  const isSwept = plan.sweepTo === undefined || surplus < world.reserve / 5n;
  const waiting = platform.objects.map(({ part }) => world.unfinished(part, calmMs)).find(Boolean);
  return waiting ?? (isSwept ? undefined : UNSWEPT);
}

function unwell(
  { time, witness, world }: Platform,
  { instance, signer, part: plan }: SignerObject,
): string | undefined {
  const isLow = world.spendable(world.keys[plan.key].address) < minBalanceOf(world);
  // Events go on after the storm, and a short queue can overflow too often for its alert to end.
  const isOverflowing = (task?: string) =>
    witness.records.some(
      ({ job, reason, atMs }) =>
        job === task && reason?.includes("max_queued") && atMs >= time.nowMs() - 60_000,
    );
  const isStillTrue = ({ kind, task }) =>
    ["short_runway", "relay_unused"].includes(kind) ||
    (kind === "low_balance" && isLow) ||
    (kind === "missed_tick" && isOverflowing(task));
  const alerts = witness.alerts.filter((alert) => alert.signer === signer);
  const latest = new Map(alerts.map((alert) => [`${alert.kind} ${alert.task}`, alert]));
  const open = [...latest.values()].find((alert) => alert.status === "problem" && !isStillTrue(alert));
  if (open) return `no recovery has followed the alert ${open.kind}: ${open.text}`;

  const { causes, warnings, service, troubled } = instance.keeper.report();
  const problem = causes[0] ?? warnings.find((warning) => !isStillTrue(warning));
  if (problem) return `the report still says: ${problem.text}`;
  const tasks = Object.values(troubled).flatMap((views) => views.map(({ id, state }) => `${id} is ${state}`));
  return service === "served" ? undefined : `the service is ${service}: ${tasks}`;
}
