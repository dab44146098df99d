import type { Flight } from "../ports/sender.ts";
import type { PassContext } from "../state/pass-context.ts";
import { HOUR_MS, type Moment, SECOND_MS } from "../time.ts";
import { type FailedTx, recordOutcomes } from "./outcomes.ts";
import { storeAndSend } from "./send.ts";

/** Without a key, nothing can track a flight. It is kept this long, in case the secret comes back. */
const UNTRACKED_FLIGHT_MS = HOUR_MS;

/** A run is settled in the pass of the next only if that comes this soon, since its log line and alert wait too. */
export const MAX_PUT_OFF_MS = 15 * SECOND_MS;

/** When the flights are next worth tracking. It is undefined if there are none. */
export function settleAt({ flights, chain }: PassContext, neededAtMs?: number): Moment | undefined {
  const [oldest] = flights;
  if (!oldest) return undefined;
  return chain.sender?.trackAt(flights, neededAtMs) ?? { timeMs: oldest.signedAtMs + UNTRACKED_FLIGHT_MS };
}

/** When the next pass will come that needs the flights settled, if that is soon and nothing waits on them before. */
export function settleNeededAtMs(network: PassContext): number | undefined {
  const { flights, chain } = network;
  if (chain.sender?.room() === 0) return undefined;
  const neededAtMs = flights.reduce((earliestMs, flight) => {
    const source = network.sourceOf(flight);
    return Math.min(earliestMs, source?.neededAtMs?.(flight.occurrences) ?? 0);
  }, Number.POSITIVE_INFINITY);
  return neededAtMs > 0 && neededAtMs <= (flights[0]?.signedAtMs ?? 0) + MAX_PUT_OFF_MS
    ? neededAtMs
    : undefined;
}

/** Finds what became of the flights, records it, and resends what needs it. Returns whether any had changed. */
export async function settle(network: PassContext): Promise<boolean> {
  const at = settleAt(network);
  if (!at || !network.hasReached(at)) return false;
  const { flights, chain } = network;
  const updates = chain.sender
    ? await chain.sender.track(flights, (flight) => isWanted(network, flight))
    : flights.map(abandon);
  await recordOutcomes(network, updates);
  const resends = updates.filter((update) => update.status === "pending" && update.resend);
  await storeAndSend(
    network,
    resends.map(({ flight }) => flight),
  );
  return updates.length > 0;
}

function isWanted(network: PassContext, flight: Flight): boolean {
  if (flight.signer !== network.chain.address) return false;
  if (flight.scope === undefined) return true;
  const source = network.sourceOf(flight);
  if (!source || network.status.paused) return false;
  const records = network.records(source.scope);
  return flight.occurrences.some((each) => !records.pausedBy(each.task) && source.wants(each));
}

function abandon(flight: Flight): FailedTx {
  const reason = "there is no key to track it with";
  const txId = flight.txIds.at(-1) ?? flight.id;
  return { status: "failed", flight, fee: 0n, failure: { kind: "dropped", cause: "keeper", reason, txId } };
}
