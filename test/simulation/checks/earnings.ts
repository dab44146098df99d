// What the keeper books for each Arcron upkeep is what the chain paid and took, the relay's losses included.
import type { Witness } from "../witness.ts";

export class Earnings {
  readonly #witness: Witness;
  /** By transaction id. */
  readonly #booked = new Map<string, bigint>();

  constructor(witness: Witness) {
    this.#witness = witness;
  }

  logged(line: string) {
    if (!line.includes('"fee_paid"')) return;
    const { event, tx_id, fee_collected = 0, fee_paid } = JSON.parse(line);
    if (!tx_id || !["executed", "relay_lost"].includes(event)) return;
    if (this.#booked.has(tx_id)) this.#witness.fail("earnings", `${tx_id} was booked twice`);
    this.#booked.set(tx_id, BigInt(fee_collected - fee_paid));
  }

  check() {
    const witness = this.#witness;
    // An upkeep cannot run twice, so the keeper forgets its flight on one node's word, or when the registry leaves.
    const booksEach = witness.world.arcronRelays && !witness.facts.ever("node trouble", "deploy");
    for (const { id, spent, purpose } of witness.world.landings()) {
      const booked = this.#booked.get(id);
      const isSettled = !witness.flights.some(({ txIds }) => txIds.includes(id));
      if (booked === undefined ? purpose === "registry" && isSettled && booksEach : booked !== -spent) {
        witness.fail("earnings", `${id} earned ${-spent}, and was booked as ${booked ?? "nothing"}`, [id]);
      }
    }
  }
}
