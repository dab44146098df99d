import type { NetworkConfig } from "../../keeper/config/types.ts";
import type { Schedule } from "../../keeper/core/settings.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../keeper/core/time.ts";
import { NEARLY_SPENT } from "../../worker/src/dashboard/quotas.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import { isPrivate } from "./nodes.ts";

/** A day's work. */
export interface Load {
  /** Passes that look for work, or send it. */
  passes: number;
  /** Moments at which something is sent. More passes follow each, to settle it. */
  sends: number;
  /** Transactions. */
  runs: number;
}

export interface Ticking {
  schedule: Schedule;
  /** Then it is taken to stay false. */
  hasCondition: boolean;
}

/** A day's use of what Cloudflare meters. */
export interface Use {
  requests: number;
  rows: number;
}

/** A tick waits for the chain's own clock to reach it, which can take a second look. */
const PASSES_PER_TICK = 2;
/** The alarm and the memos, and the lease of an object that has slept. */
const ROWS_PER_PASS = 2.75;
/** A flight is stored and deleted, and leaves a line of history. */
const ROWS_PER_RUN = 3;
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

/** Over the next day. Ticks that fall together share their passes. */
export function scheduledLoad(tasks: Ticking[]): Load {
  const known = new Map<string, number[]>();
  const ticksOf = ({ schedule }: Ticking) => {
    const ticks = known.get(schedule.text) ?? ticksInDay(schedule);
    known.set(schedule.text, ticks);
    return ticks;
  };
  const moments = (some: Ticking[]) => new Set([...new Set(some.map(ticksOf))].flat()).size;
  const sending = tasks.filter(({ hasCondition }) => !hasCondition);
  const runs = sending.reduce((sum, task) => sum + ticksOf(task).length, 0);
  return { passes: moments(tasks) * PASSES_PER_TICK, sends: moments(sending), runs };
}

export function useOf(network: NetworkConfig, loads: Load[], settlingPasses: number): Use {
  const total = (key: keyof Load) => loads.reduce((sum, load) => sum + load[key], 0);
  const scans = DAY_MS / (network.alignSeconds * SECOND_MS);
  const cronCalls = DAY_MS / MINUTE_MS;
  const passes = scans + total("passes") + total("sends") * settlingPasses;
  return { requests: passes + cronCalls, rows: passes * ROWS_PER_PASS + total("runs") * ROWS_PER_RUN };
}

/** The quotas belong to the account, so the networks share them. */
export function examineLoad(uses: Use[], networks: NetworkConfig[]): Finding {
  const quotas = QUOTAS.map((quota) => ({
    ...quota,
    used: uses.reduce((sum, use) => sum + use[quota.key], 0),
  }));
  const share = Math.max(...quotas.map(({ used, freeDaily }) => used / freeDaily));
  const dollars = quotas.reduce(
    (sum, { used, paidMonthly, dollarsPerMillion }) =>
      sum + (Math.max(0, used * DAYS_PER_MONTH - paidMonthly) / 1e6) * dollarsPerMillion,
    PAID_PLAN_DOLLARS,
  );
  const amounts = quotas.map(
    ({ used, name }) => `${Number(used.toPrecision(2)).toLocaleString("en")} ${name}`,
  );
  const text = `About ${amounts.join(" and ")} a day: ${Math.ceil(share * 100)}% of the Free plan's quota, or about $${Math.round(dollars)} a month on Paid.`;
  if (networks.some(({ plan }) => plan === "paid") || share < NEARLY_SPENT) return ok("load", text);
  const fix =
    'Lengthen the shortest schedules, or move to Workers Paid and set plan = "paid". `edgekeeper run` has no quota.';
  const runsHere = networks.some(({ rpc }) => rpc.every(isPrivate));
  return (share < 1 || runsHere ? warn : fail)("load", text, fix);
}

function ticksInDay(schedule: Schedule): number[] {
  const nowMs = Date.now();
  const ticks = [];
  for (
    let tickMs = schedule.after(nowMs);
    tickMs !== undefined && tickMs <= nowMs + DAY_MS;
    tickMs = schedule.after(tickMs)
  ) {
    ticks.push(tickMs);
  }
  return ticks;
}
