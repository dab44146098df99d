import type { Source } from "../ports/source.ts";
import type { PassContext } from "../state/pass-context.ts";
import { noteDowntime } from "../state/stall.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, type Moment, SECOND_MS, startOfPeriodMs } from "../time.ts";
import { unfunded } from "../views/health.ts";
import { logHeartbeat, logStarted, reviewProblems } from "./announce.ts";
import { isScanOwed, readBalance, scan } from "./scan.ts";
import { serve } from "./serve.ts";
import { settle } from "./settle.ts";
import { step } from "./step.ts";
import { lookAhead, planWake, waitForBlock } from "./wake.ts";

const SCANS_PER_HEARTBEAT = 20;
const HANDOVER_RETRY_MS = 2 * SECOND_MS;
/** Stray runs are rare, and asking for them costs a request to each other signer. */
const COLLECT_EVERY_MS = 5 * MINUTE_MS;
/** A webhook's repeat is recognised, and a failed run can be retried, for this long. Senders retry for about 3 days. */
const ENDED_RUNS_KEPT_MS = 7 * DAY_MS;

/** One pass: settle, then jobs, then the registry, then the sweep, for as long as the budget lasts. */
export async function runPass(network: PassContext, { waits = true } = {}): Promise<void> {
  const { status, jobs, sweep, chain } = network;
  noteDowntime(status, network.clock.nowMs());
  if (status.configId !== network.deps.configId) await start(network);
  const scansBefore = status.sinceStart.scans;
  const serveStep = (source?: Source) => source && step(network, source.name, () => serve(network, source));

  // Closes the ticks whose grace has ended, even while no node answers.
  if (isScanOwed(network)) await jobs.scan();
  forgetOldRuns(network);
  const progress = [
    waits && (await step(network, "wait", () => waitForBlock(network, lookAhead(network)))),
    await step(network, "settle", () => settle(network)),
    await step(network, "events", () => readEvents(network)),
    await step(network, "handover", () => takeOverJobs(network)),
    await serveStep(jobs),
    await step(network, "scan", () => scan(network)),
    await serveStep(chain.registry),
    await step(network, "funds", () => readBalance(network)),
    await serveStep(sweep),
    status.faults.has("signer") && (await checkSigner(network)),
  ];

  const { scans } = status.sinceStart;
  if (scans > scansBefore && scans % SCANS_PER_HEARTBEAT === 1) logHeartbeat(network);
  finish(network, progress.some(Boolean));
}

/** A pass that only follows the flights, and takes no new work. */
export async function runSettlingPass(network: PassContext): Promise<void> {
  const settleOnly = { settleOnly: true };
  const progress = [
    await step(network, "wait", () => waitForBlock(network, lookAhead(network, settleOnly))),
    await step(network, "settle", () => settle(network)),
  ];
  planWake(network, lookAhead(network, settleOnly), progress.some(Boolean));
}

/** Ends a pass or a command: lifts the holds that are over, announces problems, and plans the next pass. */
export function finish(network: PassContext, progressed: boolean): void {
  // A hold lasts a few blocks. A hold that ends hours from now came from a false height, so it is lifted.
  const isAbsurd = (until: Moment) =>
    "height" in until && network.expectedAtMs(until) > network.clock.nowMs() + HOUR_MS;
  for (const source of network.sources) {
    network.records(source.scope).liftHolds(({ until }) => network.hasReached(until) || isAbsurd(until));
  }
  network.jobs.runHandlers();
  const next = lookAhead(network);
  reviewProblems(network, next.hasWorkNow);
  planWake(network, next, progressed);
}

/** Forgets every wait that was not a task's own fault, so that the next pass tries everything. */
export function startAfresh(network: PassContext): void {
  const { status, funds } = network;
  status.boundaryMs = 0;
  status.fruitlessPasses = 0;
  status.handoverAtMs = undefined;
  funds.doubt();
  for (const fault of status.faults.values()) fault.retryAtMs = 0;
  for (const source of network.sources) network.records(source.scope).liftHolds(() => true);
}

async function takeOverJobs({ jobs, status, clock, alignMs, deps }: PassContext): Promise<boolean> {
  if (deps.askOtherSigners && clock.nowMs() - (status.collectedAtMs ?? 0) >= COLLECT_EVERY_MS) {
    status.collectedAtMs = clock.nowMs();
    await jobs.collectStrayRuns();
  }
  const sinceMs = jobs.awaited.reduce((latest, { state }) => Math.max(latest, state.awaitingSinceMs ?? 0), 0);
  if (sinceMs === 0 || (status.handoverAtMs ?? 0) > clock.nowMs()) return false;
  // The longer the other signer has been busy, the less often it is asked.
  const waitMs = Math.max(HANDOVER_RETRY_MS, (clock.nowMs() - sinceMs) / 10);
  status.handoverAtMs = clock.nowMs() + Math.min(waitMs, alignMs);
  return jobs.takeOver();
}

async function readEvents(network: PassContext): Promise<boolean> {
  const at = network.chain.events?.nextAt();
  if (!at || !network.hasReached(at)) return false;
  await network.jobs.readEvents();
  return true;
}

/** Finds a signer's fault before any work is due, and its recovery while none is. */
function checkSigner(network: PassContext): Promise<boolean> {
  return step(network, "signer", async () => {
    await network.chain.sender?.checkSigner?.();
    return true;
  });
}

/** Deletes old runs only once a day, because the deletion reads every ended run. */
function forgetOldRuns({ status, clock, unit }: PassContext): void {
  const dayMs = startOfPeriodMs(clock.nowMs(), DAY_MS);
  if (status.prunedOnDayMs === dayMs) return;
  status.prunedOnDayMs = dayMs;
  unit.runs.forgetEndedBefore(dayMs - ENDED_RUNS_KEPT_MS);
}

async function start(network: PassContext): Promise<void> {
  const { status, funds, deps } = network;
  status.configId = deps.configId;
  status.sinceStart = { scans: 0, executed: 0 };
  status.faults.clear();
  network.freeUnusedState();
  const isServed = (task: string) =>
    network.sources.some((source) => source.describe(task) && !network.records(source.scope).pausedBy(task));
  funds.forget(isServed, (job) => network.jobs.leftToday(job));
  startAfresh(network);
  await step(network, "funds", () => readBalance(network));
  await checkSigner(network);
  logStarted(network);
  const problem = unfunded(network);
  if (problem && deps.unfundedIsFatal) network.log("fatal", { reason: `${problem.text} ${problem.fix}` });
  network.commit();
}
