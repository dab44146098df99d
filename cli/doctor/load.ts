// An estimate of a day's work, and of what it uses of Cloudflare's quotas.
import type { NetworkConfig } from "../../keeper/config/types.ts";
import type { Schedule } from "../../keeper/core/settings.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../keeper/core/time.ts";
import { NEARLY_SPENT } from "../../worker/src/dashboard/quotas.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import { isPrivate } from "./reach.ts";

/** A day's work. */
export interface Load {
  /** Passes that look for work, or send it. */
  passes: number;
  /** Moments at which something is sent. */
  sends: number;
  /** Those of the sends that are settled in the pass of the next, and so need no passes of their own. */
  settledByNext?: number;
  /** Transactions. */
  runs: number;
  /** Conditions that are checked, and views of a registry that are read. */
  checks?: number;
  /** Times that a job's code is run. */
  codeRuns?: number;
}

export interface Ticking {
  schedule: Schedule;
  /** A condition is taken to stay false. */
  hasCondition: boolean;
  /** Code is taken to send a call at every tick. */
  hasCode?: boolean;
}

/** A day's use of what Cloudflare meters. */
export interface Use {
  requests: number;
  rows: number;
}

/** How a chain's ticks are served. */
export interface Rhythm {
  /** Whether the keeper can foresee a tick's block. If not, a tick takes a second pass to find it. */
  hasSlots: boolean;
  /** Whether a false condition is checked before its block, and again on it. */
  checksEarly: boolean;
  /** A send that the next follows within this long is settled in the next one's pass. */
  putsOffMs: number;
}

const NO_RHYTHM: Rhythm = { hasSlots: false, checksEarly: false, putsOffMs: 0 };
/** A pass writes the alarm and the shared state, and the lease if its object has slept. */
const ROWS_PER_PASS = 2.75;
/** The flights of one moment are stored together before they are sent, and share a row of history. */
const ROWS_PER_SEND = 2;
/** A job's storage is written with its decision, and again when its run ends. */
const ROWS_PER_CODE_RUN = 2;
const DAYS_PER_MONTH = 31;

const QUOTAS = [
  {
    key: "requests",
    name: "Durable Object requests",
    freeDaily: 100_000,
    paidMonthly: 1_000_000,
    dollarsPerMillion: 0.15,
  },
  { key: "rows", name: "rows written", freeDaily: 100_000, paidMonthly: 50_000_000, dollarsPerMillion: 1 },
] as const;
const PAID_PLAN_DOLLARS = 5;

/** The next day's load. Ticks that fall together share their passes. */
export function scheduledLoad(tasks: Ticking[], { hasSlots, checksEarly, putsOffMs } = NO_RHYTHM): Load {
  const ticksOf = tickLister();
  const momentsOf = (some: Ticking[]) => [
    ...new Set([...new Set(some.map(({ schedule }) => ticksOf(schedule)))].flat()),
  ];
  const moments = (some: Ticking[]) => momentsOf(some).length;
  const ticks = (some: Ticking[]) => some.reduce((sum, { schedule }) => sum + ticksOf(schedule).length, 0);
  const sending = tasks.filter(({ hasCondition }) => !hasCondition);
  const coded = tasks.filter(({ hasCode }) => hasCode);
  const checkedTwice = checksEarly ? tasks.filter(({ hasCondition }) => hasCondition) : [];
  const sendsMs = momentsOf(sending).sort((a, b) => a - b);
  const isFollowedSoon = (ms: number, index: number) => (sendsMs[index + 1] ?? Number.NaN) - ms <= putsOffMs;
  return {
    // The answer of a job's code wakes one more pass.
    passes: moments(tasks) * (hasSlots ? 1 : 2) + moments(checkedTwice) + moments(coded),
    sends: sendsMs.length,
    settledByNext: coded.length > 0 ? 0 : sendsMs.filter(isFollowedSoon).length,
    runs: ticks(sending),
    checks: ticks(tasks) - ticks(sending) + ticks(checkedTwice),
    codeRuns: ticks(coded),
  };
}

/** Lists a schedule's ticks in the next day. Thousands of jobs can share a schedule, so each is listed once. */
export function tickLister(): (schedule: Schedule) => number[] {
  const nowMs = Date.now();
  const known = new Map<string, number[]>();
  return (schedule) => {
    let ticks = known.get(schedule.text);
    if (ticks) return ticks;
    ticks = [];
    for (let ms = schedule.after(nowMs); ms !== undefined && ms <= nowMs + DAY_MS; ms = schedule.after(ms)) {
      ticks.push(ms);
    }
    known.set(schedule.text, ticks);
    return ticks;
  };
}

/** A network's whole day: its scans, its loads, and the passes that settle what it sends. */
export function totalLoad(network: NetworkConfig, loads: Load[], settlingPasses: number): Required<Load> {
  const total = (key: keyof Load) => loads.reduce((sum, load) => sum + (load[key] ?? 0), 0);
  return {
    passes:
      scansPerDay(network) + total("passes") + (total("sends") - total("settledByNext")) * settlingPasses,
    sends: total("sends"),
    settledByNext: total("settledByNext"),
    runs: total("runs"),
    checks: total("checks"),
    codeRuns: total("codeRuns"),
  };
}

export function scansPerDay({ alignSeconds }: NetworkConfig): number {
  return DAY_MS / (alignSeconds * SECOND_MS);
}

export function useOf({ passes, sends, codeRuns }: Required<Load>): Use {
  const cronCalls = DAY_MS / MINUTE_MS;
  return {
    requests: passes + cronCalls + codeRuns,
    rows: passes * ROWS_PER_PASS + sends * ROWS_PER_SEND + codeRuns * ROWS_PER_CODE_RUN,
  };
}

/** The share of the Free plan's tightest quota. The quotas belong to the account, so the networks share them. */
export function freeShareOf(uses: Use[]): number {
  return Math.max(...QUOTAS.map(({ key, freeDaily }) => usedOf(uses, key) / freeDaily));
}

export function examineLoad(uses: Use[], networks: NetworkConfig[], isSelfHosted = false): Finding {
  const amounts = QUOTAS.map(({ key, name }) => `${roughly(usedOf(uses, key))} ${name}`).join(" and ");
  if (isSelfHosted) return ok("load", `About ${amounts} a day. A self-hosted keeper has no quota.`);
  const share = freeShareOf(uses);
  const dollars = QUOTAS.reduce(
    (sum, { key, paidMonthly, dollarsPerMillion }) =>
      sum + (Math.max(0, usedOf(uses, key) * DAYS_PER_MONTH - paidMonthly) / 1e6) * dollarsPerMillion,
    PAID_PLAN_DOLLARS,
  );
  const text = `About ${amounts} a day: ${Math.ceil(share * 100)}% of the Free plan's quota, or about $${Math.round(dollars)} a month on Paid.`;
  if (networks.some(({ plan }) => plan === "paid") || share < NEARLY_SPENT) return ok("load", text);
  const hasEvents = networks.some(({ jobs }) => jobs.some(({ trigger }) => trigger.kind === "event"));
  const fix = `Lengthen the shortest schedules${hasEvents ? " or events_every" : ""}, or move to Workers Paid and set plan = "paid". \`edgekeeper run\` has no quota.`;
  const runsHere = networks.some(({ rpc }) => rpc.every(isPrivate));
  return (share < 1 || runsHere ? warn : fail)("load", text, fix);
}

/** An estimate, to two significant figures. */
export function roughly(count: number): string {
  return Number(count.toPrecision(2)).toLocaleString("en");
}

function usedOf(uses: Use[], key: keyof Use): number {
  return uses.reduce((sum, use) => sum + use[key], 0);
}
