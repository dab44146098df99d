import type { Flight } from "../ports/sender.ts";
import type { RetryDecision } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { recordOutcomes, tasksOf } from "./outcomes.ts";

/** The only way that signed bytes leave the keeper. They are stored first, so that a crash cannot lose them. */
export async function storeAndSend(network: PassContext, flights: Flight[]): Promise<RetryDecision[]> {
  const { sender } = network.chain;
  if (!sender || flights.length === 0) return [];
  for (const flight of flights) network.keepFlight(flight);
  network.commit();
  const updates = await sender.send(flights);
  const refused = new Set(
    updates
      .filter(({ status, flight }) => status === "failed" || flight.refusal)
      .map(({ flight }) => flight.id),
  );
  const news = flights.filter(({ id, txIds, loggedTxId }) => !refused.has(id) && loggedTxId !== txIds.at(-1));
  for (const flight of news) network.log("sent", { tasks: tasksOf(flight), tx_id: flight.txIds.at(-1) });
  const retries = await recordOutcomes(network, updates);
  for (const { id, txIds } of news) {
    const kept = network.unit.flights.get(id);
    if (kept) kept.loggedTxId = txIds.at(-1);
  }
  return retries;
}
