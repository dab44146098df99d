import type { Flight } from "../ports/sender.ts";
import type { RetryDecision } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { HOUR_MS, type Moment } from "../time.ts";
import { type FailedTx, recordOutcomes, sourceOf, tasksOf } from "./outcomes.ts";

/** Without a key nothing tracks a flight. It is kept this long, in case the secret comes back. */
const UNTRACKED_FLIGHT_MS = HOUR_MS;

/** When the flights are next worth a look. Nothing, if there are none. */
export function settleAt({ flights, chain }: PassContext): Moment | undefined {
  const [oldest] = flights;
  if (!oldest) return undefined;
  return chain.sender?.trackAt(flights) ?? { timeMs: oldest.signedAtMs + UNTRACKED_FLIGHT_MS };
}

/** Finds what became of the flights, and books it. Returns whether there was news. */
export async function settle(network: PassContext): Promise<boolean> {
  const at = settleAt(network);
  if (!at || !network.hasReached(at)) return false;
  const { flights, chain } = network;
  const updates = chain.sender
    ? await chain.sender.track(flights, (flight) => isWanted(network, flight))
    : flights.map(abandon);
  await recordOutcomes(network, updates);
  const resends = updates.filter((item) => item.status === "pending" && item.resend);
  await storeAndSend(
    network,
    resends.map((item) => item.flight),
  );
  return updates.length > 0;
}

/** The only way that signed bytes leave: stored first, then sent. */
export async function storeAndSend(network: PassContext, flights: Flight[]): Promise<RetryDecision[]> {
  const { sender } = network.chain;
  if (!sender || flights.length === 0) return [];
  for (const flight of flights) network.keepFlight(flight);
  network.commit();
  const updates = await sender.send(flights);
  const refused = new Set(updates.filter((item) => item.status === "failed").map((item) => item.flight.id));
  for (const { id, occurrences, txIds } of flights) {
    if (!refused.has(id)) network.log("sent", { tasks: tasksOf({ occurrences }), tx_id: txIds.at(-1) });
  }
  return recordOutcomes(network, updates);
}

function isWanted(network: PassContext, flight: Flight): boolean {
  if (flight.signer !== network.chain.address) return false;
  if (flight.scope === undefined) return true;
  const source = sourceOf(network, flight);
  if (!source || network.status.paused) return false;
  return flight.occurrences.some((occurrence) => source.wants(occurrence));
}

function abandon(flight: Flight): FailedTx {
  const reason = "there is no key to track it with";
  return {
    status: "failed",
    flight,
    fee: 0n,
    failure: { cause: "keeper", reason, txId: flight.txIds.at(-1) },
  };
}
