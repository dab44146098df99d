import { restsUntilMs } from "../state/faults.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { Step } from "../state/status.ts";
import { exponentialBackoff, type Moment, SECOND_MS, startOfPeriodMs } from "../time.ts";
import { eligibleTasks } from "./eligible.ts";
import { settleAt, settleNeededAtMs } from "./settle.ts";

/** A pass waits for a block no longer than this, because waiting is billed and holds up commands. */
const MAX_WAIT_MS = 8 * SECOND_MS;
/** If passes leave work due and get nothing done, this many follow at once. Later ones come ever more slowly. */
const PROMPT_RETRIES = 2;
const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = 15 * SECOND_MS;
/** Without a registry a scan only reads the head, so it waits this share of a boundary for a pass that does so anyway. */
const SCAN_DELAY_SHARE = 1 / 4;

/** When the keeper next has something to do. It is worked out from stored state, with no request. */
export interface NextWake {
  /** Something could be done this instant. */
  hasWorkNow: boolean;
  /** The lowest height that is close enough to wait for. */
  nearHeight?: number;
  /** The earliest time at which something is due by the clock. */
  nextTimeMs: number;
  /** When the next height that something is due at will be close enough to wait for. */
  nextHeightMs: number;
}

export function lookAhead(network: PassContext, { settleOnly = false } = {}): NextWake {
  const { clock, sender, events, registry } = network.chain;
  const nowMs = network.clock.nowMs();
  const boundaryMs = startOfPeriodMs(nowMs, network.alignMs);
  const nextBoundaryMs = boundaryMs + network.alignMs;
  const next: NextWake = {
    hasWorkNow: false,
    nextTimeMs: Number.POSITIVE_INFINITY,
    nextHeightMs: Number.POSITIVE_INFINITY,
  };

  function consider(name: Step, at: Moment): void {
    if ("height" in at && !network.hasReached(at)) {
      const fromMs = Math.max(clock.waitFromMs(at.height), restsUntilMs(network, "wait"));
      if (fromMs > nowMs) next.nextHeightMs = Math.min(next.nextHeightMs, fromMs);
      else next.nearHeight = Math.min(next.nearHeight ?? at.height, at.height);
      return;
    }
    const fromMs = Math.max("timeMs" in at ? at.timeMs : nowMs, restsUntilMs(network, name));
    if (fromMs > nowMs) next.nextTimeMs = Math.min(next.nextTimeMs, fromMs);
    else next.hasWorkNow = true;
  }

  const flightsAt = settleAt(network, settleOnly ? undefined : settleNeededAtMs(network));
  if (flightsAt) consider("settle", flightsAt);
  if (settleOnly) return { ...next, nextTimeMs: Math.min(next.nextTimeMs, nextBoundaryMs) };
  if (network.jobs.awaited.length > 0) consider("handover", { timeMs: network.status.handoverAtMs ?? 0 });
  if (network.status.faults.has("signer")) consider("signer", { timeMs: nowMs });
  if (events) consider("events", events.nextAt());
  for (const source of network.sources) {
    // A watcher sends nothing and so races nobody. It looks at a registry's tasks only when it scans.
    const wakesEarly = sender !== undefined || !source.policy.untrusted;
    for (const { at } of eligibleTasks(network, source)) {
      if (wakesEarly || network.hasReached(at)) consider(source.name, at);
    }
  }

  const scanAtMs = network.status.boundaryMs === boundaryMs ? nextBoundaryMs : boundaryMs;
  const scanByMs = Math.min(scanAtMs + network.alignMs * SCAN_DELAY_SHARE, nowMs + network.alignMs);
  if (registry || next.nextTimeMs > scanByMs) {
    consider("scan", { timeMs: scanAtMs });
    next.nextTimeMs = Math.min(next.nextTimeMs, nextBoundaryMs);
  }
  return next;
}

/** Waits for a block that something is due at, unless that would hold up other work. Returns whether it came. */
export async function waitForBlock(network: PassContext, next: NextWake): Promise<boolean> {
  const { nearHeight: height, hasWorkNow, nextTimeMs } = next;
  if (height === undefined || (hasWorkNow && network.status.fruitlessPasses === 0)) return false;
  await network.chain.clock.waitFor(height, Math.min(network.clock.nowMs() + MAX_WAIT_MS, nextTimeMs));
  return network.hasReached({ height });
}

/** Sets the time of the next pass. Cloudflare's alarms need a whole millisecond that is later than now. */
export function planWake(network: PassContext, next: NextWake, progressed: boolean): void {
  const { status, clock } = network;
  const isEager = next.hasWorkNow || next.nearHeight !== undefined;
  status.fruitlessPasses = isEager && !progressed ? status.fruitlessPasses + 1 : 0;
  const slowRetries = status.fruitlessPasses - PROMPT_RETRIES;
  const delayMs = slowRetries > 0 ? exponentialBackoff(FIRST_DELAY_MS, slowRetries, MAX_DELAY_MS) : 0;
  const retryMs = isEager ? clock.nowMs() + delayMs : Number.POSITIVE_INFINITY;
  const wakeMs = Math.min(retryMs, next.nextTimeMs, next.nextHeightMs);
  status.wakeAtMs = Math.ceil(Math.max(wakeMs, clock.nowMs() + 1));
}
