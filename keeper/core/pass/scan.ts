import type { PassContext } from "../state/pass-context.ts";
import { startOfPeriodMs } from "../time.ts";
import { unfunded } from "../views/health.ts";
import { logScan } from "./announce.ts";

/** A healthy balance costs a request once in this many boundaries. In between, it is adjusted by our own flights. */
const BOUNDARIES_PER_BALANCE = 15;

export function isScanOwed({ status, clock, alignMs }: PassContext): boolean {
  return status.boundaryMs !== startOfPeriodMs(clock.nowMs(), alignMs);
}

/** Reads the registry once a boundary, or just the head where there is none. Returns whether it read anything. */
export async function scan(network: PassContext): Promise<boolean> {
  if (!isScanOwed(network)) return false;
  const { status, chain, clock } = network;
  const boundaryMs = startOfPeriodMs(clock.nowMs(), network.alignMs);
  if (!chain.registry) await chain.clock.head();
  else if ((await chain.registry.scan()) === "partial") return true;
  await chain.sender?.checkKey?.();

  status.boundaryMs = boundaryMs;
  status.scannedAtMs = clock.nowMs();
  status.reviewOwedSinceMs ??= clock.nowMs();
  status.sinceStart.scans += 1;
  logScan(network);
  return true;
}

export async function readBalance(network: PassContext): Promise<boolean> {
  const { funds, clock, alignMs, chain } = network;
  const boundaries = funds.isLow() || unfunded(network) || !funds.balance ? 1 : BOUNDARIES_PER_BALANCE;
  const staleAtMs = startOfPeriodMs(funds.readAtMs, alignMs) + boundaries * alignMs;
  const isWanted = funds.isDoubted || clock.nowMs() >= staleAtMs;
  if (isWanted || chain.simulator.hasBalance?.()) await funds.refresh(chain.simulator);
  return false;
}
