import type { DueTask } from "../../../core/ports/source.ts";
import { DAY_MS, type Moment, SECOND_MS, startOfPeriodMs } from "../../../core/time.ts";
import { CYCLE, hasUnminedFlight, type RegistryContext } from "./context.ts";
import { CycleState, Outcome } from "./enums.ts";
import { lossBackoff } from "./losses.ts";
import { isCycleStepUnmined, nextCycleStep, nextRepair } from "./maintenance.ts";
import { runLeftUntilMs, stepLeftUntilMs } from "./standby.ts";
import type { Row } from "./table.ts";
import { toMs, type View } from "./view.ts";

/** On a chain that has stopped making blocks, a predicate can still turn true with the clock. */
const STILL_CHAIN_REFRESH_MS = 2 * SECOND_MS;
/** One stranger's predicate asks for a refresh in every block, which the Free plan's rows do not cover. */
const FREE_REFRESHES_PER_DAY = 4_000;
const RATIONED_REFRESH_MS = 30 * SECOND_MS;
/** This is more than any run pays, so that a full batch never leaves the cycle out. */
const CYCLE_PAYS = 2n ** 128n;

/** A task that waits for a time is due then. A task that waits on the chain's state is due with the next block. */
export function* dueTimes(registry: RegistryContext): Iterable<DueTask> {
  const { table } = registry;
  const { offered } = table.seen;
  const nextRefresh = nextRefreshAt(registry);
  const momentOf = (chainMs: number): Moment =>
    chainMs > (offered?.chainMs ?? table.chainNowMs()) ? { timeMs: table.wallMs(chainMs) } : nextRefresh;
  // Where blocks keep a least gap, a tick can be sent once the block before its own has come.
  const momentOfTick = (tickMs: number): Moment => {
    const { heads } = registry.reader;
    if (!heads.leastGapMs || tickMs <= (offered?.chainMs ?? 0)) return momentOf(tickMs);
    const timeMs = table.wallMs(heads.stampExpectedAtMs(tickMs - heads.leastGapMs));
    if (timeMs > (offered?.atMs ?? 0)) return { timeMs };
    return "height" in nextRefresh ? nextRefresh : momentOf(tickMs);
  };

  const step = nextCycleStep(table);
  if (step && !isCycleStepUnmined(registry)) {
    const fromMs = Math.max(step.fromMs, stepLeftUntilMs(registry));
    yield { task: CYCLE, at: momentOf(fromMs), pays: CYCLE_PAYS, ranBefore: true };
  }
  if (table.size === 0) return;
  for (const row of table.rows.values()) {
    const fromMs = hasUnminedFlight(registry, row.id) ? undefined : attentionFromMs(registry, row);
    if (fromMs === undefined) continue;
    const pays = BigInt(row.notes.lastPayment ?? 0);
    const at = fromMs === row.nextTickMs ? momentOfTick(fromMs) : momentOf(fromMs);
    yield { task: row.id, at, pays, ranBefore: row.lastRunBlock > 0 };
  }
}

/** Records that every task has been considered in this view, and so waits for the next one. */
export function noteOffered({ table, context, config }: RegistryContext, view: View): void {
  const { seen } = table;
  const atMs = context.clock.nowMs();
  seen.offered = { height: view.head.height, atMs, chainMs: toMs(view.time) };
  const dayMs = startOfPeriodMs(atMs, DAY_MS);
  seen.looks = { dayMs, count: seen.looks.dayMs === dayMs ? seen.looks.count + 1 : 1 };
  if (config.plan === "free" && seen.looks.count === FREE_REFRESHES_PER_DAY) {
    const fix = 'On the Paid plan, or outside Cloudflare, set plan = "paid"';
    context.log("registry_rationed", { every_seconds: RATIONED_REFRESH_MS / SECOND_MS, fix });
  }
}

function nextRefreshAt({ table, config, reader }: RegistryContext): Moment {
  const { offered, looks } = table.seen;
  if (!offered) return { timeMs: 0 };
  const isRationed = config.plan === "free" && looks.count >= FREE_REFRESHES_PER_DAY;
  if (isRationed && table.cycle?.state === CycleState.STARTED)
    return { timeMs: offered.atMs + RATIONED_REFRESH_MS };
  const isStill = reader.heads.isOverdue() && reader.heads.last()?.height === offered.height;
  return isStill ? { timeMs: offered.atMs + STILL_CHAIN_REFRESH_MS } : { height: offered.height + 1 };
}

/** The chain's time from which the task needs checking. Undefined if it can wait for the next scan. */
function attentionFromMs(registry: RegistryContext, row: Row): number | undefined {
  const { table } = registry;
  const { cycle } = table;
  const heldMs = lossBackoff(registry, row)?.untilMs;
  const freedMs = heldMs ? heldMs + table.seen.offsetMs : 0;
  const runMs = Math.max(row.nextTickMs, row.retryMs, freedMs, runLeftUntilMs(registry, row));
  switch (row.outcome) {
    case Outcome.EXPIRED:
    case Outcome.CANCELLED:
    case Outcome.UNDERFUNDED:
      return undefined;
    case Outcome.INADMISSIBLE:
      return nextRepair(registry, row)?.fromMs;
    case Outcome.PENDING:
    case Outcome.NO_CYCLE:
      return cycle && cycle.state !== CycleState.SUSPENDED ? Math.max(runMs, cycle.endMs) : undefined;
    default:
      return row.expiryMs > 0 && runMs >= row.expiryMs ? undefined : runMs;
  }
}
