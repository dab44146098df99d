import type { DueTask } from "../../../core/ports/source.ts";
import { DAY_MS, type Moment, SECOND_MS, startOfPeriodMs } from "../../../core/time.ts";
import { CYCLE, hasUnminedFlight, type RegistryContext } from "./context.ts";
import { CycleState, Outcome } from "./enums.ts";
import { cycleChore, isCycleChoreInTheAir, repairChore } from "./maintenance.ts";
import { ownerBackoff } from "./owners.ts";
import type { Row } from "./table.ts";
import { toMs, type View } from "./view.ts";

/** On a chain that has stopped making blocks, a predicate can still turn true with the clock. */
const STILL_CHAIN_LOOK_MS = 2 * SECOND_MS;
/** One stranger's predicate asks for a look in every block, which the Free plan's rows do not cover. */
const FREE_LOOKS_PER_DAY = 4_000;
const RATIONED_LOOK_MS = 30 * SECOND_MS;
/** Above any run's pay, so that a full wave never leaves the cycle out. */
const CYCLE_PAYS = 2n ** 128n;

/** What is waiting on the clock is due by it. What is waiting on the chain's state is due with the next block. */
export function* dueTimes(registry: RegistryContext): Iterable<DueTask> {
  const { table } = registry;
  const { offered } = table.seen;
  const nextLook = nextLookAt(registry);
  const momentOf = (chainMs: number): Moment =>
    chainMs > (offered?.chainMs ?? table.chainNowMs()) ? { timeMs: table.wallMs(chainMs) } : nextLook;

  const chore = cycleChore(table);
  if (chore && !isCycleChoreInTheAir(registry)) {
    yield { task: CYCLE, at: momentOf(chore.fromMs), pays: CYCLE_PAYS, ranBefore: true };
  }
  if (table.size === 0) return;
  for (const row of table.rows.values()) {
    const fromMs = hasUnminedFlight(registry, row.id) ? undefined : attentionFromMs(registry, row);
    if (fromMs === undefined) continue;
    const pays = BigInt(row.notes.lastPayment ?? 0);
    yield { task: row.id, at: momentOf(fromMs), pays, ranBefore: row.lastRunBlock > 0 };
  }
}

/** Everything has had its chance at this look, and waits for the next. */
export function noteOffered({ table, context, config }: RegistryContext, view: View): void {
  const { seen } = table;
  const atMs = context.clock.nowMs();
  seen.offered = { height: view.head.height, atMs, chainMs: toMs(view.time) };
  const dayMs = startOfPeriodMs(atMs, DAY_MS);
  seen.looks = { dayMs, count: seen.looks.dayMs === dayMs ? seen.looks.count + 1 : 1 };
  if (config.plan === "free" && seen.looks.count === FREE_LOOKS_PER_DAY) {
    const fix = 'On the Paid plan, or outside Cloudflare, set plan = "paid"';
    context.log("registry_rationed", { every_seconds: RATIONED_LOOK_MS / SECOND_MS, fix });
  }
}

function nextLookAt({ table, config, reader }: RegistryContext): Moment {
  const { offered, looks } = table.seen;
  if (!offered) return { timeMs: 0 };
  const isRationed = config.plan === "free" && looks.count >= FREE_LOOKS_PER_DAY;
  if (isRationed && table.cycle?.state === CycleState.STARTED)
    return { timeMs: offered.atMs + RATIONED_LOOK_MS };
  const isStill = reader.heads.isOverdue() && reader.heads.last()?.height === offered.height;
  return isStill ? { timeMs: offered.atMs + STILL_CHAIN_LOOK_MS } : { height: offered.height + 1 };
}

/** The chain's time from which the task is worth a look. Nothing, if only a scan can bring news of it. */
function attentionFromMs(registry: RegistryContext, row: Row): number | undefined {
  const { table } = registry;
  const { cycle } = table;
  const heldMs = ownerBackoff(registry, row.owner)?.untilMs;
  const runMs = Math.max(row.nextTickMs, row.retryMs, heldMs ? heldMs + table.seen.offsetMs : 0);
  switch (row.outcome) {
    case Outcome.EXPIRED:
    case Outcome.CANCELLED:
    case Outcome.UNDERFUNDED:
      return undefined;
    case Outcome.INADMISSIBLE:
      return repairChore(table, row)?.fromMs;
    case Outcome.PENDING:
    case Outcome.NO_CYCLE:
      return cycle && cycle.state !== CycleState.SUSPENDED ? Math.max(runMs, cycle.endMs) : undefined;
    default:
      return row.expiryMs > 0 && runMs >= row.expiryMs ? undefined : runMs;
  }
}
