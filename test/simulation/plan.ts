import { stringify } from "smol-toml";
import { loadConfig } from "../../keeper/config/load.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import type { Random } from "./random.ts";
import type { World } from "./world.ts";

export const NETWORK = "simulated";
export const WEBHOOK = "http://alerts.test/s3cret-webhook-path";
export const NODE_TOKEN = "s3cret-node-token";
export const NODE_PATH = "/s3cret-node-path-0123456789abcdef";

export const HOOK_SECRET = `whsec_${btoa("s3cret-hook-0123456789abcdef0123")}`;

export const CONDITIONAL_JOBS = ["guarded", "upkeep", "resolver"];
/** Events, webhooks and an operator's requests start these jobs' runs. */
export const QUEUED_JOBS = ["listener", "hooked", "manual"];
/** Each run of these makes two calls, in order. Those of `coded` are decided by code. */
export const TWO_CALL_JOBS = ["pair", "coded"];
/**
 * `backlog` catches up, `payer` sends coin with its call, only the target of `moody` ever refuses, and no pool takes
 * the transaction of `oversized`.
 */
export const JOBS = [
  ...["steady", "backlog", "moody", "payer", "oversized"],
  ...CONDITIONAL_JOBS,
  ...QUEUED_JOBS,
  ...TWO_CALL_JOBS,
];

export interface JobPlan {
  periodSeconds?: number;
  /** Whether the period is written as a cron expression. */
  isCron?: boolean;
  graceSeconds?: number;
  standbySeconds?: number;
  /** Whether events are read from the chain's first block. */
  fromStart?: boolean;
  /** Each job has two contracts that it could call. */
  target: number;
}

/** What the operator has deployed. */
export interface Plan {
  jobs: Record<string, JobPlan>;
  /** Which of two accounts the sweep pays. */
  sweepTo?: number;
  hasRegistry: boolean;
  key: number;
  nodes: number;
  requestBudget: number;
  isCapped: boolean;
}

export function firstPlan(random: Random, world: World, { nearMidnight = false }): Plan {
  const jobs = Array.from({ length: random.between(0, 3) }, () => random.pick(world.jobs));
  return {
    jobs: Object.fromEntries(jobs.map((job) => [job, jobPlan(job, random, world)])),
    sweepTo: random.chance(0.5) ? 0 : undefined,
    hasRegistry: jobs.length === 0 || random.chance(0.3),
    key: 0,
    nodes: random.between(1, 2),
    requestBudget: random.pick([45, 45, world.leastBudget]),
    isCapped: random.chance(nearMidnight ? 0.6 : 0.12),
  };
}

/** Its period and its grace leave the chain time to run every tick, so a keeper with no fault has no reason to miss one. */
function jobPlan(job: string, random: Random, { blockMs, settings }: World): JobPlan {
  if (QUEUED_JOBS.includes(job)) {
    const graceSeconds = random.chance(0.25) ? 20 + 3 * Math.ceil(blockMs / 1_000) : undefined;
    return { graceSeconds, fromStart: (job === "listener" && random.chance(0.6)) || undefined, target: 0 };
  }
  // A second call waits until the first is final.
  const blocksNeeded = TWO_CALL_JOBS.includes(job) ? 4 + (settings.confirmations ?? 0) : 2;
  const periods = [10, 20, 30, 30, 60, 60].filter((seconds) => seconds * 1_000 > blocksNeeded * blockMs);
  const periodSeconds = random.pick(periods) ?? 120;
  // A condition is not checked until the last call is final, which could leave no time of a short grace.
  const waitsLong =
    CONDITIONAL_JOBS.includes(job) && (settings.confirmations + 2) * blockMs >= periodSeconds * 1_000;
  return {
    periodSeconds,
    isCron: (periodSeconds >= 60 && random.chance(0.6)) || undefined,
    graceSeconds: random.chance(0.25) && !waitsLong ? 2 * Math.ceil(blockMs / 1_000) + 4 : undefined,
    standbySeconds: CONDITIONAL_JOBS.includes(job) && random.chance(0.25) ? 15 : undefined,
    target: 0,
  };
}

/** One edit, such as an operator deploys while transactions are in the air. */
export function changedPlan(old: Plan, random: Random, world: World): Plan {
  const plan = structuredClone(old);
  const job = random.pick([...Object.keys(plan.jobs), random.pick(world.jobs)]);
  random.pick([
    () => {
      if (plan.jobs[job]) delete plan.jobs[job];
      else plan.jobs[job] = jobPlan(job, random, world);
    },
    () => {
      for (const each of Object.values(plan.jobs)) each.target = 1 - each.target;
    },
    () => {
      plan.jobs[job] = { ...jobPlan(job, random, world), target: plan.jobs[job]?.target ?? 0 };
    },
    () => Object.assign(plan, { sweepTo: random.pick([0, 1, undefined]) }),
    () => Object.assign(plan, { hasRegistry: !plan.hasRegistry }),
    () => Object.assign(plan, { key: 1 - plan.key }),
    () => Object.assign(plan, { nodes: 3 - plan.nodes }),
  ])();
  return plan;
}

/** What a plan makes use of, for the summary of a batch. */
export function featuresOf({ jobs, hasRegistry, sweepTo, isCapped }: Plan): string[] {
  const used = { registry: hasRegistry, sweep: sweepTo !== undefined, caps: isCapped };
  return [...Object.keys(jobs).map((job) => `job ${job}`), ...Object.keys(used).filter((name) => used[name])];
}

/** Through the real loader, from text. */
export function configOf(plan: Plan, world: World) {
  const { coin, reserve, dailySpend, sweepAccounts, keys } = world;
  const jobs = Object.entries(plan.jobs).map(([name, job]) => [name, jobTable(name, job, world)]);
  const network = {
    ...world.settings,
    rpc: Array.from({ length: plan.nodes }, (_, node) => ({
      url: `http://node${node}.test${referenceTo("NODE_PATH")}`,
      token: referenceTo("NODE_TOKEN"),
    })),
    key: referenceTo("KEY"),
    registry: plan.hasRegistry ? world.registry : undefined,
    request_budget: plan.requestBudget,
    min_balance: coin(minBalanceOf(world)),
    daily_spend: plan.isCapped ? coin(dailySpend) : undefined,
    sweep:
      plan.sweepTo === undefined
        ? undefined
        : { to: sweepAccounts[plan.sweepTo], above: coin(reserve / 10n), reserve: coin(reserve) },
    jobs: Object.fromEntries(jobs),
  };
  const toml = stringify({ alerts: { webhook: referenceTo("WEBHOOK") }, networks: { [NETWORK]: network } });
  return loadConfig(toml, { KEY: keys[plan.key].secret, NODE_PATH, NODE_TOKEN, WEBHOOK, HOOK_SECRET });
}

export function minBalanceOf({ float }: World) {
  return float / 10n;
}

function jobTable(name: string, job: JobPlan, world: World) {
  const { graceSeconds, standbySeconds, target } = job;
  return {
    ...triggerOf(name, job, world),
    ...world.actionOf(name, target),
    catch_up: name === "backlog" || undefined,
    grace: graceSeconds && `${graceSeconds}s`,
    standby: standbySeconds && `${standbySeconds}s`,
  };
}

function triggerOf(name: string, { periodSeconds, isCron, fromStart }: JobPlan, world: World) {
  if (name === "listener") return { on: world.eventFilter(fromStart) };
  if (name === "hooked") return { on: { webhook: referenceTo("HOOK_SECRET") } };
  if (name === "manual") return { on: "manual" };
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

/** The number that one of a run's two calls carries. */
export function argumentOf(item: number, step: number) {
  return 2 * item + step;
}

/** What the number in a job's call stands for. */
export function meaningOf(job: string, argument: number) {
  return TWO_CALL_JOBS.includes(job) ? { item: argument >> 1, step: argument % 2 } : { item: argument };
}
