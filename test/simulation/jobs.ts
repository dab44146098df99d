// The jobs that an operator can have. Each name stands for one kind, so a check knows a job by its name.
import { referenceTo } from "../../keeper/config/variables.ts";
import { type Calendar, pickCalendar } from "./calendars.ts";
import type { Random } from "./random.ts";
import type { World } from "./world.ts";

/** The contract of `polled` has no view, and reverts until it is due. */
export const CONDITIONAL_JOBS = ["guarded", "upkeep", "resolver", "polled"];
/** The body of `hooked` fills an argument, and that of `wage` the amount of a transfer. */
export const WEBHOOK_JOBS = ["hooked", "wage"];
/** Events, webhooks and an operator's requests start these jobs' runs. */
export const QUEUED_JOBS = ["listener", ...WEBHOOK_JOBS, "manual"];
/** Each run of these makes two calls, in order. Those of `coded` are decided by code. */
export const TWO_CALL_JOBS = ["pair", "coded"];
/**
 * `backlog` catches up, `dated` follows a calendar, and `counted` ticks in blocks. `payer` sends coin, and `renewer`
 * has a payment as its argument. Only the target of `moody` ever refuses, and no pool takes a call of `oversized`.
 */
export const JOBS = [
  ...["steady", "backlog", "dated", "counted", "moody", "payer", "renewer", "oversized"],
  ...CONDITIONAL_JOBS,
  ...QUEUED_JOBS,
  ...TWO_CALL_JOBS,
];

export interface JobPlan {
  periodSeconds?: number;
  /** Whether the period is written as a cron expression. */
  isCron?: boolean;
  calendar?: Calendar;
  periodBlocks?: number;
  graceSeconds?: number;
  standbySeconds?: number;
  /** Whether events are read from the chain's first block. */
  fromStart?: boolean;
  /** Whether `checkLog` decides the answer to each event, on a chain that has it. */
  checksLog?: boolean;
  maxQueued?: number;
  /** Whether `daily_amount` has room for only two wages. */
  isLimited?: boolean;
  /** By default, the network's own key signs. */
  signer?: "second";
  via?: "Safe";
  /** Each job has two contracts that it could call. */
  target: number;
}

export function jobPlan(job: string, random: Random, world: World): JobPlan {
  // The Safe holds no coin. It matters most to a call that fails, because it hides the failure.
  const suitsSafe = world.safe && !["payer", "wage", "oversized"].includes(job);
  const isViaSafe = suitsSafe && random.chance(["moody", "polled"].includes(job) ? 0.4 : 0.1);
  return { ...timingOf(job, random, world), via: isViaSafe ? "Safe" : undefined };
}

/** Its period and its grace leave the chain time to run every tick, so a keeper with no fault has no reason to miss one. */
function timingOf(job: string, random: Random, world: World): JobPlan {
  const { blockMs, settings } = world;
  if (QUEUED_JOBS.includes(job)) return queuedJobPlan(job, random, world);
  // A second call waits until the first is final.
  const blocksNeeded = TWO_CALL_JOBS.includes(job) ? 4 + (settings.confirmations ?? 0) : 2;
  const periods = [10, 20, 30, 30, 60, 60].filter((seconds) => seconds * 1_000 > blocksNeeded * blockMs);
  const periodSeconds = random.pick(periods) ?? 120;
  if (job === "dated") {
    const calendar = pickCalendar(random, world.nowMs(), periodSeconds);
    return { periodSeconds: calendar.periodSeconds, calendar, target: 0 };
  }
  if (job === "counted") {
    const isEveryBlock = blockMs >= 12_000 && random.chance(0.5);
    return {
      periodBlocks: isEveryBlock ? 1 : Math.max(4, Math.ceil((periodSeconds * 500) / blockMs)),
      target: 0,
    };
  }
  // A condition is not checked until the last call is final, which could leave no time of a short grace.
  const isConditional = CONDITIONAL_JOBS.includes(job);
  const waitsLong = isConditional && (settings.confirmations + 2) * blockMs >= periodSeconds * 1_000;
  return {
    periodSeconds,
    isCron: (periodSeconds >= 60 && random.chance(0.6)) || undefined,
    graceSeconds: random.chance(0.25) && !waitsLong ? 2 * Math.ceil(blockMs / 1_000) + 4 : undefined,
    standbySeconds: isConditional && job !== "polled" && random.chance(0.25) ? 15 : undefined,
    target: 0,
  };
}

function queuedJobPlan(job: string, random: Random, { blockMs, settings }: World): JobPlan {
  // A short queue must still keep up with its callers.
  const isQuick = ((settings.confirmations ?? 0) + 2) * blockMs <= 16_000;
  const sometimes = (probability: number, value: unknown = true) =>
    random.chance(probability) ? value : undefined;
  if (job === "wage") return { isLimited: sometimes(0.5), target: 0 };
  return {
    graceSeconds: sometimes(0.25, 20 + 3 * Math.ceil(blockMs / 1_000)),
    maxQueued: sometimes(isQuick ? 0.25 : 0, 2),
    ...(job === "listener" && { fromStart: sometimes(0.6), checksLog: sometimes(0.3) }),
    target: 0,
  };
}

/** Whether the job's schedule has a tick at this time. */
export function ticksAt({ periodSeconds, calendar }: JobPlan, timeMs: number) {
  const isWithin = !calendar || (calendar.firstMs <= timeMs && timeMs <= calendar.lastMs);
  return isWithin && timeMs % (periodSeconds * 1_000) === 0;
}

export function jobTable(name: string, job: JobPlan, world: World) {
  const { graceSeconds, standbySeconds, maxQueued } = job;
  return {
    ...triggerOf(name, job, world),
    ...world.actionOf(name, job),
    catch_up: name === "backlog" || undefined,
    skip_on_revert: name === "polled" || undefined,
    grace: graceSeconds && `${graceSeconds}s`,
    standby: standbySeconds && `${standbySeconds}s`,
    max_queued: maxQueued,
    signer: job.signer,
    via: job.via && { safe: world.safe },
  };
}

function triggerOf(name: string, job: JobPlan, world: World) {
  const { periodSeconds, periodBlocks, calendar, isCron, fromStart } = job;
  if (name === "listener") return { on: world.eventFilter(fromStart) };
  if (WEBHOOK_JOBS.includes(name)) return { on: { webhook: referenceTo("HOOK_SECRET") } };
  if (name === "manual") return { on: "manual" };
  if (calendar) return calendar.keys;
  if (periodBlocks) return periodBlocks === 1 ? { on: "block" } : { every: `${periodBlocks} blocks` };
  return isCron ? { cron: `*/${periodSeconds / 60} * * * *` } : { every: `${periodSeconds}s` };
}

/** The keys of an action that both chains write alike. `call` is the signature of a function that takes a number. */
export function answeringAction(job: string, to: unknown, call: string) {
  return {
    listener: { to, call, args: ["{event.0}"] },
    hooked: { to, call, args: ["{body.id}"] },
    pair: { calls: [0, 1].map((step) => ({ to, call, args: [argumentOf(0, step)] })) },
    coded: { run: "jobs/coded.ts", allow: [{ to, call }] },
  }[job];
}

/** In base units. Each wage is this much more than its request's number, by which the chain's copy is known. */
export const BASE_WAGE = 1_000n;
export const MAX_WAGE = 1_400n;
export const LIMITED_DAILY_AMOUNT = 2n * MAX_WAGE;

export function wageAction(to: string, { isLimited }: JobPlan, { coin }: World) {
  const dailyAmount = isLimited ? LIMITED_DAILY_AMOUNT : 1_000n * MAX_WAGE;
  return {
    transfer: { to, amount: "{body.amount}", max_amount: coin(MAX_WAGE), daily_amount: coin(dailyAmount) },
  };
}

export function wagePurpose(target: number, amount: bigint) {
  return amount > BASE_WAGE && amount <= MAX_WAGE
    ? { job: "wage", target, item: Number(amount - BASE_WAGE) }
    : "unknown";
}

/** The number that one of a run's two calls carries. */
export function argumentOf(item: number, step: number) {
  return 2 * item + step;
}

/** What the number in a job's call stands for. */
export function meaningOf(job: string, argument: number) {
  return TWO_CALL_JOBS.includes(job) ? { item: argument >> 1, step: argument % 2 } : { item: argument };
}
