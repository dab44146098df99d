import { z } from "zod";
import { BadInput } from "../core/bad-input.ts";
import { parseDuration } from "../core/duration.ts";
import { calendarSchedule, everySchedule, onceSchedule } from "../core/schedule.ts";
import type { JobSettings, TriggerSettings } from "../core/settings.ts";
import { DAY_MS, MINUTE_MS } from "../core/time.ts";
import { parseDeadline, parseInstant, parseTimeZone, UTC } from "../core/time-zone.ts";
import { isTable } from "./document.ts";
import { attempt, boolean, duration, integer, oneOf, refuse, table, textField } from "./fields.ts";
import { readHookSecret } from "./hook-secret.ts";
import { MAX_JOBS_PER_NETWORK } from "./limits.ts";

const DEFAULT_GRACE_MS = 10 * MINUTE_MS;
/** No later tick does an event's or a webhook's work, so its run waits much longer. */
const DEFAULT_QUEUED_GRACE_MS = DAY_MS;
/** Twice the events that fit in a large block. */
const DEFAULT_MAX_QUEUED = 2_000;
/** A pass reads one row for each waiting run. */
const MAX_QUEUED_RUNS = 20_000;

/** A name goes into URLs. It starts with a letter, so that it can never be a registry task's id. */
export const name = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "start the name with a letter, and use up to 64 letters, digits, - and _");

export const args = z.array(z.unknown()).describe("One value for each parameter of `call`.").default([]);

const timingKeys = {
  enabled: boolean.describe("Set it to false to keep the job paused, without removing it.").optional(),
  cron: textField((text) => text)
    .describe('Five fields, such as "0 9 * * 1-5", or "@daily". In UTC, unless the job has a timezone.')
    .optional(),
  at: textField((text) => text)
    .describe('The time of the job\'s only run, such as "2027-03-01T09:00".')
    .optional(),
  timezone: textField(parseTimeZone)
    .describe('The zone of cron, at and until, such as "America/New_York". By default UTC.')
    .optional(),
  until: textField((text) => text)
    .describe('No run starts after this time, or after this whole day, such as "2027-12-31".')
    .optional(),
  every: textField(readPeriod)
    .describe(
      'A period counted from the Unix epoch, such as "30s", or from the first block, such as "100 blocks".',
    )
    .optional(),
  grace: duration
    .describe(
      'How late a run may still be sent. By default "10m" or until the next tick, and "1d" in a job with `on`.',
    )
    .optional(),
  catch_up: boolean.describe("Also run the ticks that were missed.").optional(),
  standby: duration.describe("Act only once the condition has stayed true this long.").optional(),
  manual: boolean.describe("Let an operator start a run by hand, beside the job's own trigger.").optional(),
  max_queued: integer(1, MAX_QUEUED_RUNS)
    .describe("The most runs of events or webhooks that may wait. By default 2,000.")
    .optional(),
  skip_on_revert: boolean
    .describe("Take a revert in simulation as not due, and not as a failure.")
    .optional(),
};

export const revertIsFalse = boolean.describe("Take a revert as false, and not as a failure.").optional();

/** A chain's filter for `on = { event = … }`. `text` says it in words. */
export interface EventFilter {
  text: string;
}

type On<Event> = { trigger: TriggerSettings; event?: Event };

const onWord = oneOf(["block", "manual"]).transform(
  (word): On<never> => ({ trigger: word === "block" ? { kind: "block", period: 1 } : { kind: "manual" } }),
);

const onWebhook = table({
  webhook: textField(readHookSecret).describe("The secret that requests are signed with."),
}).transform(({ webhook }): On<never> => ({ trigger: { kind: "webhook", secret: webhook } }));

/** The keys that jobs have on every chain. `event` reads the chain's own `on = { event = … }` table. */
export function triggerKeys<Event extends EventFilter>(event: z.ZodType<Event>) {
  const onEvent = event.transform(
    (filter): On<Event> => ({ trigger: { kind: "event", text: filter.text }, event: filter }),
  );
  // The form is chosen first, so that an error is about the form that was meant.
  const on = z
    .unknown()
    .meta({ type: ["string", "object"] })
    .transform((value, context): On<Event> => {
      const form = !isTable(value) ? onWord : "webhook" in value ? onWebhook : onEvent;
      const { data, error } = form.safeParse(value);
      for (const issue of error?.issues ?? [])
        context.issues.push({ ...issue, input: undefined } as z.core.$ZodRawIssue);
      return data ?? z.NEVER;
    });
  return {
    ...timingKeys,
    signer: name
      .describe("Which of the network's signers sends it. By default the network's own key.")
      .optional(),
    on: on.describe('"block", "manual", { event = "…" } or { webhook = "…" }.').optional(),
  };
}

type Timing<Event> = z.output<z.ZodObject<typeof timingKeys>> & { on?: On<Event> };

/** Reads when a job runs. `event` is the chain's own filter, for a job that events trigger. */
export function readTiming<Event>(
  job: Timing<Event>,
  conditional: boolean,
  context: z.RefinementCtx,
): Omit<JobSettings, "name" | "code"> & { event?: Event } {
  const [first, second] = (["cron", "every", "at", "on"] as const).filter((key) => job[key] !== undefined);
  if (second) {
    const what = second === "on" ? "trigger" : "schedule";
    refuse(context, [second], `a job has one ${what}. Remove either ${first} or ${second}`);
  }
  const { schedule, untilMs } = readCalendar(job, context);
  const trigger = schedule ? ({ kind: "schedule", schedule } as const) : (job.every ?? job.on?.trigger);
  if (!trigger) return refuse(context, [], 'it has no schedule. Add cron = "0 9 * * *" or every = "30s"');

  const isQueue = trigger.kind !== "schedule" && trigger.kind !== "block";
  if (job.standby && !conditional) {
    refuse(
      context,
      ["standby"],
      "a job with no condition would run on both deployments. Add `when`, or remove standby",
    );
  } else if (job.standby && isQueue) {
    refuse(context, ["standby"], "only a job that checks again and again can stand by. Remove standby");
  }
  if (job.catch_up && trigger.kind !== "schedule") {
    refuse(
      context,
      ["catch_up"],
      "only a job with a period in time or a cron has ticks to catch up. Remove catch_up",
    );
  }
  return {
    trigger,
    event: job.on?.event,
    enabled: job.enabled,
    untilMs,
    manual: trigger.kind === "manual" || (job.manual ?? false),
    graceMs: job.grace ?? (isQueue ? DEFAULT_QUEUED_GRACE_MS : DEFAULT_GRACE_MS),
    catchUp: job.catch_up ?? false,
    maxQueued: job.max_queued ?? DEFAULT_MAX_QUEUED,
    standbyMs: job.standby,
    skipOnRevert: job.skip_on_revert ?? false,
  };
}

/** Reads the keys that depend on the job's time zone. */
function readCalendar({ cron, at, until, timezone }: Timing<unknown>, context: z.RefinementCtx) {
  const read = <Value>(key: string, text: string | undefined, parse: (text: string) => Value) =>
    text === undefined ? undefined : attempt(context, [key], () => parse(text));
  if (timezone && (cron ?? at ?? until) === undefined) {
    refuse(context, ["timezone"], "only cron, at and until have a time zone. Use cron, or remove timezone");
  }
  const calendar = read("cron", cron, (text) => calendarSchedule(text, timezone));
  const zone = calendar?.zone ?? timezone ?? UTC;
  const untilMs = read("until", until, (text) => parseDeadline(text, zone));
  const once = read("at", at, (text) => {
    const atMs = parseInstant(text, zone);
    if (typeof untilMs === "number" && untilMs < atMs)
      throw new BadInput("it is after until, so it never runs");
    return onceSchedule(atMs);
  });
  return { schedule: calendar ?? once, untilMs };
}

function readPeriod(text: string): TriggerSettings {
  const [, count] = /^([\d_,]+)\s*(?:block|round)s?$/i.exec(text) ?? [];
  if (count === undefined) return { kind: "schedule", schedule: everySchedule(parseDuration(text)) };
  const period = Number(count.replace(/[_,]/g, ""));
  if (period >= 1 && period <= 2 ** 32) return { kind: "block", period };
  throw new BadInput('write a whole number of blocks or rounds above zero, such as "100 blocks"');
}

/** `[networks.NAME.jobs.JOB]` tables, as a list. They are counted before any is read. */
export function jobsOf<Job extends object>(job: z.ZodType<Job>) {
  const counted = (jobs: unknown, context: z.RefinementCtx) =>
    isTable(jobs) && Object.keys(jobs).length > MAX_JOBS_PER_NETWORK
      ? refuse(context, [], `a key has at most ${MAX_JOBS_PER_NETWORK} jobs. Split them between signers`)
      : jobs;
  return z
    .preprocess(counted, z.record(name, job))
    .transform((jobs) => Object.entries(jobs).map(([name, rest]) => ({ name, ...rest })))
    .describe("Calls that the operator schedules and pays for, by name.")
    .optional();
}
